//! A loop that is split: a serial loop gathers the items, and another takes the results in order.

use advisor_plan::Stages;
use advisor_source::tree::{Kind, LoopForm, Node, Storage};

use super::Pipeline;
use super::closure::tuple;
use super::items::receiver;
use super::parts::{Part, PartShape};
use crate::layout::{Layout, relative_lines};

/// A batch should take each thread this long, so that waiting for its last item costs little.
const BATCH_S: f64 = 0.2;
const BATCH_BOUNDS: (f64, f64) = (64.0, 16384.0);

impl<'t, 'a> Pipeline<'t, 'a> {
    /// The plan's stages, if a serial loop must gather the items.
    pub(super) fn fed(&self) -> Option<&'t Stages<'a>> {
        self.task.plan.stages.as_ref().filter(|stages| {
            stages.streams
                || stages.drawn.is_some()
                || !(stages.feed.is_empty() && stages.steps.is_empty())
                || self.task.node.loop_form() != Some(LoopForm::Items)
        })
    }

    fn batch(&self) -> u64 {
        let tasks = (BATCH_S / self.request.task_s).clamp(BATCH_BOUNDS.0, BATCH_BOUNDS.1);
        (tasks as u64).next_power_of_two()
    }

    /// A variable in a pattern, for the code that `is_later` picks.
    fn rebound(&self, name: Node<'a>, is_later: impl Fn(Node<'a>) -> bool) -> String {
        let is_mutable = name.local().is_some_and(|binding| {
            binding.kind() == Kind::Binding(Storage::Local { mutable: true })
                && self.task.body.mentions(binding).filter(|&other| is_later(other)).any(|other| {
                    let whole = other.place().whole;
                    other.may_change()
                        || whole.may_change()
                        || binding.is_within(self.task.node)
                            && whole.parent().is_some_and(|call| {
                                call.kind() == Kind::MethodCall && call.is_statement()
                            })
                })
        });
        format!("{}{}", if is_mutable { "mut " } else { "" }, name.name())
    }

    /// The lines of these statements, which are taken out of the body.
    fn take_out(&mut self, statements: &[Node<'a>]) -> Vec<String> {
        let (body, step) = (self.task.body, self.task.body.indent_step());
        let mut lines = Vec::new();
        for &statement in statements {
            let before = body.children().take_while(|&other| other != statement).last();
            let from = before.map_or(body.start() + 1, |before| before.full_span().end);
            let span = from..statement.full_span().end;
            let is_complete = statement.entry().discarded || statement.text().ends_with('}');
            let text = statement.file.text(span.clone())
                + if is_complete || statement.kind() == Kind::Declare { "" } else { ";" };
            lines.extend(
                relative_lines(&text, &statement.line_indent()).map(|line| format!("{step}{line}")),
            );
            self.splices.replace(span, "");
        }
        lines
    }

    /// Writes the loop that gathers the items. Gives the parallel iterator, and its pattern.
    pub(super) fn feed(&mut self, stages: &Stages<'a>) -> Option<(String, String)> {
        let (node, body, step) = (self.task.node, self.task.body, self.task.body.indent_step());
        let list = self.fresh("items");
        let is_used = |name: &&Node<'a>| {
            self.splices.mentions(name.name())
                || stages.results.iter().any(|result| result.is_same_variable(**name))
                || body.descendants().any(|other| {
                    other.is_same_variable(**name)
                        && stages.works(other)
                        && !self.splices.covers(other)
                })
        };
        let handed: Vec<_> = stages.handed.iter().filter(is_used).copied().collect();
        let value = |name: &Node<'a>| {
            let binding = name.local();
            let is_number = self
                .task
                .plan
                .analysis
                .index
                .type_hint(*name)
                .starts_with(|first: char| first.is_numeric() || "uif".contains(first));
            let is_moved = binding.is_some_and(|binding| binding.is_within(node));
            format!("{}{}", name.name(), if is_moved || is_number { "" } else { ".clone()" })
        };
        let mut values: Vec<_> = handed.iter().map(value).collect();
        let mut patterns: Vec<_> =
            handed.iter().map(|&name| self.rebound(name, |other| stages.works(other))).collect();
        if let Some(call) = stages.drawn {
            let name = self.fresh("drawn");
            values.insert(0, call.text());
            self.splices.replace(call.span(), &name);
            patterns.insert(0, name);
        }
        let header = match node.loop_items().filter(|_| stages.streams) {
            Some(items) => {
                let source = self.fresh("source");
                let is_iterator = matches!(items.kind(), Kind::MethodCall | Kind::Range);
                let start =
                    if is_iterator { items.text() } else { receiver(items) + ".into_iter()" };
                self.ahead.push(format!("let mut {source} = {start};"));
                node.file.text(node.start()..items.start()) + &source + ".by_ref()"
            }
            None => node.file.text(node.start()..body.start()).trim_end().to_owned(),
        };
        let mut lines = vec![format!("let mut {list} = Vec::new();"), header + " {"];
        lines.extend(self.take_out(&stages.feed));
        lines.push(format!("{step}{list}.push({});", tuple(values.into_iter())));
        lines.extend(self.take_out(&stages.steps));
        let (batch, is_last) = (self.batch(), self.fresh("is_last"));
        if stages.streams {
            lines.extend([
                format!("{step}if {list}.len() == {batch} {{"),
                format!("{step}{step}break;"),
                format!("{step}}}"),
            ]);
        }
        lines.push("}".into());
        lines.extend(stages.streams.then(|| format!("let {is_last} = {list}.len() < {batch};")));
        self.last_batch = stages.streams.then_some(is_last);
        self.before.splice(..0, lines);
        Some((format!("{list}.into_par_iter()"), tuple(patterns.into_iter())))
    }

    /// Each task notes what its tail needs.
    pub(super) fn add_tail(&mut self, stages: &Stages<'a>) -> Option<()> {
        let (Some(&first), Some(&last)) = (stages.tail.first(), stages.tail.last()) else {
            return Some(());
        };
        let span = first.start()..last.full_span().end;
        if stages.steps.iter().any(|step| span.contains(&step.start())) {
            return None;
        }
        let (name, step) = (self.fresh("results"), first.indent_step());
        let is_later = |other: Node<'a>| span.contains(&other.start()) && !stages.works(other);
        let is_borrowed = |name: &Node<'a>| {
            name.local().is_some_and(|binding| !binding.is_within(self.task.node))
        };
        let value = |name: &Node<'a>| {
            let is_scratch = self.parts.iter().any(|part| part.name == name.name());
            format!(
                "{}{}",
                name.name(),
                if is_scratch && is_borrowed(name) { ".clone()" } else { "" }
            )
        };
        let mut values: Vec<_> = stages.results.iter().map(value).collect();
        let mut patterns: Vec<_> =
            stages.results.iter().map(|&name| self.rebound(name, is_later)).collect();
        let mut text = first.file.text(span.clone());
        if let Some(call) = stages.hoisted {
            let item = self.fresh("item");
            text.replace_range(
                first.file.text(span.start..call.start()).len()
                    ..first.file.text(span.start..call.end()).len(),
                &item,
            );
            values.insert(0, self.splices.take_within(call.file, call.span())?);
            patterns.insert(0, item);
        }
        if !text.ends_with([';', '}']) {
            text.push(';');
        }
        let (value, pattern) = (tuple(values.into_iter()), tuple(patterns.into_iter()));
        let lines: Vec<_> = relative_lines(&text, &first.line_indent())
            .map(|line| format!("{step}{line}"))
            .collect();
        let merge = [format!("for {pattern} in {} {{", Part::finished(&name))]
            .into_iter()
            .chain(lines)
            .chain(["}".into()]);
        let shape = PartShape::Tail { span, value };
        self.parts.push(Part { name, start: "Vec::new()".into(), merge: merge.collect(), shape });
        Some(())
    }

    /// Repeats all that stands for the loop, until a batch is not full.
    pub(super) fn repeat_batches(&mut self) -> Option<()> {
        let Some(is_last) = self.last_batch.take() else { return Some(()) };
        let node = self.task.node;
        let (indent, step) = (node.line_indent(), node.indent_step());
        let batch = self.splices.take_within(node.file, node.full_span())?;
        let ahead: String = self.ahead.iter().map(|line| format!("{line}\n{indent}")).collect();
        let inner = format!("\n{indent}{step}");
        let end = format!("{inner}if {is_last} {{{inner}{step}break;{inner}}}\n{indent}}}");
        self.splices
            .replace(node.full_span(), format!("{ahead}loop {{{inner}{}{end}", self.nested(batch)));
        node.parent().filter(|outer| outer.kind() == Kind::Block).map(drop)
    }
}
