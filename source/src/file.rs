//! A parsed source file, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use advisor_results::Language;
use anyhow::{Context, Result, bail, ensure};

use crate::tree::{Node, NodeId, Tree};
use crate::{Unit, c, rust};

/// Parsers recurse as deep as the source nests, and generated code nests deeply.
const PARSER_STACK_BYTES: usize = 256 << 20;
const LARGEST_SOURCE_BYTES: u64 = 32 << 20;

/// Counted from 1, as debug info does: a column is a character in Rust and a byte in C and C++.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct SourceFile {
    path: PathBuf,
    language: Language,
    pub bytes: Vec<u8>,
    line_starts: Vec<usize>,
    pub(crate) tree: Tree,
    /// Each with its offset.
    pub(crate) parse_errors: Vec<(usize, String)>,
}

/// The language that a file's extension stands for. A `.h` file counts as C.
pub fn language_of(path: &Path) -> Option<Language> {
    match path.extension()?.to_str()? {
        "rs" => Some(Language::Rust),
        "c" | "h" | "inc" => Some(Language::C),
        "cc" | "cpp" | "cxx" | "c++" | "C" | "hh" | "hpp" | "hxx" | "h++" | "H" | "ipp" | "tpp"
        | "tcc" | "inl" => Some(Language::Cpp),
        _ => None,
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(
        path.metadata().map_or(0, |status| status.len()) <= LARGEST_SOURCE_BYTES,
        "{} is over the limit of 32 MiB for a source file; move the loop to a smaller one",
        path.display()
    );
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Runs code that recurses as deep as the source nests.
pub fn on_parser_stack<T: Send>(parse: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let parsing = parser
            .spawn_scoped(scope, parse)
            .context("cannot start the parser; check `ulimit -v`")?;
        parsing.join().ok().context("the parser failed")?
    })
}

impl SourceFile {
    /// Parses `path`. A C or C++ file is read through `unit`, or else on its own with no flags.
    pub fn parse(path: &Path, unit: Option<&Unit>) -> Result<Self> {
        match (language_of(path), unit) {
            (Some(Language::Rust), _) => {
                let bytes = read(path)?;
                let tree = on_parser_stack(|| rust::lower(&bytes))
                    .with_context(|| format!("cannot parse {}", path.display()))?;
                Ok(Self::new(path, Language::Rust, bytes, tree))
            }
            (None, None) => bail!("{} is not a Rust, C or C++ source file", path.display()),
            (_, Some(unit)) => Ok(c::parse_unit(unit, &[path.to_owned()])?.remove(0)),
            (_, None) => Self::parse(path, Some(&Unit::alone(path))),
        }
    }

    pub(crate) fn new(path: &Path, language: Language, bytes: Vec<u8>, tree: Tree) -> Self {
        let after_newlines = (1..=bytes.len()).filter(|&offset| bytes[offset - 1] == b'\n');
        let line_starts = [byte_order_mark_len(&bytes)].into_iter().chain(after_newlines).collect();
        Self { path: path.to_owned(), language, bytes, line_starts, tree, parse_errors: Vec::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn language(&self) -> Language {
        self.language
    }

    /// The first error that libclang recovered from. Code near it may be missing from the tree.
    pub fn parse_error(&self) -> Option<&str> {
        self.parse_errors.first().map(|(_, error)| error.as_str())
    }

    /// The text of a line, without its ending; empty past the end of the file.
    pub fn line(&self, line: u32) -> String {
        self.text(self.line_span(line)).trim_end_matches(['\r', '\n']).to_owned()
    }

    pub fn text(&self, span: Range<usize>) -> String {
        String::from_utf8_lossy(self.bytes.get(span).unwrap_or_default()).into_owned()
    }

    pub fn line_span(&self, line: u32) -> Range<usize> {
        let start_of = |index| self.line_starts.get(index).copied().unwrap_or(self.bytes.len());
        start_of((line as usize).wrapping_sub(1))..start_of(line as usize)
    }

    pub(crate) fn starts_column(&self, byte: u8) -> bool {
        let continues_character = byte & 0xc0 == 0x80;
        self.language != Language::Rust || !continues_character
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset).max(1);
        let before = self.bytes.get(self.line_starts[line - 1]..offset).unwrap_or_default();
        let column = before.iter().filter(|&&byte| self.starts_column(byte)).count() + 1;
        Position { line: line as u32, column: column as u32 }
    }

    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { file: self, id }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.tree.entries.len()).map(|id| self.node(id))
    }
}

pub fn byte_order_mark_len(bytes: &[u8]) -> usize {
    let mark = "\u{feff}".as_bytes();
    if bytes.starts_with(mark) { mark.len() } else { 0 }
}
