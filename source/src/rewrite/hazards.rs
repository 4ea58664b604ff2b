//! What is harmless in every trace of a loop, yet can go wrong once the loop has threads.

use advisor_results::advise::{Doubt, DoubtCause};
use advisor_results::dependencies::Cure;

use super::doubts::doubt;
use super::layout::has_word;
use super::task::Task;
use super::variables::{Role, Use, Variable};
use crate::tree::{Kind, Node};

/// Library calls that throw on bad data.
const THROWING: &[&str] =
    &["at", "substr", "value", "std::stod", "std::stof", "std::stoi", "std::stol", "std::stoul"];
/// A trace of any length covers the neighbours up to here.
const NEAR_ELEMENTS: u64 = 16;

impl<'a> Task<'a> {
    pub(super) fn hazard(&self, variables: &[Variable<'a>]) -> Option<Doubt> {
        let found = [
            (DoubtCause::ThreadLocal, self.thread_local()),
            (DoubtCause::Throws, self.caught_throw()),
            (DoubtCause::MayInsert, variables.iter().find_map(inserting_lookup)),
            (DoubtCause::Offset, variables.iter().find_map(|variable| self.offset_read(variable))),
        ];
        found.into_iter().find_map(|(cause, node)| Some(doubt(cause, node?)))
    }

    /// The loop, and the functions of its file that it may call.
    fn code(&self) -> Vec<Node<'a>> {
        [self.node].into_iter().chain(self.callees()).collect()
    }

    /// A thread-local that the loop shares with other code: on another thread it would start afresh.
    fn thread_local(&self) -> Option<Node<'a>> {
        let code = self.code();
        let file = self.file();
        let has_rust_locals =
            self.node.is_rust() && has_word(&file.text(0..file.bytes.len()), "thread_local");
        let is_thread_local = |mention: &Node<'a>| match mention.binding().and_then(Node::parent) {
            Some(declare) => {
                let text = declare.text();
                ["__thread", "_Thread_local", "thread_local"]
                    .iter()
                    .any(|word| has_word(&text, word))
            }
            None => {
                has_rust_locals
                    && mention.parent().is_some_and(|call| {
                        call.kind() == Kind::MethodCall
                            && (call.name().starts_with("with")
                                || ["get", "set"].contains(&call.name()))
                    })
                    && mention.name().chars().all(|c| !c.is_lowercase())
            }
        };
        let is_used_elsewhere = |mention: &Node<'a>| {
            file.nodes().any(|other| {
                other.is_same_variable(*mention) && !code.iter().any(|&part| other.is_within(part))
            })
        };
        let mentions = code.iter().flat_map(|part| part.descendants());
        mentions
            .filter(|node| node.kind() == Kind::Name && !self.owns(*node))
            .filter(is_thread_local)
            .find(is_used_elsewhere)
    }

    /// An exception that is caught outside the loop. It could not leave an OpenMP region.
    fn caught_throw(&self) -> Option<Node<'a>> {
        let (code, file) = (self.code(), self.file());
        let is_caught_outside = !self.node.is_rust()
            && has_word(&file.text(0..file.bytes.len()), "catch")
            && !code.iter().any(|part| has_word(&part.text(), "catch"));
        let throws = |node: &Node| match node.kind() {
            Kind::Call | Kind::MethodCall => THROWING.contains(&node.name()),
            kind => kind == Kind::Throw,
        };
        code.into_iter().filter(|_| is_caught_outside).flat_map(Node::descendants).find(throws)
    }

    /// Whether the loop's header mentions a variable of this expression.
    pub(super) fn is_in_header(&self, value: Node<'a>) -> bool {
        let header = || self.node.descendants().filter(|part| !part.is_within(self.body));
        value.descendants().any(|name| header().any(|other| other.is_same_variable(name)))
    }

    fn is_compared_with_counter(&self, value: Node<'a>) -> bool {
        self.body.descendants().any(|test| {
            ["==", "!="].contains(&test.name())
                && test.children().any(|side| self.is_counter(side))
                && test.children().any(|side| side.is_same_as(value))
        })
    }

    /// `u[i]` beside `u[i + d]`: the two are apart only while `d` is no less than the loop is long.
    /// Likewise `u[p]`, only while `p` is outside the loop's range.
    fn offset_read(&self, variable: &Variable<'a>) -> Option<Node<'a>> {
        let is_far = |by: Node<'a>| {
            self.is_invariant(by)
                && by.constant().is_none_or(|distance| distance > NEAR_ELEMENTS)
                && !self.is_in_header(by)
        };
        let index = |used: &Use<'a>| used.subscripts().first().copied();
        let is_plain = |used: &Use<'a>| index(used).is_some_and(|index| self.is_counter(index));
        let is_offset = |used: &Use<'a>| {
            index(used).is_some_and(|index| {
                ["+", "-"].contains(&index.name())
                    && index.children().any(|part| self.is_counter(part))
                    && index.children().any(is_far)
            })
        };
        let is_pivot = |used: &Use<'a>| matches!(used.subscripts()[..], [index] if index.kind() == Kind::Name && is_far(index) && !self.is_compared_with_counter(index));
        let reads_ahead = self.cures_of(&variable.name).any(|cure| *cure == Cure::Copy);
        let (writes, reads): (Vec<_>, Vec<_>) =
            variable.uses.iter().partition(|used| used.is_changed());
        let may_meet = |read: &&Use<'a>| {
            writes.iter().any(|write| {
                (is_plain(write) && (is_offset(read) || is_pivot(read)))
                    || (is_offset(write) && is_plain(read))
            })
        };
        let is_open = variable.role == Role::Output && !reads_ahead;
        reads.into_iter().filter(|_| is_open).find(may_meet).map(|read| read.base)
    }
}

/// C++'s `map[key]` as a read, which inserts a key that it does not find.
fn inserting_lookup<'a>(variable: &Variable<'a>) -> Option<Node<'a>> {
    let inserts = |used: &&Use| {
        used.place.is_entry
            && !used.base.is_rust()
            && used.steps().next().is_some_and(|step| step.kind() == Kind::Index)
    };
    variable.uses.iter().filter(|_| variable.role == Role::Read).find(inserts).map(|used| used.base)
}
