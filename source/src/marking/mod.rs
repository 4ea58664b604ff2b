//! The edits that turn loops and annotations into calls of a runtime.
//!
//! A traced build needs two things besides the markers. The function that holds a site must keep a
//! stack frame of its own, and each variable in that frame that outlives a task must be announced.
//! That forces the variable out of its register, and tells it from the tasks' own locals.

mod c;
pub(crate) mod c_frames;
mod probes;
mod rust;
mod rust_frames;
mod suggest;

use std::ops::{Range, RangeInclusive};

use advisor_results::Language;

use crate::edits::{ColumnMap, Edits};
use crate::tree::Node;
use crate::{Loop, SourceFile};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marks {
    /// Sites only, so that a loop runs at its true speed.
    Instances,
    /// Sites, tasks and locks.
    Tasks,
    /// Those, and what the dependence tracer needs.
    Traced,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MarkedSite {
    pub name: String,
    pub line: u32,
    /// The loop whose iterations are its tasks, if it has one in the same function.
    pub iterations: Option<Loop>,
    /// Why it could not be marked.
    pub refusal: Option<String>,
    /// Its bytes.
    pub(crate) code: Range<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct MarkedFile {
    pub bytes: Vec<u8>,
    pub columns: ColumnMap,
    pub sites: Vec<MarkedSite>,
    /// The lines of the functions whose stack frames hold variables that tasks share.
    pub sharing_functions: Vec<RangeInclusive<u32>>,
}

struct Marking<'a> {
    file: &'a SourceFile,
    marks: Marks,
    edits: Edits,
    sites: Vec<MarkedSite>,
    /// The sites and tasks whose frames must be prepared.
    scopes: Vec<Node<'a>>,
}

impl SourceFile {
    pub fn has_annotations(&self) -> bool {
        self.nodes().any(|node| c::annotation(node).is_some() || rust::annotation(node).is_some())
    }

    /// Marks `loops` as sites, and with `annotated` also the file's own annotations.
    pub fn mark(&self, loops: &[Loop], annotated: bool, marks: Marks) -> MarkedFile {
        let mut marking = Marking {
            file: self,
            marks,
            edits: Edits::default(),
            sites: Vec::new(),
            scopes: Vec::new(),
        };
        let loops: Vec<_> = loops.iter().map(|found| self.node(found.node)).collect();
        match self.language() {
            Language::Rust => marking.mark_rust(&loops, annotated),
            Language::C | Language::Cpp => marking.mark_c(&loops, annotated),
        }
        let outermost = marking.scopes.iter().filter_map(|scope| scope.ancestors().last());
        let sharing_functions = outermost
            .map(|function| function.line()..=self.position(function.end()).line)
            .collect();
        let (bytes, columns) = marking.edits.apply(self);
        MarkedFile { bytes, columns, sites: marking.sites, sharing_functions }
    }
}

impl Marking<'_> {
    fn is_traced(&self) -> bool {
        self.marks == Marks::Traced
    }

    fn path(&self) -> String {
        self.file.path().display().to_string()
    }

    fn name_for(&self, node: Node) -> String {
        let function = node.as_loop().map(|found| found.function).unwrap_or_default();
        let name = if function.is_empty() { "loop".into() } else { format!("loop in {function}") };
        let is_taken = self.sites.iter().any(|site| site.line == node.line() && site.name == name);
        let column = self.file.position(node.start()).column;
        if is_taken { format!("{name}, column {column}") } else { name }
    }
}
