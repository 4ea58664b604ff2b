//! Parses C and C++ with libclang, and lowers them to the common tree.

mod expressions;
mod libclang;
mod program;
mod statements;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use advisor_results::Language;
use anyhow::{Context, Result, bail};

use crate::file::{on_parser_stack, read};
use crate::tree::{NodeId, Tree};
use crate::{SourceFile, language_of};
use libclang::{Cursor, File, TranslationUnit};
pub(crate) use program::Program;

/// Options that change what the source means, and that take a value.
const OPTIONS_WITH_VALUE: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "-isysroot",
    "--sysroot",
    "-x",
];

/// Beginnings of the other options that change it, mostly by defining macros.
const OPTION_PREFIXES: &[&str] = &[
    "-std=",
    "-ansi",
    "-O",
    "-march=",
    "-msse",
    "-mssse",
    "-mavx",
    "-mfma",
    "-mbmi",
    "-mpopcnt",
    "-pthread",
    "-fno-exceptions",
    "-fms-extensions",
    "-funsigned-char",
    "-ffast-math",
    "-stdlib=",
    "-nostdinc",
];

/// What gcc accepts in C, and clang from version 16 on does not.
const LENIENCIES: &[&str] = &[
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-incompatible-function-pointer-types",
    "-Wno-return-mismatch",
    "-Wno-register",
    "-Wno-c++11-narrowing",
];

/// A C or C++ translation unit, as the real build compiled it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Unit {
    pub main_file: PathBuf,
    /// The compiler's working folder.
    pub dir: PathBuf,
    /// The compiler's arguments. Those that do not bear on parsing are left out here.
    pub args: Vec<String>,
}

impl Unit {
    pub(crate) fn alone(path: &Path) -> Self {
        let main_file = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let dir = main_file.parent().unwrap_or(Path::new("/")).to_owned();
        Self { main_file, dir, args: Vec::new() }
    }

    fn language(&self) -> Language {
        let says_cpp = |arg: &String| {
            ["c++", "-xc++"].contains(&arg.as_str())
                || (arg.starts_with("-std=") && arg.contains("++"))
        };
        if self.args.iter().any(says_cpp) || language_of(&self.main_file) == Some(Language::Cpp) {
            Language::Cpp
        } else {
            Language::C
        }
    }

    /// The build's compiler may know processors that libclang does not.
    fn parse(&self) -> Result<TranslationUnit> {
        let (path, args) = (self.dir.join(&self.main_file), self.parser_args());
        let with_processor = |name: &str| {
            let kept = args.iter().filter(|arg| !arg.starts_with("-m")).cloned();
            TranslationUnit::parse(
                &path,
                &kept.chain([format!("-march={name}")]).collect::<Vec<_>>(),
            )
        };
        TranslationUnit::parse(&path, &args)
            .or_else(|error| with_processor("native").map_err(|_| error))
    }

    fn parser_args(&self) -> Vec<String> {
        let mut kept = vec!["-w".to_owned(), "-ferror-limit=0".to_owned()];
        kept.extend(LENIENCIES.iter().map(ToString::to_string));
        // Given to the driver instead, this would change the working folder of Advisor itself.
        kept.extend(["-Xclang".to_owned(), format!("-working-directory={}", self.dir.display())]);
        // With no -std, gcc reads a newer C++ than an older libclang does.
        let dialect: &[_] = match self.language() {
            Language::Cpp => &["-xc++", "-std=gnu++17", "-fsized-deallocation"],
            _ => &["-xc"],
        };
        kept.extend(dialect.iter().map(ToString::to_string));
        let mut args = self.args.iter();
        while let Some(arg) = args.next() {
            if OPTIONS_WITH_VALUE.contains(&arg.as_str()) {
                kept.extend([arg].into_iter().chain(args.next()).cloned());
            } else if OPTIONS_WITH_VALUE.iter().chain(OPTION_PREFIXES).any(|p| arg.starts_with(p)) {
                // The provisional names are the ones that every libclang knows.
                kept.push(match arg.strip_prefix("-std=") {
                    Some(standard) => {
                        format!("-std={}", standard.replace("++23", "++2b").replace("23", "2x"))
                    }
                    None => arg.clone(),
                });
            } else if arg == "-fopenmp" {
                // The option itself would hide the loops under `#pragma omp` from libclang.
                kept.push("-D_OPENMP=201511".to_owned());
            }
        }
        kept
    }
}

/// C compilers end a line at a lone carriage return, so their line numbers would not be ours.
fn check_line_ends(path: &Path, bytes: &[u8]) -> Result<()> {
    let has_stray = |line: &[u8]| line.strip_suffix(b"\r").unwrap_or(line).contains(&b'\r');
    if let Some(index) = bytes.split(|&byte| byte == b'\n').position(has_stray) {
        bail!(
            "{}:{} has a carriage return with no line feed; save the file with LF or CRLF line ends",
            path.display(),
            index + 1
        );
    }
    Ok(())
}

/// Parses `unit` once, and returns each of `paths` as that unit sees it.
pub fn parse_unit(unit: &Unit, paths: &[PathBuf]) -> Result<Vec<SourceFile>> {
    on_parser_stack(|| {
        let parsed = unit.parse()?;
        let lower = |path: &PathBuf| {
            let bytes = read(path)?;
            check_line_ends(path, &bytes)?;
            let file = parsed.file(&std::path::absolute(path)?).with_context(|| {
                format!("{} does not include {}", unit.main_file.display(), path.display())
            })?;
            let mut lowering = Lowering::new(file, &bytes, Tree::default());
            lowering.declarations(parsed.cursor());
            let tree = lowering.tree;
            let mut source = SourceFile::new(path, unit.language(), bytes, tree);
            source.parse_errors = parsed.errors(file);
            Ok(source)
        };
        paths.iter().map(lower).collect()
    })
}

struct Lowering<'a, 'unit> {
    file: File<'unit>,
    bytes: &'a [u8],
    tree: Tree,
    /// By the offset and the name of the declaration, since a macro puts several at one offset.
    bindings: HashMap<(usize, String), NodeId>,
    /// The functions outside system headers that the code names.
    callees: Vec<Cursor<'unit>>,
}

impl<'a, 'unit> Lowering<'a, 'unit> {
    fn new(file: File<'unit>, bytes: &'a [u8], tree: Tree) -> Self {
        Self { file, bytes, tree, bindings: HashMap::new(), callees: Vec::new() }
    }
}

/// The offset of the first byte from `offset` on that is neither white space nor in a comment.
pub fn skip_trivia(bytes: &[u8], mut offset: usize) -> usize {
    loop {
        let rest = bytes.get(offset..).unwrap_or_default();
        let through = |end: &[u8]| {
            let found = rest[2..].windows(end.len()).position(|window| window == end);
            found.map_or(rest.len(), |at| 2 + at + end.len())
        };
        offset += match rest {
            [b'/', b'*', ..] => through(b"*/"),
            [b'/', b'/', ..] => through(b"\n"),
            [first, ..] if first.is_ascii_whitespace() || *first == b'\\' => 1,
            _ => return offset,
        };
    }
}
