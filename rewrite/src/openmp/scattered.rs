//! Sums that are scattered over an array of structs or of rows. Each thread adds to zeroed memory of
//! its own, and at the end adds that to the array.
//!
//! ```c
//! for (int e = 0; e < edges; e++)
//!     nodes[to[e]].force[axis] += pull(e);
//! ```

use advisor_plan::{Object, Role};
use advisor_source::Operator;
use advisor_source::effects::{Mode, Step};
use advisor_source::tree::{Kind, Node, Shape};

use super::Region;
use crate::layout::{Layout, Splices, include};
use crate::variables::Variable;

/// The steps from an element of `base` to the numbers that are summed, if no pointer is among them.
fn within_element<'o, 'a>(object: &'o Object<'a>, base: Node) -> Option<&'o [Step<'a>]> {
    let steps = &object.path.steps;
    let spelled = base.descendants().filter(|part| part.kind() == Kind::Field).count();
    let fields = steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Field(_)));
    let after_base = fields.take(spelled).last().map_or(0, |(at, _)| at + 1);
    let rest = match &steps[after_base..] {
        [Step::Pointee, Step::Element(_), rest @ ..] if base.shape() == Shape::Pointer => rest,
        [Step::Element(_), rest @ ..] if base.shape() != Shape::Pointer => rest,
        // A reference is a pointer to one thing.
        [Step::Pointee, Step::Element(_), Step::Element(_), rest @ ..] => rest,
        _ => return None,
    };
    let is_number = |node: Node| matches!(node.shape(), Shape::Integer | Shape::Float);
    let is_whole = object
        .writes()
        .all(|write| write.path.has_same_outline(&object.path) && is_number(write.at.node));
    // A container inside the element has its numbers elsewhere.
    let is_inline = object.writes().flat_map(|write| write.at.node.descendants()).all(|part| {
        part.kind() != Kind::Index
            || part.child(0).is_some_and(|of| of.shape() != Shape::Record || of.is_same_as(base))
    });
    (is_whole
        && is_inline
        && rest.iter().all(|step| matches!(step, Step::Field(_) | Step::Element(_))))
    .then_some(rest)
}

impl<'t, 'a> Region<'t, 'a> {
    /// The mentions through which sums reach this array, if they are used for nothing else.
    fn summing_mentions(&self, base: Node<'a>) -> Option<Vec<Node<'a>>> {
        let (task, plan) = (self.task, self.task.plan);
        let all = plan.objects.iter().map(|object| Variable::of(object, task));
        let group: Vec<_> =
            all.filter(|it| it.uses.iter().any(|used| used.base.is_same_as(base))).collect();
        let sums: Vec<_> =
            group.iter().filter(|it| matches!(it.role, Some(Role::Reduced(_)))).collect();
        let uses = || sums.iter().flat_map(|sum| &sum.uses).filter(|used| !used.is_sizing());
        let is_summed = |origin: Node<'a>| uses().any(|used| used.place.mention == origin);
        let is_fit = sums.iter().all(|sum| {
            sum.role == Some(Role::Reduced(Operator::Sum))
                && sum.is_replaceable(task)
                && sum.modulus().is_none()
                && sum.scalar(task).is_none_or(|target| target == sum.base())
                && within_element(sum.objects[0], base).is_some()
        });
        let depth = sums.first()?.objects[0].path.block().len();
        let mut accesses = plan.analysis.effects.accesses.iter().filter(|access| {
            access.path.origin.is_some_and(is_summed) && access.path.block().len() >= depth
        });
        let is_only_summed = accesses.all(|access| {
            access.update.is_some()
                && sums.iter().any(|sum| sum.objects[0].path.meets(&access.path))
                || access.mode == Mode::Read && access.at.node.is_same_as(base)
        });
        (is_fit && is_only_summed).then(|| uses().map(|used| used.base).collect())
    }

    fn element_count(&mut self, variable: &Variable<'t, 'a>) -> Option<String> {
        let (base, name) = (variable.base(), variable.base().text());
        Some(match base.shape() {
            Shape::Array if !base.type_name().contains("[]") => {
                format!("sizeof {name} / sizeof *{name}")
            }
            Shape::Record if base.type_name().starts_with("std::vector<") => {
                format!("{name}.size()")
            }
            Shape::Pointer if self.task.plan.is_whole_block(variable.objects[0], base.name()) => {
                include(base, "malloc.h", &mut self.splices);
                format!("malloc_usable_size({name}) / sizeof *{name}")
            }
            _ => return None,
        })
    }

    pub(super) fn add_up_parts(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        let base = variable.uses.first().map(|used| used.base).filter(Layout::is_spelled)?;
        let (mentions, name) = (self.summing_mentions(base)?, base.text());
        let is_vector = base.shape() == Shape::Record;
        // A vector's own constructor might not start its elements from zero, so the copy is raw memory.
        let is_indexed =
            |mention: &Node| mention.parent().is_some_and(|outer| outer.kind() == Kind::Index);
        if is_vector && !mentions.iter().all(is_indexed)
            || self.task.plan.analysis.tests_for_null(base.name())
        {
            return None;
        }
        let count = self.element_count(variable)?;
        let element = format!("__typeof__({name}[0])");
        let known = self
            .thread_start
            .iter()
            .find_map(|line| line.strip_prefix(&format!("{element} *"))?.split(' ').next());
        let own = known.map(str::to_owned).unwrap_or_else(|| {
            let own = self.fresh(&format!("{}_part", variable.stem()));
            let is_c = base.file.language() == advisor_results::Language::C;
            let cast = if is_c { String::new() } else { format!("({element} *)") };
            include(base, "stdlib.h", &mut self.splices);
            self.thread_start
                .push(format!("{element} *{own} = {cast}calloc({count}, sizeof *{own});"));
            self.thread_end.push(format!("free({own});"));
            own
        });
        let (step, at) = (self.task.node.indent_step(), self.fresh("at"));
        let mut lines = vec![
            "#pragma omp critical".into(),
            format!("for (size_t {at} = 0; {at} < {count}; {at}++)"),
        ];
        let mut place = format!("[{at}]");
        for part in within_element(variable.objects[0], base)? {
            if let Step::Field(field) = part {
                place += &format!(".{field}");
                continue;
            }
            let (depth, row) = (lines.len() - 1, format!("{own}{place}"));
            let inner = self.fresh(&format!("{at}{depth}"));
            let head = format!(
                "for (size_t {inner} = 0; {inner} < sizeof {row} / sizeof {row}[0]; {inner}++)"
            );
            lines.push(step.repeat(depth) + &head);
            place += &format!("[{inner}]");
        }
        lines.push(format!("{}{name}{place} += {own}{place};", step.repeat(lines.len() - 1)));
        self.thread_end.splice(..0, lines);
        for mention in mentions {
            let mut renamed = Splices::default();
            renamed.replace(mention.span(), &own);
            self.splices.merge(&renamed);
        }
        self.note_reordering(variable.objects[0].first_write().at.node, Operator::Sum);
        Some(())
    }
}
