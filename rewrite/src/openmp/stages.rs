//! A loop that is split: one thread runs its feed, and starts tasks for the work and for the tail.

use advisor_plan::Stages;
use advisor_results::Language;
use advisor_source::tree::{Node, Shape};

use super::Region;
use crate::layout::{Layout, Splices, declaration, include};

fn are_neighbours(statements: &[Node], others: &[Node]) -> bool {
    statements.first().zip(statements.last()).is_none_or(|(first, last)| {
        !others.iter().any(|other| (first.start()..last.end()).contains(&other.start()))
    })
}

impl<'a> Region<'_, 'a> {
    pub(super) fn write_stages(&mut self, stages: &Stages<'a>) -> Option<String> {
        let (task, step) = (self.task, self.task.body.indent_step());
        let first = *stages.work.first().or(stages.tail.first())?;
        let is_whole = are_neighbours(&stages.work, &stages.steps)
            && are_neighbours(&stages.tail, &stages.steps)
            && stages.drawn.iter().chain(&stages.hoisted).all(Layout::is_spelled)
            && stages
                .hoisted
                .is_none_or(|call| stages.steps.iter().all(|step| step.start() > call.start()));
        is_whole.then_some(())?;
        for name in stages
            .handed
            .iter()
            .filter(|name| name.local().is_none_or(|binding| !binding.is_within(task.node)))
        {
            self.clause("firstprivate(", name.name());
        }
        let (mut opening, mut closing) = (Vec::new(), Vec::new());
        if let Some(call) = stages.drawn {
            let name = self.fresh("drawn");
            opening.push(format!("{} = {};", declaration(call, &name), call.text()));
            self.splices.replace(call.span(), name);
        }
        let mut words = self.clause_list();
        let mut outer = Splices::default();
        // The last task frees the item's line, and the next item gets a new one.
        let end_of_item = || match stages.line.map(|line| (line.pointer.name(), line.size.name())) {
            Some((line, size)) => {
                vec![
                    format!("{step}free({line});"),
                    "}".into(),
                    format!("{line} = NULL;"),
                    format!("{size} = 0;"),
                ]
            }
            None => vec!["}".to_owned()],
        };
        if stages.line.is_some() {
            include(first, "stdlib.h", &mut self.splices);
        }
        if let (Some(&start), Some(&end)) = (stages.tail.first(), stages.tail.last()) {
            let [done, turn, item] = ["done", "turn", "item"].map(|wish| self.fresh(wish));
            let mut fields: Vec<_> =
                stages.results.iter().map(|&name| (name, name.name())).collect();
            let mut lines = Vec::new();
            for &(variable, name) in &fields {
                let field = format!("{done}->{name}");
                if variable.shape() == Shape::Array {
                    include(variable, "string.h", &mut self.splices);
                    closing.push(format!("memcpy({field}, {name}, sizeof {name});"));
                    lines.push(format!("{};", declaration(variable, name)));
                    lines.push(format!("memcpy({name}, {field}, sizeof {name});"));
                } else {
                    closing.push(format!("{field} = {name};"));
                    lines.push(format!("{} = {field};", declaration(variable, name)));
                }
            }
            if let Some(call) = stages.hoisted {
                fields.push((call, &item));
                closing.insert(0, format!("{done}->{item} = {};", call.text()));
                self.splices.replace(call.span(), format!("{done}->{item}"));
            }
            let fields: String = match &fields[..] {
                [] => " char unused;".into(),
                all => all
                    .iter()
                    .map(|&(node, name)| format!(" {};", declaration(node, name)))
                    .collect(),
            };
            let (allocate, release) = if task.file().language() == Language::C {
                include(start, "stdlib.h", &mut self.splices);
                (
                    format!("struct {{{fields} }} *{done} = malloc(sizeof *{done});"),
                    format!("free({done});"),
                )
            } else {
                let name = self.fresh("Done");
                (
                    format!("struct {name} {{{fields} }} *{done} = new {name};"),
                    format!("delete {done};"),
                )
            };
            self.before.push(format!("char {turn};"));
            opening.push(allocate);
            words.push(format!("depend(out: {done}[0])"));
            let directive = format!("#pragma omp task depend(in: {done}[0]) depend(inout: {turn})");
            let mut head = vec![directive, "{".into()];
            head.extend(lines.iter().map(|line| format!("{step}{line}")));
            if stages.work.is_empty() {
                let work = closing.drain(..).map(|line| format!("{step}{line}"));
                let task = [format!("#pragma omp task {}", words.join(" ")), "{".into()];
                head.splice(..0, opening.drain(..).chain(task).chain(work).chain(["}".into()]));
            }
            let mut foot = [vec![format!("{step}{release}")], end_of_item()].concat();
            if start == task.body {
                head.insert(0, "{".into());
                foot.push("}".into());
            }
            self.nest(&mut outer, [start, end], &head, &foot);
        }
        let directive = [vec!["#pragma omp task".to_owned()], words].concat().join(" ");
        if let Some(&last) = stages.work.last() {
            let mut head = [opening, vec![directive.clone(), "{".into()]].concat();
            let end = if stages.tail.is_empty() { end_of_item() } else { vec!["}".into()] };
            let mut foot: Vec<_> =
                closing.iter().map(|line| format!("{step}{line}")).chain(end).collect();
            if first == task.body {
                head.insert(0, "{".into());
                foot.push("}".into());
            }
            self.nest(&mut outer, [first, last], &head, &foot);
        }
        outer.merge(&self.splices);
        self.splices = outer;
        let above =
            [std::mem::take(&mut self.before), vec![self.parallel(), "#pragma omp single".into()]];
        self.surround(above.concat(), Vec::new(), "");
        Some(directive)
    }

    /// Indents statements, and puts lines around them. Those above go to `outer`, before all others.
    pub(super) fn nest(
        &mut self,
        outer: &mut Splices,
        [first, last]: [Node<'a>; 2],
        head: &[String],
        foot: &[String],
    ) {
        let step = first.indent_step();
        outer.above(first, head);
        outer.insert(first.start(), &step);
        self.splices.indent_own(first.start()..last.full_span().end, &step);
        self.splices.indent(first.file, first.start()..last.end(), &step);
        self.splices.below(last, &first.own_indent(), foot);
    }
}
