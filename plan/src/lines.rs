//! A split loop that reads with `getline`, which would refill the buffer that a task still uses.
//!
//! ```c
//! while (getline(&line, &size, in) > 0)
//!     printf("%ld\n", solve(line));
//! ```
//!
//! The buffer goes with the item, and `getline` is left to allocate another.

use advisor_source::tree::{Kind, Node, Shape};

use crate::{Object, Stages};

#[derive(Debug, Clone, Copy)]
pub struct LineBuffer<'a> {
    pub call: Node<'a>,
    pub pointer: Node<'a>,
    pub size: Node<'a>,
}

impl<'a> LineBuffer<'a> {
    pub(crate) fn of(site: Node<'a>, stages: &Stages<'a>) -> Option<Self> {
        let reads = |call: &Node| {
            call.kind() == Kind::Call && ["getline", "getdelim"].contains(&call.name())
        };
        let (call, body) = (site.loop_condition()?.descendants().find(reads)?, site.loop_body()?);
        let variable = |at: usize| {
            let address =
                call.child(at).filter(|it| matches!(it.kind(), Kind::AddressOf { .. }))?;
            address.child(0).filter(|name| name.local().is_some())
        };
        let (pointer, size) = (variable(0)?, variable(1)?);
        let is_used_here = |mention: Node<'a>| {
            mention
                .parent()
                .is_some_and(|user| matches!(user.kind(), Kind::Call | Kind::Index | Kind::Deref))
                && !stages.steps.iter().any(|&step| mention.is_within(step))
        };
        // A pointer into the buffer must not outlive the item.
        let keeps_pointer = |part: Node<'a>| {
            part.kind() == Kind::Assign
                && part.shape() == Shape::Pointer
                && !part.child(0).and_then(Node::local).is_some_and(|own| own.is_within(body))
                && part.child(1).is_none_or(|value| value.name() != "strdup")
        };
        let is_freed = |mention: Node| mention.parent().is_some_and(|user| user.name() == "free");
        let is_sound = body.descendants().all(|part| {
            !part.names(size)
                && !keeps_pointer(part)
                && (!part.names(pointer) || is_used_here(part))
        }) && site.later_mentions(pointer).all(is_freed)
            && site.later_mentions(size).next().is_none();
        is_sound.then_some(Self { call, pointer, size })
    }

    pub(crate) fn holds(&self, object: &Object<'a>) -> bool {
        object.mention().is_some_and(|mention| mention.is_same_variable(self.pointer))
    }
}
