//! Reads the make rules in which compilers list the files that they read.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::words::resolve;

/// `main_file` and the prerequisites of the first rule, as full paths.
pub(super) fn files(rules: &[u8], dir: &Path, main_file: &Path) -> Vec<PathBuf> {
    let listed = prerequisites(rules).into_iter().map(|file| resolve(dir, file));
    let mut files: Vec<_> = listed.chain([main_file.to_owned()]).collect();
    files.sort();
    files.dedup();
    files
}

fn prerequisites(rules: &[u8]) -> Vec<OsString> {
    let start = rules.windows(2).position(|pair| pair == b": ").map_or(rules.len(), |at| at + 2);
    let mut rest = &rules[start..];
    let mut names = vec![Vec::new()];
    loop {
        let (byte, length) = match rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', ..] => (None, 2),
            [b' ', ..] => (None, 1),
            [b'\\', byte @ (b' ' | b'\t' | b'#'), ..] | [b'$', byte @ b'$', ..] => (Some(*byte), 2),
            [byte, ..] => (Some(*byte), 1),
        };
        match (byte, names.last_mut()) {
            (Some(byte), Some(name)) => name.push(byte),
            _ => names.push(Vec::new()),
        }
        rest = &rest[length..];
    }
    names.into_iter().filter(|name| !name.is_empty()).map(OsString::from_vec).collect()
}

#[test]
fn escapes_and_continued_lines_are_read() {
    let rules = b"a.o: my\\ dir/a.c \\\n b$$.h\n\nb.h:\n";
    assert_eq!(prerequisites(rules), ["my dir/a.c", "b$.h"]);
}
