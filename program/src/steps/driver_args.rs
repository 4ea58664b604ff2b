//! The command line of gcc, clang and linkers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use advisor_results::Language;

use crate::words::{Word, joined};

#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-A", "-B", "-D", "-I", "-MF", "-MJ", "-MQ", "-MT", "-T", "-U", "-Xassembler", "-Xclang",
    "-Xpreprocessor", "--param", "--serialize-diagnostics", "--sysroot", "-aux-info", "-dumpbase",
    "-dumpdir", "-e", "-idirafter", "-imacros", "-include", "-include-pch", "-iprefix", "-iquote",
    "-isysroot", "-isystem", "-iwithprefix", "-mllvm", "-target", "-u", "-z",
];
/// Options that write files beside the output, which would overwrite the user's.
#[rustfmt::skip]
const SIDE_OUTPUTS: &[&str] = &[
    "-MD", "-MMD", "-MP", "-MF*", "-MJ*", "-MQ*", "-MT*", "-Wp,-M*", "-Wa,-a*", "-save-temps*",
    "--serialize-diagnostics", "-aux-info", "-dumpbase", "-dumpdir", "-fopt-info*",
];
const LINKER_SIDE_OUTPUTS: &[&str] = &["-Map", "--Map", "--dependency-file", "--out-implib"];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Arg {
    /// An option, with its value if that is a word of its own.
    Option(Vec<OsString>),
    /// A file to compile, and the `-x` in force.
    Source { path: OsString, forced: Option<OsString> },
    /// An object or a library.
    Input(OsString),
    /// `-lNAME`.
    Library(OsString),
    /// `-LDIR`.
    LibraryDir(OsString),
    /// One word for the linker.
    Linker(OsString),
}

#[derive(Debug, Default)]
pub(super) struct Parsed {
    pub args: Vec<Arg>,
    pub output: Option<OsString>,
}

pub(super) fn parse(words: &[OsString]) -> Parsed {
    let mut parsed = Parsed::default();
    let mut forced = None;
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let mut value = |prefix| match word.after(prefix)? {
            attached if attached.is_empty() => words.next().cloned(),
            attached => Some(attached.to_owned()),
        };
        if let Some(output) = value("-o") {
            parsed.output = Some(output);
        } else if let Some(language) = value("-x") {
            forced = Some(language).filter(|language| language != "none");
        } else if let Some(name) = value("-l") {
            parsed.args.push(Arg::Library(name));
        } else if let Some(dir) = value("-L") {
            parsed.args.push(Arg::LibraryDir(dir));
        } else if let Some(word) = value("-Xlinker") {
            parsed.args.push(Arg::Linker(word));
        } else if let Some(list) = word.after("-Wl,") {
            let words = list.as_bytes().split(|&byte| byte == b',');
            parsed.args.extend(words.map(|word| Arg::Linker(OsStr::from_bytes(word).into())));
        } else if word.is_any(&["-*"]) && word != "-" {
            let value = word.is_any(WITH_VALUE).then(|| words.next()).flatten();
            if !word.is_any(SIDE_OUTPUTS) {
                parsed.args.push(Arg::Option([word].into_iter().chain(value).cloned().collect()));
            }
        } else if forced.is_some() || is_source(word) {
            parsed.args.push(Arg::Source { path: word.clone(), forced: forced.clone() });
        } else {
            parsed.args.push(Arg::Input(word.clone()));
        }
    }
    drop_linker_side_outputs(&mut parsed.args);
    parsed
}

fn drop_linker_side_outputs(args: &mut Vec<Arg>) {
    let mut is_value = false;
    args.retain(|arg| {
        let Arg::Linker(word) = arg else { return true };
        let name = word.split_at_first(b'=').map_or(word.as_os_str(), |(name, _)| name);
        let is_option = name.is_any(LINKER_SIDE_OUTPUTS);
        !(std::mem::replace(&mut is_value, is_option && name == word) || is_option)
    });
}

fn is_source(path: &OsStr) -> bool {
    language(path, None, false).is_some()
}

/// The language of a source, if it is C or C++. `g++` takes a `.c` file for C++.
pub(super) fn language(
    path: &OsStr,
    forced: Option<&OsStr>,
    is_cpp_driver: bool,
) -> Option<Language> {
    match forced.or(Path::new(path).extension())?.to_str()? {
        "c" if forced.is_some() || !is_cpp_driver => Some(Language::C),
        "c" | "cc" | "cp" | "cxx" | "cpp" | "CPP" | "c++" | "C" => Some(Language::Cpp),
        _ => None,
    }
}

impl Arg {
    pub fn is_option(&self, patterns: &[&str]) -> bool {
        matches!(self, Self::Option(words) if words[0].is_any(patterns))
    }

    pub fn words(&self) -> Vec<OsString> {
        match self {
            Self::Option(words) => words.clone(),
            Self::Source { path, forced: Some(language) } => {
                vec![joined("-x", language), path.clone(), "-xnone".into()]
            }
            Self::Source { path, forced: None } | Self::Input(path) => vec![path.clone()],
            Self::Library(name) => vec![joined("-l", name)],
            Self::LibraryDir(dir) => vec![joined("-L", dir)],
            Self::Linker(word) => vec!["-Xlinker".into(), word.clone()],
        }
    }
}

#[test]
fn values_are_not_taken_for_sources_and_side_outputs_are_dropped() {
    let line = "-include pre.c -MD -MF a.d a.c -o a -Wl,-Map,a.map,-z,now -l m";
    let parsed = parse(&line.split(' ').map(Into::into).collect::<Vec<_>>());
    let words: Vec<_> = parsed.args.iter().flat_map(Arg::words).collect();
    assert_eq!(words.join(OsStr::new(" ")), "-include pre.c a.c -Xlinker -z -Xlinker now -lm");
    assert_eq!(parsed.output, Some("a".into()));
}
