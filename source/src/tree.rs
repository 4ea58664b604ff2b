//! The syntax tree that Rust, C and C++ are lowered to. Parentheses and implicit conversions leave
//! no node, and C++'s overloaded operators look like the built-in ones.

use std::ops::Range;

use crate::SourceFile;

pub(crate) type NodeId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Children: the parameters, then the body.
    Function,
    Closure {
        moves: bool,
    },
    Block,
    /// Children: the bindings, and the value that they come from.
    Declare,
    Binding(Storage),
    /// A mention of a variable, or of anything else that has a name.
    Name,
    Literal,
    Field,
    Index,
    Deref,
    AddressOf {
        mutable: bool,
    },
    Cast,
    /// The name is the operator without its `=`. `++` and `--` have no right side.
    Assign,
    Binary,
    Unary,
    Range,
    /// Children: the arguments, after the callee if that is a variable.
    Call,
    /// Children: the receiver, then the arguments.
    MethodCall,
    /// Children: the condition and the branches. Also `?:`.
    If,
    /// `match` and `switch`.
    Match,
    Arm,
    /// The name is the loop's label.
    Loop(LoopParts),
    Break,
    Continue,
    Return,
    /// Rust's `?`.
    Try,
    Goto,
    Label,
    Throw,
    Asm,
    /// A Rust macro call, with its arguments as children.
    Macro,
    /// A struct, tuple or array expression.
    Aggregate,
    /// Stack memory that no variable names: a compound literal, or `alloca`.
    UnnamedStorage,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Local {
        mutable: bool,
    },
    /// A global, or a `static` in a function.
    Static,
}

/// A loop that comes from a macro may lack parts that it really has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct LoopParts {
    pub form: LoopForm,
    /// The first clause of C's `for`, or the `Declare` of a loop over items.
    pub init: Option<NodeId>,
    pub condition: Option<NodeId>,
    pub step: Option<NodeId>,
    pub body: Option<NodeId>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum LoopForm {
    /// C's three-clause `for`.
    Clauses,
    /// Rust's `for`, and C++'s range `for`.
    Items,
    #[default]
    While,
    Endless,
}

/// As much of a type as matters here. Rust's types are not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    #[default]
    Unknown,
    Integer,
    Float,
    Pointer,
    Reference,
    Array,
    Record,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub span: Range<usize>,
    pub name: String,
    /// `Record` also marks a C++ function that has a `this`.
    pub shape: Shape,
    /// The type of a C or C++ variable or field, with its typedefs resolved.
    pub type_name: String,
    /// The `#[cfg]` attributes of a Rust `let`, on one line.
    pub conditions: Box<str>,
    /// The `Binding` that a `Name` refers to, if that is in this file.
    pub binding: Option<NodeId>,
    /// A statement, whose value nothing uses.
    pub discarded: bool,
    /// A C or C++ variable that is read here, and not bound to a reference that could change it.
    pub is_converted: bool,
    pub parent: Option<NodeId>,
    pub children: Vec<NodeId>,
}

/// Children come before their parents.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    pub entries: Vec<Entry>,
}

impl Tree {
    pub fn add(
        &mut self,
        kind: Kind,
        name: impl Into<String>,
        span: Range<usize>,
        children: Vec<NodeId>,
    ) -> NodeId {
        let id = self.entries.len();
        for &child in &children {
            self.entries[child].parent = Some(id);
        }
        self.entries.push(Entry {
            kind,
            span,
            name: name.into(),
            shape: Shape::Unknown,
            type_name: String::new(),
            conditions: Box::default(),
            binding: None,
            discarded: false,
            is_converted: false,
            parent: None,
            children,
        });
        id
    }
}

/// A node, with the file that it is in.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub file: &'a SourceFile,
    pub id: NodeId,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.file, other.file)
    }
}

impl<'a> Node<'a> {
    pub fn entry(self) -> &'a Entry {
        &self.file.tree.entries[self.id]
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn name(self) -> &'a str {
        &self.entry().name
    }

    pub fn start(self) -> usize {
        self.entry().span.start
    }

    pub fn end(self) -> usize {
        self.entry().span.end
    }

    pub fn parent(self) -> Option<Self> {
        self.entry().parent.map(|id| self.file.node(id))
    }

    /// The nodes around this one, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        self.entry().children.iter().map(move |&id| self.file.node(id))
    }

    pub fn child(self, index: usize) -> Option<Self> {
        self.children().nth(index)
    }

    /// This node and all below it, in source order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children().rev());
            Some(node)
        })
    }
}
