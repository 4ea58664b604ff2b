//! Markers in C and C++: macros of the prelude that a marked build includes.

use std::ops::Range;

use super::{MarkedSite, Marking, Marks};
use crate::tree::{Kind, Node};

/// The numbers that `advisor-annotate.h` passes to its one function.
const SITE_BEGIN: &str = "1";
const SITE_END: &str = "2";
const TASK_BEGIN: &str = "3";
const ITERATION_TASK: &str = "5";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Annotation {
    Site,
    Task,
    Iteration,
}

/// The kind of mark that this call makes, through whatever macros.
fn mark_kind(call: Node<'_>) -> Option<&str> {
    Some(match call.name() {
        // Intel's header calls through the fields of a structure.
        "site_beginA" if call.kind() == Kind::MethodCall => SITE_BEGIN,
        "site_end_2" if call.kind() == Kind::MethodCall => SITE_END,
        "task_beginA" if call.kind() == Kind::MethodCall => TASK_BEGIN,
        "iteration_taskA" if call.kind() == Kind::MethodCall => ITERATION_TASK,
        _ if call.kind() != Kind::Call => return None,
        "advisor_annotate_mark" => {
            call.child(0)?.descendants().find(|part| part.kind() == Kind::Literal)?.name()
        }
        "SiteBegin" => SITE_BEGIN,
        "SiteEnd" => SITE_END,
        "TaskBegin" => TASK_BEGIN,
        "IterationTask" => ITERATION_TASK,
        _ => return None,
    })
}

pub(super) fn annotation(call: Node) -> Option<Annotation> {
    let kind = mark_kind(call)?;
    let known = [
        (SITE_BEGIN, Annotation::Site),
        (TASK_BEGIN, Annotation::Task),
        (ITERATION_TASK, Annotation::Iteration),
    ];
    known.into_iter().find(|(number, _)| *number == kind).map(|(_, annotation)| annotation)
}

/// The bytes from a site's first annotation up to the last that ends it.
fn annotated_region(begin: Node) -> Range<usize> {
    let function = begin.callable().unwrap_or(begin);
    let later = function.descendants().filter(|call| call.start() > begin.start());
    let of_site = later.take_while(|&call| annotation(call) != Some(Annotation::Site));
    let end = of_site.filter(|&call| mark_kind(call) == Some(SITE_END)).last().unwrap_or(function);
    begin.start()..end.end()
}

pub(super) fn c_string(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The statement in the file's own text that `node` was expanded from.
pub(super) fn written_statement(node: Node<'_>) -> Node<'_> {
    let same_start =
        node.ancestors().take_while(|outer| outer.start() == node.start() && !outer.is_callable());
    same_start.last().unwrap_or(node)
}

/// The part of a loop that runs once for each item, if the file spells it out.
fn editable_body(node: Node<'_>) -> Option<Node<'_>> {
    let lambda = || node.children().rfind(|argument| argument.is_callable())?.last_child();
    let body = if node.loop_parts().is_some() { node.loop_body() } else { lambda() }?;
    let last = node.last_child()?;
    // A macro that takes the body as an argument may put anything around it.
    let is_last = node.loop_parts().is_none() || node.starts_with("do") || last.end() == node.end();
    (body.start() > node.start() && is_last).then_some(body)
}

impl<'a> Marking<'a> {
    pub(super) fn mark_c(&mut self, loops: &[Node<'a>], annotated: bool) {
        let calls = self.file.nodes().filter(|_| annotated);
        let annotations: Vec<_> =
            calls.filter_map(|call| Some((annotation(call)?, call))).collect();
        let iterated = |&(kind, call): &(Annotation, Node<'a>)| {
            call.enclosing_loops().next().filter(|_| kind == Annotation::Iteration)
        };
        for (index, &(kind, call)) in annotations.iter().enumerate() {
            if kind == Annotation::Site {
                let mut following = annotations[index + 1..]
                    .iter()
                    .filter(|(_, next)| next.callable() == call.callable());
                let iterations = following
                    .next()
                    .and_then(iterated)
                    .filter(|&found| !call.is_within(found) && editable_body(found).is_some());
                let name = call.descendants().find(|part| part.name().starts_with('"'));
                self.sites.push(MarkedSite {
                    name: name.map_or("", Node::name).trim_matches(['"', '\\']).to_owned(),
                    line: call.line(),
                    iterations: iterations.and_then(Node::as_loop),
                    refusal: None,
                    code: annotated_region(call),
                });
                if let Some(found) = iterations.filter(|_| self.is_traced()) {
                    self.mark_advance(found, "");
                }
            }
        }
        for &node in loops {
            let is_annotated = self.sites.iter().any(|site| site.iterations == node.as_loop());
            if !is_annotated {
                self.c_site(node);
            }
        }
        if self.is_traced() {
            self.prepare_c_annotations(&annotations);
            self.keep_statics();
        }
    }

    fn c_site(&mut self, node: Node<'a>) {
        let name = self.name_for(node);
        let is_algorithm = node.loop_parts().is_none();
        let refusal = match editable_body(node) {
            None if is_algorithm => {
                Some("it is a library call with no lambda whose calls could be tasks")
            }
            None => Some("its body is written inside a macro"),
            Some(_)
                if is_algorithm
                    && self.is_traced()
                    && (node.name() != "std::for_each" || node.text().contains("mutable")) =>
            {
                Some(
                    "of the standard algorithms only std::for_each with a plain lambda can be traced; write it as a loop",
                )
            }
            Some(body) => {
                self.wrap_c_site(node, body, &name);
                None
            }
        };
        let refusal = refusal.map(str::to_owned);
        self.sites.push(MarkedSite {
            name,
            line: node.line(),
            iterations: node.as_loop(),
            refusal,
            code: node.span(),
        });
    }

    fn wrap_c_site(&mut self, node: Node<'a>, body: Node<'a>, name: &str) {
        self.scopes.push(node);
        self.remove_loop_pragmas(node);
        let frame = if self.is_traced() { self.c_frame(node, node.span()) } else { String::new() };
        let begin = format!(
            "{frame}__ADVISOR_SITE({}, {}, {}); ",
            c_string(name),
            c_string(&self.path()),
            node.line()
        );
        let is_algorithm = node.loop_parts().is_none();
        if is_algorithm {
            self.edits.wrap(node.span(), format!("({{ {begin}"), "; })");
        } else {
            self.edits.wrap(node.statement_span(), format!("{{ {begin}"), " }");
        }
        match self.marks {
            Marks::Instances => {}
            Marks::Tasks => {
                self.edits.wrap(body.statement_span(), "{ __ADVISOR_ITERATION(); ", " }")
            }
            Marks::Traced if is_algorithm => {
                self.edits.wrap(body.span(), "{ __ADVISOR_CALLBACK(); ", " }")
            }
            Marks::Traced => self.mark_advance(node, "__ADVISOR_ITERATION()"),
        }
    }

    /// Marks the end of each pass through the body, also by `continue`, but not by `break`.
    fn mark_advance(&mut self, node: Node<'a>, begin: &str) {
        let Some(body) = node.loop_body() else { return };
        let shares = self.share_loop_variables(node);
        let open = format!(
            "{{ int __advisor_left = 1; {shares}for ({begin}; __advisor_left; __advisor_left = 0, __ADVISOR_ADVANCE()) {{ "
        );
        self.edits.wrap(body.statement_span(), open, " } if (__advisor_left) break; }");
        let is_spelled = |exit: &Node| {
            ["break", "return", "goto", "throw"].iter().any(|word| exit.starts_with(word))
        };
        for exit in
            node.exits().into_iter().filter(|exit| is_spelled(exit) && exit.entry().discarded)
        {
            self.edits.wrap(
                exit.statement_span(),
                format!("{{ __ADVISOR_MAY_LEAVE({}); ", exit.line()),
                " }",
            );
        }
    }

    /// A pragma must stand right before its loop, where the marker goes.
    fn remove_loop_pragmas(&mut self, node: Node) {
        for line in (1..node.line()).rev() {
            let text = self.file.line(line);
            let words: Vec<_> =
                text.trim_start().trim_start_matches('#').split_whitespace().collect();
            match words[..] {
                [
                    "pragma",
                    "omp" | "GCC" | "clang",
                    "simd" | "ivdep" | "unroll" | "novector" | "loop",
                    ..,
                ]
                | ["pragma", "unroll" | "nounroll" | "ivdep", ..] => {
                    self.edits.remove(self.file.line_span(line))
                }
                _ => return,
            }
        }
    }
}
