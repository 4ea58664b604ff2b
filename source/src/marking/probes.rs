//! Edits that tell whether a run reaches certain branches.

use std::path::{Path, PathBuf};

use advisor_results::Language;

use crate::SourceFile;
use crate::edits::Edits;
use crate::tree::Kind;

impl SourceFile {
    /// What C and C++ need for [`Self::with_probes`].
    pub const PROBE_PRELUDE: &str = r#"extern int __advisor_mkdir(const char *, unsigned) __asm__("mkdir");
static char __advisor_reached[65536];
#define __ADVISOR_PROBE(n, path) (void)(__advisor_reached[n] || (__advisor_reached[n] = 1, __advisor_mkdir(path, 0700)))"#;

    /// The file, changed so that each branch that starts on one of these lines creates its folder.
    pub fn with_probes(&self, probes: &[(u32, PathBuf)]) -> Vec<u8> {
        let mut edits = Edits::default();
        let quoted = |path: &Path| format!("{:?}", path.display().to_string());
        for (number, (line, folder)) in probes.iter().enumerate() {
            // Of the branches on one line the innermost is the least likely to have run.
            let Some(branch) = self.nodes().find(|node| node.branch_line() == Some(*line)) else {
                continue;
            };
            let (span, probe) = match self.language() {
                Language::Rust => (
                    branch.span(),
                    format!(
                        "{{ static ONCE: ::std::sync::Once = ::std::sync::Once::new(); ONCE.call_once(|| drop(::std::fs::create_dir({}))); }}",
                        quoted(folder)
                    ),
                ),
                _ => {
                    (branch.full_span(), format!("__ADVISOR_PROBE({number}, {});", quoted(folder)))
                }
            };
            if branch.kind() == Kind::Block && branch.starts_with("{") {
                edits.insert(span.start + 1, probe);
            } else {
                edits.wrap(span, format!("{{ {probe} "), " }");
            }
        }
        edits.apply(self).0
    }
}
