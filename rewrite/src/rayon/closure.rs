//! Turns a loop's body into the closure of a parallel iterator.

use crate::layout::Layout;
use crate::layout::{line_end, lines_without};
use advisor_results::advise::Obstacle;

use super::Pipeline;
use super::items::{gathered, parallel};
use super::parts::{Part, PartShape};
use super::types::{combined, is_idempotent, merged};
use crate::layout::has_word;
use advisor_source::Operator;
use advisor_source::tree::{Kind, Node};

/// The text around the loop's body.
#[derive(Default)]
struct Frame<'a> {
    /// Up to the body's opening brace.
    head: String,
    /// What a task returns.
    result: Option<String>,
    /// A last statement whose operand is the result.
    unwrapped: Option<(Node<'a>, Node<'a>)>,
    /// After the body's closing brace.
    tail: String,
    after: Vec<String>,
}

pub(super) fn tuple(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    if items.len() == 1 { items.concat() } else { format!("({})", items.join(", ")) }
}

impl<'t, 'a> Pipeline<'t, 'a> {
    /// The values that the counter of a `while` loop takes, as an iterator.
    pub(super) fn counted_range(&self) -> Option<String> {
        let count = self.task.plan.counted_while()?;
        let (name, bound) = (count.stride.variable.name(), super::items::operand(count.bound));
        let above = match count.bound.name().parse::<u64>() {
            Ok(number) if count.bound.text() == number.to_string() => (number + 1).to_string(),
            _ => format!("{bound} + 1"),
        };
        let range = match count.comparison {
            "<" => format!("({name}..{bound})"),
            "<=" => format!("({name}..{above})"),
            ">" => format!("({above}..{name} + 1)"),
            _ => format!("({bound}..{name} + 1)"),
        };
        let reversed = if count.stride.falls { ".rev()" } else { "" };
        let amount = count.stride.amount.filter(|amount| amount.name() != "1");
        let step = amount.map(|amount| match amount.kind() {
            Kind::Literal => format!(".step_by({})", amount.name()),
            _ => format!(".step_by({} as usize)", super::items::receiver(amount)),
        });
        Some(range + reversed + &step.unwrap_or_default())
    }

    fn counted_items(&mut self, count: advisor_source::Count<'a>) -> Option<(String, String)> {
        let (node, counter, range) = (self.task.node, count.stride.variable, self.counted_range()?);
        let (name, statement) = (counter.name(), count.stride.statement);
        self.splices.remove(statement);
        // It may go on from where the loop leaves it, and a guard keeps the serial loop that needs `mut`.
        if node.mentions_outside(counter).next().is_some() || !self.guards.is_empty() {
            let test = node.loop_condition()?.text();
            self.after.extend([
                format!("while {test} {{"),
                format!("{}{};", node.indent_step(), statement.text()),
                "}".into(),
            ]);
        } else {
            let binding = counter.local()?;
            let start = binding.parent()?.start();
            let at = start + node.file.text(start..binding.end()).rfind("mut ")?;
            self.splices.replace(at..at + "mut ".len(), "");
        }
        let end =
            range.find(").rev()").or(range.find(").step_by(")).map_or(range.len(), |at| at + 1);
        Some((
            format!("{}.into_par_iter(){}", &range[..end], &range[end..]),
            self.pattern_for(name.into()),
        ))
    }

    /// Leaves the counter out of a pattern if nothing uses it any more.
    fn pattern_for(&self, pattern: String) -> String {
        let is_dropped = |counter: &Node<'a>| {
            let mut mentions = self.task.body.descendants().filter(|name| name.names(*counter));
            !self.zipped.is_empty()
                && !self.splices.mentions(counter.name())
                && !self.parts.iter().any(|part| matches!(&part.shape, PartShape::Tail { value, .. } if has_word(value, counter.name())))
                && mentions.all(|mention| self.splices.covers(mention))
        };
        match self.task.counter.filter(is_dropped) {
            Some(counter) => pattern.replacen(counter.name(), "_", 1),
            None => pattern,
        }
    }

    /// The parallel iterator, and the pattern for its items.
    fn iterator(&mut self) -> Option<(String, String)> {
        let (mut iterator, mut pattern) = match (self.fed(), self.task.plan.counted_while()) {
            (Some(stages), _) => self.feed(stages)?,
            (_, Some(count)) => self.counted_items(count)?,
            _ => self.own_items()?,
        };
        for (other, name) in &self.zipped {
            iterator += &format!(".zip({other})");
            pattern = format!("({pattern}, {name})");
        }
        match &self.numbered {
            // Rayon cannot number the items of a range of 64 bits.
            Some(name)
                if self.items.kind() == Kind::Range
                    && self.fed().is_none()
                    && self.zipped.is_empty() =>
            {
                if pattern == "_" {
                    pattern.clone_from(name);
                } else {
                    self.task_start.insert(0, format!("let {name} = {pattern};"));
                }
            }
            Some(name) => {
                (iterator, pattern) = (iterator + ".enumerate()", format!("({name}, {pattern})"))
            }
            None => {}
        }
        let min_len = self.guess.min_len.map(|length| format!(".with_min_len({length})"));
        Some((iterator + &min_len.unwrap_or_default(), pattern))
    }

    fn own_items(&self) -> Option<(String, String)> {
        let (task, items) = (self.task, self.items);
        let declare = match task.node.loop_parts() {
            Some(parts) => task.file().node(parts.init?),
            None => task.body.parent()?.parameters().next()?,
        };
        let written = task
            .file()
            .text(declare.start()..declare.initialiser().map_or(declare.end(), Node::start));
        let pattern = written.trim_end().strip_suffix(" in").unwrap_or(&written).trim().to_owned();
        let iterator = match (items.kind(), items.child(0), items.child(1)) {
            _ if self.guess.gathers => gathered(items),
            (Kind::Range, Some(start), Some(end))
                if !self.zipped.is_empty() && !items.starts_with("..") =>
            {
                let suffix = if self.indexes
                    && [start, end]
                        .iter()
                        .all(|bound| bound.text().chars().all(|c| c.is_numeric() || c == '_'))
                {
                    "_usize"
                } else {
                    ""
                };
                // Rayon cannot count an inclusive range of `usize`.
                format!(
                    "({}{suffix}..{}{}).into_par_iter()",
                    start.text(),
                    end.text(),
                    if items.name() == "..=" { " + 1" } else { "" }
                )
            }
            _ => parallel(items, &|_, text| text)?,
        };
        Some((iterator, self.pattern_for(pattern)))
    }

    /// For a body with `?`: the type around a task's value, and how success is spelled.
    fn fallible(&self) -> Option<(String, String, &'static str)> {
        let function = self.task.node.callable()?;
        let signature = function.file.text(function.start()..function.last_child()?.start());
        let returned = signature.rsplit_once("->")?.1.split("where").next()?.trim();
        let (name, arguments) = returned.split_once('<').unwrap_or((returned, ">"));
        let mut depth = 0;
        let end = arguments.find(|c| {
            depth +=
                i32::from(matches!(c, '<' | '(' | '[')) - i32::from(matches!(c, '>' | ')' | ']'));
            depth < 0 || (depth == 0 && c == ',')
        })?;
        let error = &arguments[end..];
        // A boxed error must be able to cross threads, and is then turned back.
        let (error, convert) =
            match error.strip_suffix("Error>>").filter(|_| error.contains("Box<dyn")) {
                Some(start) => (
                    format!("{start}Error + Send + Sync>>"),
                    format!(
                        ".map_err(|error| error as {}Error>)",
                        start.trim_start_matches([',', ' '])
                    ),
                ),
                None => (error.to_owned(), String::new()),
            };
        Some((
            format!("{name}<\0{error}"),
            convert,
            if has_word(name, "Option") { "Some" } else { "Ok" },
        ))
    }

    /// `statement`, if it is the last of the body and runs in every iteration.
    fn as_last(&self, statement: Option<Node<'a>>) -> Option<(Node<'a>, Node<'a>)> {
        let statement = statement.filter(|&statement| {
            self.task.body.last_child() == Some(statement) && self.task.skips().is_empty()
        })?;
        Some((statement, statement.child(1)?))
    }

    fn frame(&mut self, iterator: &str, pattern: &str) -> Option<Frame<'a>> {
        let task = self.task;
        let tries = task
            .node
            .exits()
            .into_iter()
            .any(|exit| exit.kind() == Kind::Try && !task.is_excluded(exit));
        let exit = match &task.plan.exits[..] {
            [] => None,
            [only] if !tries => Some(only),
            _ => return None,
        };
        let fallible = match exit {
            Some(_) => Some(("Result<\0, _>".to_owned(), String::new(), "Ok")),
            None if tries => Some(self.fallible()?),
            None => None,
        };
        let kept = exit.map(|exit| tuple(exit.kept.iter().map(|name| name.name().to_owned())));
        if let Some((exit, kept)) = exit.zip(kept.as_ref()) {
            let word = if self.parts.is_empty() { "Some" } else { "Err" };
            let (indent, step) = (exit.branch.line_indent(), exit.branch.indent_step());
            self.splices.replace(
                exit.branch.span(),
                format!("{{\n{indent}{step}return {word}({kept});\n{indent}}}"),
            );
        }
        let leaving = |keeps_break: bool| {
            let (step, exit) = (task.node.indent_step(), exit?);
            let is_break = exit.jump.kind() == Kind::Break;
            let mut lines = lines_without(exit.branch, is_break.then_some(exit.jump));
            lines.extend((is_break && keeps_break).then(|| "break;".to_owned()));
            Some(lines.into_iter().map(move |line| format!("{step}{line}")))
        };
        let is_mapped = self.parts.len() == 1 && fallible.is_none() && task.skips().is_empty();
        for part in &self.parts {
            if let PartShape::Tail { span, value } = &part.shape {
                let text =
                    if is_mapped { value.clone() } else { format!("{}.push({value});", part.name) };
                self.splices.replace(span.clone(), text);
            }
        }
        let returns = |value: &str| {
            fallible
                .as_ref()
                .map(|(wrapper, ..)| format!("-> {} ", wrapper.replace('\0', value)))
                .unwrap_or_default()
        };
        let succeed = |value: &str| fallible.as_ref().map(|(.., word)| format!("{word}({value})"));
        let (tries, question) = fallible
            .as_ref()
            .map_or(("", String::new()), |(_, convert, _)| ("try_", format!("{convert}?")));
        // Of several errors, the first in the loop's order counts.
        let (each, each_end) = match fallible {
            Some(_) => (
                "map",
                format!("){}.try_for_each(|result| result){question};", super::chains::IN_ORDER),
            ),
            None => ("for_each", ");".into()),
        };
        let names = || tuple(self.parts.iter().map(|part| part.name.clone()));
        let starts = tuple(self.parts.iter().map(|part| part.start.clone()));
        let constructor = starts.strip_suffix("()").filter(|path| path.ends_with("::new"));
        let init = constructor.map_or_else(|| format!("|| {starts}"), str::to_owned);
        Some(match &self.parts[..] {
            [] if let Some((kept, lines)) = kept.as_ref().zip(leaving(false)) => {
                let first = self.fresh("first");
                Frame {
                    head: format!("let {first} = {iterator}.find_map_first(|{pattern}| "),
                    result: Some("None".into()),
                    tail: ");".into(),
                    after: [format!("if let Some({kept}) = {first} {{")]
                        .into_iter()
                        .chain(lines)
                        .chain(["}".into()])
                        .collect(),
                    ..Frame::default()
                }
            }
            [Part { name, merge, shape: PartShape::Tail { .. }, .. }] if is_mapped => Frame {
                head: format!("let {name}: Vec<_> = {iterator}.map(|{pattern}| "),
                tail: ").collect();".into(),
                after: [merge[0].replace(&Part::finished(name), name)]
                    .into_iter()
                    .chain(merge[1..].to_vec())
                    .collect(),
                ..Frame::default()
            },
            [] => Frame {
                head: format!("{iterator}.{each}(|{pattern}| {}", returns("()")),
                result: succeed("()"),
                tail: each_end,
                ..Frame::default()
            },
            parts
                if exit.is_none()
                    && parts.iter().all(|part| matches!(part.shape, PartShape::Scratch { .. })) =>
            {
                let is_owned = |mention: &&Node| {
                    mention.parent().is_some_and(|outer| {
                        matches!(
                            outer.kind(),
                            Kind::AddressOf { .. } | Kind::Binary | Kind::Cast | Kind::Assign
                        )
                    })
                };
                for part in parts {
                    if let PartShape::Scratch { mentions } = &part.shape {
                        mentions
                            .iter()
                            .filter(is_owned)
                            .for_each(|mention| self.splices.insert(mention.start(), "*"));
                    }
                }
                Frame {
                    head: format!(
                        "{iterator}.{each}_init({init}, |{}, {pattern}| {}",
                        names(),
                        returns("()")
                    ),
                    result: succeed("()"),
                    tail: each_end,
                    ..Frame::default()
                }
            }
            [Part { shape: PartShape::Pushed { list, call }, .. }]
                if fallible.is_none()
                    && let Some(last) = self.as_last(Some(*call)) =>
            {
                Frame {
                    head: format!("{list}.par_extend({iterator}.map(|{pattern}| "),
                    unwrapped: Some(last),
                    tail: "));".into(),
                    ..Frame::default()
                }
            }
            [
                Part {
                    name,
                    start,
                    shape: PartShape::Scalar { total, operator, type_name, wraps, only_update },
                    ..
                },
            ] if fallible.is_none() && !wraps => {
                let unwrapped = self.as_last(
                    only_update.filter(|update| update.name() == "+" && type_name.is_some()),
                );
                let short =
                    start.split('_').next().filter(|_| type_name.is_some()).unwrap_or(start);
                let (assign, consume) = match (operator, type_name) {
                    (Operator::Sum, Some(type_name)) => {
                        (format!("{total} += "), format!("sum::<{type_name}>()"))
                    }
                    (Operator::Min | Operator::Max, Some(type_name)) => (
                        format!("{total} = "),
                        format!(
                            "reduce(|| {start}, {type_name}::{})",
                            format!("{operator:?}").to_lowercase()
                        ),
                    ),
                    _ if is_idempotent(*operator) => (
                        format!("{total} = "),
                        format!(
                            "reduce(|| {start}, |a, b| {})",
                            combined(*operator, "a", "b", false)
                        ),
                    ),
                    _ => (
                        merged(*operator, total, "", false).replace(';', ""),
                        format!(
                            "reduce(|| {short}, |a, b| {})",
                            combined(*operator, "a", "b", false)
                        ),
                    ),
                };
                self.task_start
                    .extend(unwrapped.is_none().then(|| format!("let mut {name} = {start};")));
                Frame {
                    head: format!("{assign}{iterator}.map(|{pattern}| "),
                    result: unwrapped.is_none().then(|| name.clone()),
                    unwrapped,
                    tail: format!(").{consume};"),
                    ..Frame::default()
                }
            }
            parts => {
                let (list, step) = (self.fresh("parts"), self.task.node.indent_step());
                let state = tuple(parts.iter().map(|part| format!("mut {}", part.name)));
                let finished = tuple(parts.iter().map(|part| {
                    if matches!(part.shape, PartShape::Scratch { .. }) {
                        "_".into()
                    } else {
                        Part::finished(&part.name)
                    }
                }));
                let merges =
                    parts.iter().flat_map(|part| &part.merge).map(|line| format!("{step}{line}"));
                let opening = match fallible {
                    Some(_) if let Some((kept, lines)) = kept.as_ref().zip(leaving(true)) => {
                        let head = [
                            format!("for part in {list} {{"),
                            format!("{step}let {finished} = match part {{"),
                            format!("{step}{step}Ok(part) => part,"),
                            format!("{step}{step}Err({kept}) => {{"),
                        ];
                        let foot = [format!("{step}{step}}}"), format!("{step}}};")];
                        head.into_iter()
                            .chain(lines.map(|line| format!("{step}{step}{line}")))
                            .chain(foot)
                            .collect()
                    }
                    Some(_) => vec![
                        format!("for part in {list} {{"),
                        format!("{step}let {finished} = part{question};"),
                    ],
                    None => vec![format!("for {finished} in {list} {{")],
                };
                Frame {
                    head: format!(
                        "let {list} = {iterator}.{tries}fold({init}, |{state}, {pattern}| {}",
                        returns("_")
                    ),
                    result: succeed(&names()).or(Some(names())),
                    unwrapped: None,
                    tail: ").collect::<Vec<_>>();".into(),
                    after: opening.into_iter().chain(merges).chain(["}".into()]).collect(),
                }
            }
        })
    }

    /// Returns the code that it wrote around the body.
    pub(super) fn write_closure(&mut self) -> Result<String, Obstacle> {
        let (node, body) = (self.task.node, self.task.body);
        let (iterator, pattern) = self.iterator().ok_or(Obstacle::Form)?;
        let frame = self.frame(&iterator, &pattern).ok_or(Obstacle::Form)?;
        let is_block = body.kind() == Kind::Block && body.starts_with("{");
        let is_kept = |statement: &Node<'a>| {
            let is_step = self
                .task
                .plan
                .counted_while()
                .is_some_and(|count| count.stride.statement == *statement);
            !is_step
                && self.task.plan.stages.as_ref().is_none_or(|stages| {
                    stages.work.contains(statement) || stages.tail.contains(statement)
                })
        };
        let (indent, last) = (
            node.line_indent(),
            if is_block { body.children().rfind(is_kept) } else { Some(body) },
        );
        let inner = match last.filter(|last| last.starts_line()) {
            Some(last) => format!("\n{}", last.line_indent()),
            None => " ".into(),
        };
        for skip in self.task.skips() {
            self.splices.replace(
                skip.span(),
                frame.result.as_ref().map_or("return".into(), |result| format!("return {result}")),
            );
        }
        let is_statement = node.parent().is_some_and(|outer| outer.kind() == Kind::Block);
        let (open, close) = if is_statement { ("", "") } else { ("{ ", " }") };
        let before: String = self.before.iter().map(|line| format!("{line}\n{indent}")).collect();
        let starts: String = self.task_start.iter().map(|line| format!("{inner}{line}")).collect();
        let gap = if is_block { "" } else { " " };
        self.splices.replace(
            node.start()..body.start() + usize::from(is_block),
            format!("{open}{before}{}{{{starts}{gap}", frame.head),
        );
        if let Some((statement, value)) = frame.unwrapped {
            self.splices.replace(statement.start()..value.start(), "");
            self.splices.replace(value.end()..statement.full_span().end, "");
        }
        if let Some((last, result)) = last.zip(frame.result) {
            let is_tail =
                self.task.plan.stages.as_ref().is_some_and(|stages| stages.tail.contains(&last));
            let is_complete = is_tail
                || last.entry().discarded
                || matches!(
                    last.kind(),
                    Kind::Declare | Kind::If | Kind::Loop(_) | Kind::Block | Kind::Match
                );
            let end = if last.starts_line() && is_complete && body.last_child() == Some(last) {
                line_end(last.file, last.full_span().end).min(body.end() - 1)
            } else {
                last.full_span().end
            };
            self.splices.insert(
                if is_block { end } else { body.end() },
                format!("{}{inner}{result}", if is_complete { "" } else { ";" }),
            );
        }
        let after: String =
            frame.after.iter().chain(&self.after).map(|line| format!("\n{indent}{line}")).collect();
        let end = if is_statement { node.full_span().end } else { node.end() };
        self.splices.replace(
            body.end() - usize::from(is_block)..end,
            format!("{gap}}}{}{after}{close}", frame.tail),
        );
        Ok(frame.head + &frame.tail)
    }
}
