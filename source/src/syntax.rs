//! Small questions about a node that hold in every language.

use std::ops::Range;

use advisor_results::Language;

use crate::Position;
use crate::c::skip_trivia;
use crate::tree::{Kind, LoopParts, Node, Shape, Storage};

/// Rust macros that return from the function around them.
const RETURNING_MACROS: &[&str] = &["bail", "ensure", "try", "r#try"];

impl<'a> Node<'a> {
    pub fn is_rust(self) -> bool {
        self.file.language() == Language::Rust
    }

    pub fn span(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn text(self) -> String {
        self.file.text(self.span())
    }

    pub fn line(self) -> u32 {
        self.file.position(self.start()).line
    }

    pub fn shape(self) -> Shape {
        self.entry().shape
    }

    pub fn binding(self) -> Option<Self> {
        self.entry().binding.map(|id| self.file.node(id))
    }

    /// The binding of a local variable that this node mentions.
    pub fn local(self) -> Option<Self> {
        self.binding()
            .filter(|binding| matches!(binding.kind(), Kind::Binding(Storage::Local { .. })))
    }

    pub fn is_within(self, outer: Self) -> bool {
        self == outer || self.ancestors().any(|ancestor| ancestor == outer)
    }

    pub fn is_callable(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Closure { .. })
    }

    /// The function or closure whose stack frame this code runs in.
    pub fn callable(self) -> Option<Self> {
        self.ancestors().find(|node| node.is_callable())
    }

    /// The outermost function around this node.
    pub fn function(self) -> Self {
        self.ancestors().last().unwrap_or(self)
    }

    pub fn positions(self) -> Range<Position> {
        self.file.position(self.start())..self.file.position(self.end())
    }

    /// A statement with its semicolon, which in C may belong to a statement inside it.
    pub fn full_span(self) -> Range<usize> {
        let is_closed = self.file.bytes[self.span()].ends_with(b"}");
        if is_closed && !self.is_rust() && self.kind() != Kind::Assign {
            return self.span();
        }
        self.statement_span()
    }

    pub fn last_child(self) -> Option<Self> {
        self.children().next_back()
    }

    pub fn loop_parts(self) -> Option<LoopParts> {
        if let Kind::Loop(parts) = self.kind() { Some(parts) } else { None }
    }

    pub fn loop_body(self) -> Option<Self> {
        self.loop_parts()?.body.map(|id| self.file.node(id))
    }

    /// The loops around this node in its own function, innermost first.
    pub fn enclosing_loops(self) -> impl Iterator<Item = Self> {
        self.ancestors()
            .take_while(|node| !node.is_callable())
            .filter(|node| node.loop_parts().is_some())
    }

    /// The value that a `Declare` binds.
    pub fn initialiser(self) -> Option<Self> {
        self.children().find(|child| !matches!(child.kind(), Kind::Binding(_)))
    }

    pub fn bindings(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| matches!(child.kind(), Kind::Binding(_)))
    }

    /// The local variables of this node's own function that are in scope here, innermost first.
    pub fn visible_bindings(self) -> Vec<Self> {
        fn declared_by<'a>(node: Node<'a>, found: &mut Vec<Node<'a>>) {
            match (node.kind(), node.name()) {
                (Kind::Declare, _) => found.extend(node.bindings()),
                (Kind::Other, "declarations") | (Kind::Binary, "&&") => {
                    node.children().for_each(|child| declared_by(child, found));
                }
                _ => {}
            }
        }
        let mut found = Vec::new();
        let mut inner = self;
        for outer in self.ancestors() {
            let is_else =
                self.is_rust() && outer.kind() == Kind::If && outer.child(2) == Some(inner);
            if !is_else {
                let earlier = outer.children().rev().skip_while(|&child| child != inner).skip(1);
                earlier.for_each(|sibling| declared_by(sibling, &mut found));
            }
            if outer.is_callable() {
                break;
            }
            inner = outer;
        }
        found.retain(|binding| binding.kind() != Kind::Binding(Storage::Static));
        found
    }

    /// The mentions of `binding` in and below this node.
    pub fn mentions(self, binding: Self) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.binding() == Some(binding))
    }

    /// The assignment whose whole left side this node is.
    pub fn assignment(self) -> Option<Self> {
        let parent = self.parent()?;
        match parent.kind() {
            Kind::Assign if parent.child(0) == Some(self) => Some(parent),
            Kind::Aggregate if self.is_rust() => parent.assignment(),
            _ => None,
        }
    }

    /// A C statement with its semicolon.
    pub fn statement_span(self) -> Range<usize> {
        let bytes = &self.file.bytes;
        let next = skip_trivia(bytes, self.end());
        let is_complete = self.end() > 0 && bytes[self.end() - 1] == b';';
        self.start()..if !is_complete && bytes.get(next) == Some(&b';') {
            next + 1
        } else {
            self.end()
        }
    }

    pub fn starts_with(self, word: &str) -> bool {
        self.file.bytes[self.start()..].starts_with(word.as_bytes())
    }

    /// The ways of leaving this loop from its body.
    pub fn exits(self) -> Vec<Self> {
        let Some(body) = self.loop_body() else { return Vec::new() };
        let leaves = |node: &Self| {
            let mut between = node.ancestors().take_while(|&outer| outer != self);
            let label = node.name();
            let is_exit = match node.kind() {
                Kind::Return | Kind::Try | Kind::Throw => true,
                Kind::Macro => RETURNING_MACROS.contains(&label),
                Kind::Goto => {
                    !body.descendants().any(|to| to.kind() == Kind::Label && to.name() == label)
                }
                Kind::Break if label.is_empty() => !between.any(|outer| {
                    outer.loop_parts().is_some() || (outer.kind() == Kind::Match && !self.is_rust())
                }),
                Kind::Continue if label.is_empty() || label == self.name() => false,
                Kind::Break | Kind::Continue => !between.any(|outer| outer.name() == label),
                _ => false,
            };
            is_exit && node.callable() == self.callable()
        };
        body.descendants().filter(leaves).collect()
    }
}
