//! Markers in Rust: calls into the support crate `__advisor`.

use super::{MarkedSite, Marking, Marks};
use crate::rust::chain::Chain;
use crate::tree::{Kind, LoopForm, Node};

/// The annotation macro that `node` is: its kind, its name and the code that it holds.
pub(super) fn annotation(node: Node<'_>) -> Option<(&str, String, Node<'_>)> {
    let is_annotation =
        node.kind() == Kind::Macro && ["site", "task", "lock"].contains(&node.name());
    let name = node.child(0).filter(|_| is_annotation && node.children().len() > 1)?;
    Some((
        node.name(),
        syn::parse_str::<syn::LitStr>(&name.text()).ok()?.value(),
        node.last_child()?,
    ))
}

fn c_string(text: &str) -> String {
    format!("{:?}", format!("{text}\0"))
}

impl<'a> Marking<'a> {
    pub(super) fn mark_rust(&mut self, loops: &[Node<'a>], annotated: bool) {
        let mut sites = Vec::new();
        for call in self.file.nodes().filter(|_| annotated) {
            let Some((kind, name, code)) = annotation(call) else { continue };
            let (open, close) =
                if call.text().ends_with('}') { ("{ ", " }") } else { ("({ ", " })") };
            self.edits.wrap(call.span(), open, close);
            self.edits.remove(call.start()..code.start());
            self.edits.remove(code.end()..call.end());
            let (quoted, place) = (c_string(&name), self.rust_place(call.line()));
            let guard = match kind {
                "site" => {
                    sites.push((name, call.line(), code));
                    continue;
                }
                _ if self.marks == Marks::Instances => continue,
                "task" => {
                    self.scopes.push(call);
                    format!("Task::begin({quoted}, {place})")
                }
                _ => {
                    let key = call.child(1).filter(|&key| key != code).and_then(|key| key.child(1));
                    let on_one_line = |key: Node| key.text().replace(['\r', '\n'], " ");
                    let key = key.map_or("0".into(), |key| {
                        format!("__advisor::key(&({}))", on_one_line(key))
                    });
                    format!("Lock::acquire({quoted}, {key}, {place})")
                }
            };
            self.edits.wrap(code.span(), format!("let __advisor_guard = __advisor::{guard}; "), "");
        }
        for (name, line, code) in &sites {
            self.rust_site(name.clone(), *line, *code);
        }
        for &node in loops.iter().filter(|&&node| sites.iter().all(|site| site.2 != node)) {
            self.rust_site(self.name_for(node), node.line(), node);
        }
        if self.is_traced() {
            self.prepare_rust_frames();
        }
    }

    fn rust_place(&self, line: u32) -> String {
        format!("{}, {line}", c_string(&self.path()))
    }

    fn rust_site(&mut self, name: String, line: u32, code: Node<'a>) {
        // The chain's result may be taken further, as in `.max().unwrap()`.
        let receiver = |node: &Node<'a>| {
            node.child(0).filter(|_| matches!(node.kind(), Kind::MethodCall | Kind::Try))
        };
        let chain = std::iter::successors(Some(code), receiver).find_map(Chain::ending_at);
        let is_in_definition = code.loop_parts().is_some() && code.loop_body().is_none();
        let refusal = (is_in_definition || code.callable().is_none())
            .then(|| "it is written in a macro's definition or a constant".to_owned());
        if refusal.is_none() {
            self.scopes.push(code);
            let frame = if self.is_traced() { self.rust_frame(code) } else { String::new() };
            let begin = format!(
                "{frame}let __advisor_site = __advisor::Site::begin({}, {}); ",
                c_string(&name),
                self.rust_place(line)
            );
            if chain.is_some() {
                // As a block's last expression, the chain's temporaries would outlive the site.
                self.edits.wrap(
                    code.span(),
                    format!("({{ {begin}let __advisor_value = "),
                    "; __advisor_value })",
                );
            } else {
                self.edits.wrap(code.span(), format!("{{ {begin}"), " }");
            }
            match (self.marks, chain, code.loop_body()) {
                (Marks::Instances, ..) | (_, None, None) => {}
                (_, Some(chain), _) => self.chain_tasks(chain),
                (Marks::Tasks, _, Some(body)) => {
                    self.edits.wrap(body.span(), "{ __advisor_site.iteration(); ", " }")
                }
                (Marks::Traced, _, Some(body)) => self.traced_iterations(code, body),
            }
        }
        self.sites.push(MarkedSite {
            name,
            line,
            iterations: chain.map_or(code, |chain| chain.consumer).as_loop(),
            refusal,
            code: code.span(),
        });
    }

    /// Tells a task from the code that fetches the next item, and a loop that ends from one that is left.
    fn traced_iterations(&mut self, node: Node<'a>, body: Node<'a>) {
        let parts = node.loop_parts().unwrap_or_default();
        let part = |id: Option<usize>| id.map(|id| self.file.node(id));
        match (parts.form, part(parts.init).and_then(Node::initialiser), part(parts.condition)) {
            (LoopForm::Items, Some(items), _) => {
                self.edits.wrap(items.span(), " __advisor_site.items(", ")")
            }
            (_, _, Some(condition)) => {
                let before = &self.file.bytes[node.start()..condition.start()];
                let keyword = node.start()
                    + before.windows(5).rposition(|word| word == b"while").unwrap_or(0);
                self.edits.remove(keyword..condition.start());
                let open = "loop { __advisor_site.advance(); if ";
                self.edits.wrap(condition.start()..node.end(), open, " else { break } }");
                self.edits.wrap(body.span(), "{ __advisor_site.iteration(); ", " }");
            }
            _ => self.edits.wrap(body.span(), "{ __advisor_site.iteration(); ", " }"),
        }
        for exit in node.exits() {
            let line = self.file.position(exit.end() - 1).line;
            match (exit.kind(), exit.child(0)) {
                (Kind::Try, Some(attempt)) => {
                    self.edits.wrap(attempt.span(), format!(" __advisor::may_leave({line}, "), ")");
                }
                _ => self.edits.wrap(
                    exit.span(),
                    format!("{{ __advisor::may_leave({}, ()); ", exit.line()),
                    " }",
                ),
            }
        }
    }

    fn chain_tasks(&mut self, chain: Chain<'a>) {
        let source = chain.source();
        if self.is_traced() && source != chain.items {
            self.edits.wrap(chain.items.span(), "__advisor_site.describe(", ")");
        }
        // `find` and its like borrow an iterator that lives on after the chain.
        let is_borrowed = source == chain.items
            && chain.stops_early()
            && matches!(source.kind(), Kind::Name | Kind::Field);
        self.edits.wrap(
            source.span(),
            "__advisor_site.tasks(",
            if is_borrowed { ".by_ref())" } else { ")" },
        );
        if self.is_traced() {
            for call in
                [chain.consumer].into_iter().chain(chain.links().take_while(|&link| link != source))
            {
                call.children().skip(1).for_each(|argument| self.share_closure_state(argument));
            }
        }
    }
}
