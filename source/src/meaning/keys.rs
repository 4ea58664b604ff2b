//! The memory of a key that a task makes, and then moves into one of Rust's maps or sets.
//!
//! Later tasks read it as they look up their own keys. They can reach it only through the
//! collection, so those conflicts are the collection's.

use super::SiteCode;
use super::route::written_by;
use crate::tree::{Kind, Node};

const MAKE_TEXT: &[&str] =
    &["to_string", "to_lowercase", "to_uppercase", "to_ascii_lowercase", "to_ascii_uppercase"];
/// What these give may still point to something shared, as the clone of an `Rc` does.
const COPY: &[&str] = &["clone", "to_owned", "to_vec", "into"];

/// Whether `value` is a new string, whose making writes nothing else.
fn is_new_text(value: Node) -> bool {
    let mut receivers = std::iter::successors(value.child(0), |call| call.child(0));
    match (value.kind(), value.name()) {
        (Kind::Macro, name) => name == "format",
        (Kind::Call, _) => value.text().starts_with("String::"),
        // Any other iterator may be a shared one.
        (Kind::MethodCall, "collect") => receivers.any(|call| call.name() == "chars"),
        (Kind::MethodCall, "replace") => value.children().len() == 3,
        (Kind::MethodCall, "join") => value.children().len() == 2,
        (Kind::MethodCall, name) => MAKE_TEXT.contains(&name),
        _ => false,
    }
}

fn is_new(value: Node) -> bool {
    is_new_text(value) || (value.kind() == Kind::MethodCall && COPY.contains(&value.name()))
}

/// The collection that takes `value` as a key.
fn taker(value: Node<'_>) -> Option<Node<'_>> {
    let call = value.parent().filter(|call| {
        call.kind() == Kind::MethodCall
            && ["entry", "insert"].contains(&call.name())
            && call.children().len() == 2
            && call.child(1) == Some(value)
    })?;
    call.child(0)?.root()
}

impl<'a> SiteCode<'a> {
    /// The collection that keeps what a library call writes. `near` starts with the call.
    pub(super) fn keeper(&self, near: &[Node<'a>]) -> Option<Node<'a>> {
        let writes = |node: &Node| is_new(*node) || !written_by(*node, true).is_empty();
        let call = near.iter().copied().find(writes).filter(|call| call.is_rust())?;
        let declaration = if is_new(call) {
            if let Some(collection) = taker(call) {
                return Some(collection);
            }
            call.parent()?
        } else {
            let [written] = written_by(call, true)[..] else { return None };
            written
                .local()?
                .parent()
                .filter(|found| found.initialiser().is_some_and(is_new_text))?
        };
        let binding =
            declaration.bindings().next().filter(|_| declaration.kind() == Kind::Declare)?;
        let function = binding.callable()?;
        let is_tasks_own = self.owns(binding) || !self.node.is_within(function);
        function.mentions(binding).find_map(taker).filter(|_| is_tasks_own)
    }
}
