//! Recognises the commands of a build that make or move code.

use std::ffi::OsString;
use std::path::Path;

/// Cargo is given `true` and this word as its runner, so that a launch is logged and not run.
pub const LAUNCH_WORD: &str = "--advisor-will-run";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    /// gcc, clang and the like, which also link.
    Driver,
    Linker,
    Rustc,
    Archiver,
    /// `cp`, `mv`, `install` and `ln`.
    Copier,
    /// `strip` and `objcopy`.
    Stripper,
    /// Cargo was about to run the program.
    Launch,
}

/// The tool that `words` run, and its own words without a launcher such as `ccache`.
pub fn recognise(words: &[OsString]) -> Option<(Tool, &[OsString])> {
    let name = Path::new(words.first()?).file_name()?.to_str()?;
    // `x86_64-linux-gnu-gcc-12` is `gcc`, and `gcc-ar-12` is `ar`.
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    let tool = match unversioned.rsplit('-').next()? {
        "ccache" | "sccache" | "distcc" | "icecc" => return recognise(&words[1..]),
        "cc" | "c++" | "gcc" | "g++" | "clang" | "clang++" | "icx" | "icpx" | "gfortran" => {
            Tool::Driver
        }
        "ld" | "ld.bfd" | "ld.gold" | "ld.lld" | "ld.mold" => Tool::Linker,
        "rustc" => Tool::Rustc,
        "ar" => Tool::Archiver,
        "cp" | "mv" | "install" | "ln" => Tool::Copier,
        "strip" | "objcopy" => Tool::Stripper,
        "true" if words.get(1)? == LAUNCH_WORD => Tool::Launch,
        _ => return None,
    };
    Some((tool, words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_versions_and_launchers_do_not_hide_a_tool() {
        let recognised = |line: &str| {
            let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            recognise(&words).map(|(tool, words)| (tool, words.len()))
        };
        assert_eq!(recognised("/usr/bin/x86_64-linux-gnu-g++-12 a.cc"), Some((Tool::Driver, 2)));
        assert_eq!(recognised("ccache clang-14 -c a.c"), Some((Tool::Driver, 3)));
        assert_eq!(recognised("gcc-ar-12 rc a.a"), Some((Tool::Archiver, 3)));
        assert_eq!(recognised("clang-tidy a.c"), None);
        assert_eq!(recognised("ccache"), None);
    }
}
