//! Compiler flags under which each access in the machine code belongs to one line of the source.

use crate::Variant;

/// Passes that move accesses out of their statements, or merge those of different statements.
const GCC: &[&str] = &[
    "-fno-tree-loop-im",
    "-fno-tree-pre",
    "-fno-code-hoisting",
    "-fno-tree-sink",
    "-fno-tree-tail-merge",
    "-fno-crossjumping",
    "-fno-gcse",
    "-fno-predictive-commoning",
    "-fno-ipa-icf",
    "-fno-store-merging",
    "-fno-tree-slp-vectorize",
    "-fno-tree-cselim",
    "-fno-allow-store-data-races",
    "-fno-optimize-sibling-calls",
    "-fno-reorder-blocks-and-partition",
    // A vectorised loop also loads the gaps between the elements that it wants.
    "-fno-tree-loop-vectorize",
    // A branch that became a conditional move would seem to have run.
    "-fno-if-conversion",
    "-fno-if-conversion2",
    "-fno-ssa-phiopt",
    "-fno-tree-loop-if-convert",
    // These would drop a static that is only scratch space, or give two variables one stack slot.
    "-fno-ipa-reference-addressable",
    "-fstack-reuse=none",
    "-fasynchronous-unwind-tables",
];
const CLANG: &[&str] = &[
    "-fno-slp-vectorize",
    "-fno-optimize-sibling-calls",
    "-fasynchronous-unwind-tables",
    "-Xclang",
    "-disable-lifetime-markers",
];
const LLVM: &[&str] = &[
    "-disable-licm-promotion",
    "-simplifycfg-sink-common=false",
    "-simplifycfg-hoist-common=false",
    "-enable-tail-merge=false",
    "-enable-pre=false",
    "-enable-load-pre=false",
    "-combiner-store-merging=false",
    "-enable-interleaved-mem-accesses=false",
    "-phi-node-folding-threshold=0",
    "-two-entry-phi-node-folding-threshold=0",
    "-speculate-one-expensive-inst=false",
    "-simplifycfg-hoist-cond-stores=false",
    "-simplifycfg-merge-cond-stores=false",
];
const RUSTC: &[&str] = &["-Cno-vectorize-slp", "-Cforce-unwind-tables=yes"];

impl Variant {
    /// A variant to trace: as optimised as the user's, but true to the lines of its source.
    pub fn faithful(name: &str) -> Self {
        let owned = |flags: &[&str]| flags.iter().map(ToString::to_string).collect::<Vec<_>>();
        let for_clang = LLVM.iter().flat_map(|option| ["-mllvm", option]).map(str::to_owned);
        let for_rustc = LLVM.iter().map(|option| format!("-Cllvm-args={option}"));
        Self {
            name: name.to_owned(),
            gcc_flags: owned(GCC),
            clang_flags: owned(CLANG).into_iter().chain(for_clang).collect(),
            rustc_flags: owned(RUSTC).into_iter().chain(for_rustc).collect(),
            drop_lto: true,
            drop_static: true,
            ..Self::default()
        }
    }
}
