//! Goes through a preprocessed unit, and rewrites its directives.

use std::path::{Path, PathBuf};

use advisor_program::CompiledUnit;
use advisor_results::Language;
use rustc_hash::{FxHashMap, FxHashSet};

use super::columns::{keeping_statics, realigned};
use super::directive::Directive;
use super::rewrite::{Construct, Rewriter, declarations};
use super::variables::SharedVariables;

/// A directive that makes a site.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Found {
    pub file: PathBuf,
    pub line: u32,
    /// Such as `parallel for`.
    pub name: String,
    pub construct: Construct,
    /// The variables of its `private` clauses.
    pub private: Vec<String>,
}

/// A file that the unit reads.
struct Origin {
    path: PathBuf,
    /// Empty for a system header.
    lines: Vec<Vec<u8>>,
}

pub fn may_have_directives(unit: &CompiledUnit) -> bool {
    let mentions = |bytes: &[u8]| bytes.windows(3).any(|word| word == b"omp");
    unit.args.iter().any(|arg| mentions(arg.as_encoded_bytes()))
        || unit.files.iter().any(|file| std::fs::read(file).is_ok_and(|text| mentions(&text)))
}

/// The line and the quoted name in `# 12 "file.c" 2`.
fn line_marker(line: &[u8]) -> Option<(u32, &[u8])> {
    let rest = line.strip_prefix(b"# ")?;
    let (number, rest) = rest.split_at(rest.iter().position(|&byte| byte == b' ')?);
    let name = rest.get(2..rest.iter().rposition(|&byte| byte == b'"')?)?;
    Some((str::from_utf8(number).ok()?.parse().ok()?, name))
}

fn unescaped(mut name: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    while let Some((byte, rest)) = match name {
        [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
            Some(((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest))
        }
        [b'\\', byte, rest @ ..] | [byte, rest @ ..] => Some((*byte, rest)),
        [] => None,
    } {
        bytes.push(byte);
        name = rest;
    }
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
}

fn c_string(path: &Path) -> String {
    let escaped = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}"));
    format!("\"{}\"", escaped.collect::<String>())
}

fn directive_in(line: &[u8]) -> Option<Directive> {
    let rest = line
        .trim_ascii_start()
        .strip_prefix(b"#pragma")?
        .trim_ascii_start()
        .strip_prefix(b"omp")?;
    Directive::parse(&String::from_utf8_lossy(rest))
        .filter(|_| rest.first().is_some_and(u8::is_ascii_whitespace))
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')
        .filter(|word| !word.is_empty())
}

fn thread_private(expanded: &[u8]) -> FxHashSet<&[u8]> {
    let lines = expanded
        .split(|&byte| byte == b'\n')
        .filter(|line| directive_in(line).is_some_and(|found| found.has_word("threadprivate")));
    lines.flat_map(words).collect()
}

/// What ends the raw string that `line` leaves open, if it does.
fn open_raw_string(line: &[u8]) -> Option<Vec<u8>> {
    let start = line.windows(2).rposition(|pair| pair == b"R\"")? + 2;
    let length = line[start..].iter().take(17).position(|&byte| byte == b'(')?;
    let delimiter = &line[start..start + length];
    let end = [b")", delimiter, b"\""].concat();
    let is_raw = !delimiter.iter().any(|byte| b" \",;)".contains(byte));
    (is_raw && !line[start..].windows(end.len()).any(|part| part == end)).then_some(end)
}

impl Origin {
    fn of(name: &[u8], unit: &CompiledUnit) -> Self {
        let path = unit.dir.join(unescaped(name));
        let path = path.canonicalize().unwrap_or(path);
        let text = if unit.files.contains(&path) {
            std::fs::read(&path).unwrap_or_default()
        } else {
            Vec::new()
        };
        let text = &text[advisor_source::byte_order_mark_len(&text)..];
        Self {
            path,
            lines: text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect(),
        }
    }
}

/// The text to compile in the place of `expanded`, and the sites in it.
pub fn rewritten(
    expanded: &[u8],
    unit: &CompiledUnit,
    shared: &SharedVariables,
) -> (Vec<u8>, Vec<Found>) {
    let is_cpp = unit.language == Language::Cpp;
    let (mut origins, thread_private) = (FxHashMap::default(), thread_private(expanded));
    let (mut text, mut found, mut spares) = (Vec::new(), Vec::new(), 0);
    let (mut name, mut next_line, mut raw_string_end) = (&b""[..], 1, None::<Vec<u8>>);
    // The compilers take the unit's name and folder from the markers that it starts with.
    let mut first_code = None;
    for line in expanded.split(|&byte| byte == b'\n') {
        let number = next_line;
        next_line += 1;
        let marker = line_marker(line).filter(|_| raw_string_end.is_none());
        if marker.is_none() && first_code.is_none() {
            first_code = Some((text.len(), number));
        }
        let origin = origins.entry(name).or_insert_with(|| Origin::of(name, unit));
        let original = origin.lines.get((number as usize).wrapping_sub(1));
        if let Some(end) = &raw_string_end {
            text.extend(line);
            if line.windows(end.len()).any(|part| part == end) {
                raw_string_end = open_raw_string(line);
            }
        } else if let Some(marker) = marker {
            (next_line, name) = marker;
            text.extend(line);
        } else if let Some(directive) = directive_in(line) {
            let private = directive.arguments("private").flat_map(|list| list.split(','));
            let private: Vec<_> = private.map(|variable| variable.trim().to_owned()).collect();
            let (name, file) = (directive.name(), c_string(&origin.path));
            let variables =
                shared.get(&(origin.path.clone(), number)).map_or(&[][..], Vec::as_slice);
            let (lines, constructs) =
                Rewriter { file: &file, line: number, variables, is_cpp, spares: &mut spares }
                    .rewrite(directive);
            text.extend(lines.join(&format!("\n# {number}\n")).bytes());
            found.extend(constructs.into_iter().map(|construct| Found {
                file: origin.path.clone(),
                line: number,
                name: name.clone(),
                construct,
                private: private.clone(),
            }));
        } else {
            raw_string_end = open_raw_string(line);
            let is_plain = !line.trim_ascii_start().starts_with(b"#")
                && !line.windows(2).any(|pair| pair == b"R\"");
            match original.filter(|_| is_plain) {
                // A variable that is kept counts as used, and cannot be made private after that.
                Some(original) if words(line).any(|word| thread_private.contains(word)) => {
                    text.extend(realigned(line, original, number))
                }
                Some(original) => text.extend(realigned(&keeping_statics(line), original, number)),
                None => text.extend(line),
            }
        }
        text.push(b'\n');
    }
    let (at, number) = first_code.unwrap_or_default();
    let declared = declarations(spares, is_cpp);
    text.splice(at..at, format!("{declared}\n# {number}\n").bytes());
    (text, found)
}
