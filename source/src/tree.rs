//! The syntax tree that Rust, C and C++ are lowered to. Parentheses and implicit conversions leave
//! no node, and C++'s overloaded operators look like the built-in ones.

use std::ops::Range;

use crate::SourceFile;

pub type NodeId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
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
    /// Children: the arguments, after the callee if that is a value. In C and C++ such a call has
    /// no name.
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
    /// C++'s `try`. Children: its block, then each `Catch`.
    Attempt,
    /// Children: the exception's declaration unless it takes any, then the handler.
    Catch,
    /// A Rust `const` or `static`, with its value as the child.
    Item {
        is_constant: bool,
    },
    /// Code that another file supplies through `#include`.
    Included,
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
pub enum Storage {
    Local {
        mutable: bool,
    },
    /// A global, or a `static` in a function.
    Static,
}

/// A loop that comes from a macro may lack parts that it really has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LoopParts {
    pub form: LoopForm,
    /// The first clause of C's `for`, or the `Declare` of a loop over items.
    pub init: Option<NodeId>,
    pub condition: Option<NodeId>,
    pub step: Option<NodeId>,
    pub body: Option<NodeId>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LoopForm {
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
pub enum Shape {
    #[default]
    Unknown,
    Integer,
    Float,
    Pointer,
    Reference,
    Array,
    Record,
}

/// What a callee may do with an argument, going by its declaration.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Passing {
    #[default]
    Value,
    /// A pointer or a reference to something constant.
    Constant,
    MutablePointer,
    MutableReference,
}

/// What the compiler has resolved about a node, or in Rust what its path spells.
#[derive(Debug, Clone, Default)]
pub struct Resolved {
    /// C and C++: the identity of a function or a global, in every file the same.
    /// Rust: the path before a name, or the type that a method belongs to.
    pub symbol: Box<str>,
    /// Of a function: those that it overrides. Of an expression: the conversions and copies that
    /// the source does not spell.
    pub related: Vec<Box<str>>,
    /// The field that this part of a struct's literal is for.
    pub member: Box<str>,
    /// In bytes, or 0 if not known. For a pointer or an array, that of an element.
    pub size: u32,
    pub passing: Passing,
    /// Of a global integer constant.
    pub value: Option<i64>,
    /// Where a Rust binding stands in its pattern.
    pub pattern: Vec<PatternStep>,
    /// A name that stands for a function, or in Rust a call by such a name.
    pub is_function: bool,
    /// A function that has a `this` or a `self`, or a call of one.
    pub has_receiver: bool,
    pub is_constructor: bool,
    pub is_virtual: bool,
    /// A function's result, a field or a global that is a C++ reference.
    pub is_reference: bool,
    pub is_thread_local: bool,
    /// A bit-field or a member of a union.
    pub shares_storage: bool,
    /// A variable that is a struct of numbers alone, so that a copy shares nothing with it.
    pub is_flat: bool,
    /// Declared in a system header.
    pub is_library: bool,
    /// A template as it is written, whose types are not known.
    pub is_generic: bool,
    /// A member's initialiser in a constructor.
    pub initialises: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PatternStep {
    Field(String),
    /// Inside `Some` or `Ok`.
    Wrapped,
    Tuple(usize),
    /// `&x`, which copies what is referred to.
    Copied,
    /// Some part of a struct, an enum or a slice.
    Other,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub kind: Kind,
    pub span: Range<usize>,
    pub name: String,
    pub shape: Shape,
    /// In C and C++ with typedefs resolved. In Rust a binding's type as it is written, or the
    /// trait that a method implements.
    pub type_name: String,
    pub resolved: Resolved,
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
pub struct Tree {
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
            resolved: Resolved::default(),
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
pub struct Node<'a> {
    pub file: &'a SourceFile,
    pub id: NodeId,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.file, other.file)
    }
}

impl Eq for Node<'_> {}

impl std::hash::Hash for Node<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.id, std::ptr::from_ref(self.file)).hash(state);
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "`{}`", self.text().lines().next().unwrap_or_default())
    }
}

impl<'a> Node<'a> {
    pub fn entry(self) -> &'a Entry {
        &self.file.tree.entries[self.id]
    }

    pub fn resolved(self) -> &'a Resolved {
        &self.entry().resolved
    }

    pub fn type_name(self) -> &'a str {
        &self.entry().type_name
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
