//! Carries an exception out of a parallel loop, which it could not leave by itself.

use advisor_plan::Advance;
use advisor_source::tree::{Kind, Shape};

use super::{Approach, Region};
use crate::layout::Layout;

impl Region<'_, '_> {
    /// Keeps the exception of the earliest iteration, and throws it again after the loop.
    pub(super) fn carry_exception(&mut self) -> Option<()> {
        let (Advance::Counted { count, .. }, Approach::Copies) =
            (self.task.plan.advance, self.approach)
        else {
            return None;
        };
        let (body, counter) = (self.task.body, count.stride.variable);
        if counter.shape() != Shape::Integer || !self.splices.is_empty() {
            return None;
        }
        let (error, at, index) = (self.fresh("error"), self.fresh("error_at"), counter.name());
        let (indent, step) = (self.task.node.own_indent(), body.indent_step());
        let is_earlier = if count.stride.falls { ">" } else { "<" };
        self.before.extend([
            format!("std::exception_ptr {error};"),
            format!("{} {at} = 0;", counter.type_name()),
        ]);
        self.after.push(format!("if ({error}) std::rethrow_exception({error});"));
        let (open, close) = if body.kind() == Kind::Block { ("", "") } else { ("{ ", " }") };
        self.splices.insert(body.start(), format!("try {open}"));
        let handler = [
            format!("{close} catch (...) {{"),
            format!("{step}#pragma omp critical"),
            format!(
                "{step}if (!{error} || {index} {is_earlier} {at}) {error} = std::current_exception(), {at} = {index};"
            ),
            "}".into(),
        ];
        self.splices.insert(body.full_span().end, handler.join(&format!("\n{indent}")));
        Some(())
    }
}
