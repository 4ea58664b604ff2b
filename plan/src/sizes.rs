//! How large a thread's own copy of a scratch buffer must be.

use advisor_source::effects::{Poly, Step};

use crate::guards::number_text;
use crate::subscripts::Side;
use crate::{Object, Plan};

pub enum Size {
    /// The loop's subscripts stay below this.
    Elements(String),
    /// It is a whole block from `malloc`, which knows its size.
    Allocated,
}

impl<'a> Plan<'a, '_> {
    pub fn size_of(&self, object: &Object<'a>) -> Option<Size> {
        let (atoms, block) = (&self.analysis.effects.atoms, object.path.block().len());
        let end = |access: &advisor_source::effects::Access<'a>| {
            let Step::Element(span) = access.path.steps.get(block)? else { return None };
            let side = Side::of(span, access);
            let mut lows = side.lows(atoms).into_iter().filter(|low| low.provided.is_empty());
            lows.find(|low| low.value.constant().is_some_and(|low| low >= 0))?;
            let mut highs = side.highs(atoms).into_iter().filter(|high| high.provided.is_empty());
            let high = highs.find(|high| {
                atoms.is_fixed(&high.value) && number_text(&high.value, atoms, false).is_some()
            })?;
            Some((&high.value + 1, span.unit))
        };
        let greater = |(a, unit): (Poly, u32), (b, other): (Poly, u32)| {
            let gap = (&a - &b).constant().filter(|_| unit == other)?;
            Some((if gap >= 0 { a } else { b }, unit))
        };
        let ends: Option<Vec<_>> = object.accesses.iter().map(end).collect();
        let count = ends.and_then(|ends| {
            let mut ends = ends.into_iter();
            let first = ends.next()?;
            let (count, unit) = ends.try_fold(first, greater)?;
            let is_element =
                |write: &advisor_source::effects::Access<'a>| write.at.node.resolved().size == unit;
            object.writes().any(is_element).then(|| number_text(&count, atoms, false))?
        });
        let pointer = object.path.fields().last().unwrap_or_default();
        count
            .map(Size::Elements)
            .or_else(|| self.is_whole_block(object, pointer).then_some(Size::Allocated))
    }

    /// Whether the pointer of this name, which leads to the object, is the start of a block from `malloc`.
    pub fn is_whole_block(&self, object: &Object<'a>, pointer: &str) -> bool {
        let block = object.path.prefix(object.path.block().len());
        let is_field = block.fields().last() == Some(pointer);
        (!is_field
            || self.analysis.is_owned_by_field(&Object { path: block, ..object.clone() }, pointer))
            && self.analysis.origins(&object.path).is_from_malloc()
    }
}
