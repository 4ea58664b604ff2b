//! Calls that are not followed, in a Rust loop that is too large otherwise.
//!
//! Safe code with no cell, lock, static or output can change only what it is lent as `&mut`. So a
//! function that reaches none of those is judged by its signature, like one of the standard library.

use rustc_hash::FxHashSet;

use super::EventKind;
use super::Mode;
use super::c_names::has;
use super::calls::Argument;
use super::machine::{Machine, Operand};
use super::rust_names::{CHANNELS, LOCKS};
use super::value::Value;
use crate::tree::{Kind, Node};

/// Methods that may change what is only shared.
const PAST_THE_CHECKER: &str = "set replace swap update store with with_borrow_mut get_or_init write write_all flush \
    compare_exchange compare_exchange_weak";
/// Words that lead outside the program.
const OUTWARD: &str = "unsafe io fs env process net thread File stdin stdout stderr";
const HARMLESS_MACROS: &str = "vec format matches cfg assert assert_eq assert_ne debug_assert debug_assert_eq \
    debug_assert_ne unreachable panic unimplemented todo";

/// What a function and its callees do besides using their arguments.
pub(super) type Summary<'a> = Vec<(EventKind, Node<'a>)>;

impl<'a> Machine<'a, '_> {
    fn summary(&self, function: Node<'a>) -> Option<Summary<'a>> {
        let (mut seen, mut events, mut path) = (FxHashSet::default(), Vec::new(), Vec::new());
        self.summarise(function, &mut path, &mut seen, &mut events).map(|()| events)
    }

    fn summarise(
        &self,
        function: Node<'a>,
        path: &mut Vec<Node<'a>>,
        seen: &mut FxHashSet<Node<'a>>,
        events: &mut Summary<'a>,
    ) -> Option<()> {
        if !seen.insert(function) {
            return Some(());
        }
        let text = function.text();
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        (!words.any(|word| has(OUTWARD, word))).then_some(())?;
        super::effort::spend(text.len());
        path.push(function);
        for part in function.descendants() {
            let name = part.name();
            let is_named = part.kind() == Kind::MethodCall || part.resolved().is_function;
            match part.kind() {
                Kind::Macro if has("panic unimplemented todo", name) => {
                    events.push((EventKind::Fails { is_success: false }, part))
                }
                Kind::Macro if !has(HARMLESS_MACROS, name) => return None,
                Kind::Name if part.local().is_none() && !is_named && self.is_static(name) => {
                    return None;
                }
                Kind::Call if !is_named && !part.child(0).is_some_and(is_given_function) => {
                    return None;
                }
                Kind::Call | Kind::MethodCall | Kind::Name if is_named => {
                    let (callees, is_sure) = self.candidates(part, part.children().len());
                    let is_shared = [PAST_THE_CHECKER, LOCKS, CHANNELS]
                        .iter()
                        .any(|list| has(list, name))
                        && !(name == "swap"
                            && part.children().len() == 3
                            && !part.text().contains("Ordering"))
                        || name.starts_with("fetch_")
                        || name == "take" && part.children().len() == 1 && text.contains("Cell");
                    if is_shared && (callees.is_empty() || !is_sure) {
                        return None;
                    }
                    if callees.is_empty() && self.may_keep_state(name) {
                        events.push((EventKind::Foreign, part));
                    }
                    for callee in callees {
                        events
                            .extend(path.contains(&callee).then_some((EventKind::Recurses, part)));
                        self.summarise(callee, path, seen, events)?;
                    }
                }
                _ => {}
            }
        }
        path.pop();
        Some(())
    }

    fn is_static(&self, name: &str) -> bool {
        let is_static =
            |item: Node| item.text().split('=').next().is_some_and(|head| has(head, "static"));
        self.index.is_thread_local(name) || self.index.definitions(name).any(is_static)
    }

    /// The result of a call that need not be followed.
    pub fn by_signature(
        &mut self,
        function: Node<'a>,
        arguments: &[Argument<'a>],
        node: Node<'a>,
    ) -> Option<Value<'a>> {
        if !self.summaries.contains_key(&function) {
            self.summaries.insert(function, self.summary(function));
        }
        let events = self.summaries[&function].clone()?;
        self.inside(super::FrameKind::Call, node, |this| {
            events.into_iter().for_each(|(kind, at)| this.event(kind, at))
        });
        let pass = |(parameter, (operand, source)): (Node<'a>, &Argument<'a>)| {
            (Operand::Value(self.passed(parameter, operand.clone(), *source)), *source)
        };
        let passed: Vec<_> = function.parameters().zip(arguments).map(pass).collect();
        Some(self.lend_all(&passed, Value::default(), Mode::Modify, node))
    }
}

/// A closure of the function's own, or one that it was given, which counts where it is lent.
fn is_given_function(callee: Node) -> bool {
    callee.local().is_some_and(|binding| {
        binding.parameter_index().is_some() && binding.callable() == Some(binding.function())
            || binding.only_value().is_some_and(Node::is_callable)
    })
}
