//! Announces the variables that a C or C++ site's tasks can share.

use std::ops::Range;

use super::Marking;
use super::c::{Annotation, annotation, written_statement};
use crate::tree::{Kind, Node, Shape, Storage};

/// Whether a mention of a scalar can do anything but read it.
fn may_escape(mention: Node) -> bool {
    let is_captured = mention.callable() != mention.binding().and_then(Node::callable);
    let is_cpp = mention.file.language() == advisor_results::Language::Cpp;
    is_captured
        || mention.parent().filter(|_| !mention.entry().is_converted).is_some_and(|parent| {
            match parent.kind() {
                Kind::AddressOf { .. } | Kind::Asm => true,
                Kind::Unary | Kind::Binary if parent.name() == "?" => true,
                // Any of these may bind a reference.
                Kind::Binary => is_cpp && matches!(parent.shape(), Shape::Record | Shape::Unknown),
                Kind::Declare => parent.bindings().any(|bound| {
                    !matches!(bound.shape(), Shape::Integer | Shape::Float | Shape::Pointer)
                }),
                Kind::Call
                | Kind::MethodCall
                | Kind::Aggregate
                | Kind::If
                | Kind::Cast
                | Kind::Other => is_cpp,
                _ => false,
            }
        })
}

/// Whether `node` is in the header of a loop that hands out the tasks of the site at `anchor`.
fn is_in_task_loop_header(node: Node, anchor: Node) -> bool {
    let Some(nearest) = node.enclosing_loops().next() else { return false };
    let holds_task = || {
        nearest
            .descendants()
            .any(|call| annotation(call).is_some_and(|kind| kind != Annotation::Site))
    };
    let is_nested = || {
        nearest.enclosing_loops().any(|outer| {
            outer.start() > anchor.start()
                && outer
                    .descendants()
                    .take_while(|&part| part != nearest)
                    .any(|call| annotation(call).is_some())
        })
    };
    nearest.loop_body().is_some_and(|body| !node.is_within(body))
        && (nearest == anchor || (anchor.loop_parts().is_none() && holds_task() && !is_nested()))
}

/// A scalar that no task can change may stay in its register.
fn must_be_shared(binding: Node, anchor: Node, region: &Range<usize>) -> bool {
    let Some(function) = binding.callable() else { return false };
    let mut mentions = function.mentions(binding);
    match binding.shape() {
        Shape::Integer | Shape::Float | Shape::Pointer => mentions.any(|mention| {
            let is_assigned = mention.assignment().is_some() && region.contains(&mention.start());
            may_escape(mention) || (is_assigned && !is_in_task_loop_header(mention, anchor))
        }),
        // What a parameter refers to is in another frame, and its type may be incomplete.
        Shape::Reference if binding.parent().and_then(Node::parent) == Some(function) => false,
        _ => mentions.next().is_some() || binding.shape() == Shape::Record,
    }
}

pub(crate) fn is_addressable_temporary(node: Node) -> bool {
    let is_borrowed = node
        .parent()
        .is_some_and(|outer| matches!(outer.kind(), Kind::AddressOf { .. } | Kind::Field));
    let user = node.ancestors().find(|outer| !matches!(outer.kind(), Kind::AddressOf { .. }));
    // As in `distance(&(Point){0, 0})`, where nothing comes back that could lead to it.
    let is_passing = user.is_some_and(|call| {
        call.kind() == Kind::Call
            && matches!(call.shape(), Shape::Integer | Shape::Float)
            && !call.is_statement()
    });
    node.kind() == Kind::UnnamedStorage
        && !is_passing
        && (is_borrowed || node.shape() != Shape::Record)
}

fn is_nameable(binding: &Node) -> bool {
    !binding.name().is_empty() && !binding.entry().type_name.ends_with("...")
}

impl<'a> Marking<'a> {
    /// The statements that announce the frame at `anchor`, for tasks that run within `region`.
    pub(super) fn c_frame(&mut self, anchor: Node<'a>, region: Range<usize>) -> String {
        let visible = anchor.visible_bindings();
        let mut shares_all = anchor.callable().is_some_and(|function| {
            function
                .descendants()
                .any(|node| is_addressable_temporary(node) && node.start() < region.start)
        });
        let mut statements = String::new();
        for (index, &binding) in
            visible.iter().enumerate().filter(|(_, binding)| is_nameable(binding))
        {
            let is_shadowed = visible[..index].iter().any(|inner| inner.name() == binding.name());
            let is_used = || {
                binding.callable().is_some_and(|all| {
                    all.mentions(binding).any(|used| region.contains(&used.start()))
                })
            };
            match (must_be_shared(binding, anchor, &region), binding.shape()) {
                (shared, _) if is_shadowed => shares_all |= shared,
                (true, _) => statements += &self.share("SHARE", binding),
                // Or the compiler may keep what it points to in a register.
                (_, Shape::Pointer) if is_used() => {
                    statements += &format!("__ADVISOR_ESCAPE({}); ", binding.name())
                }
                (_, Shape::Reference) if is_used() => {
                    statements +=
                        &format!("__ADVISOR_ESCAPE(__ADVISOR_ADDRESS({})); ", binding.name())
                }
                _ => {}
            }
        }
        if let Some(function) = anchor.callable() {
            self.allow_own_frame(function);
        }
        format!("__ADVISOR_FRAME({}); {statements}", u8::from(shares_all))
    }

    fn share(&mut self, verb: &str, binding: Node) -> String {
        if let Some(declare) = binding.parent().filter(|declare| declare.starts_with("register")) {
            self.edits.remove(declare.start()..declare.start() + "register".len());
        }
        format!("__ADVISOR_{verb}({}); ", binding.name())
    }

    /// gcc refuses a function that must be inlined and cannot be.
    fn allow_own_frame(&mut self, function: Node) {
        let header = function.start()..function.last_child().map_or(0, Node::start);
        let word = b"always_inline";
        let found = self
            .file
            .bytes
            .get(header.clone())
            .and_then(|text| text.windows(word.len()).position(|at| at == word));
        if let Some(at) = found.map(|at| header.start + at) {
            self.edits.remove(at..at + word.len());
        }
    }

    /// The variables that a `for` declares, where its body can change them.
    pub(super) fn share_loop_variables(&mut self, node: Node<'a>) -> String {
        let (Some(body), Some(parts)) = (node.loop_body(), node.loop_parts()) else {
            return String::new();
        };
        let declared =
            body.visible_bindings().into_iter().filter(|binding| binding.is_within(node));
        let changes = |binding: &Node| {
            let is_changed = |mention: Node| mention.assignment().is_some() || may_escape(mention);
            binding.shape() == Shape::Record || body.mentions(*binding).any(is_changed)
        };
        let carried =
            declared.filter(|_| parts.form == crate::tree::LoopForm::Clauses).filter(changes);
        carried.map(|binding| self.share("SHARE", binding)).collect()
    }

    pub(super) fn prepare_c_annotations(&mut self, annotations: &[(Annotation, Node<'a>)]) {
        let mut renewed = Vec::new();
        for (index, &(kind, call)) in annotations.iter().enumerate() {
            let Some(function) = call.callable() else { continue };
            self.scopes.push(call);
            let mut earlier = annotations[..index]
                .iter()
                .rev()
                .filter(|(_, other)| other.callable() == Some(function));
            let site = earlier.find(|(kind, _)| *kind == Annotation::Site).map(|&(_, site)| site);
            let anchor = if kind == Annotation::Site { call } else { site.unwrap_or(call) };
            let region = anchor.start()..function.end();
            if anchor == call {
                let statement = written_statement(call);
                let frame = self.c_frame(statement, region.clone());
                let stands_alone =
                    statement.parent().is_some_and(|parent| parent.kind() != Kind::Block);
                let (open, close) = if stands_alone { ("{ ", " }") } else { ("", "") };
                let span = if stands_alone {
                    statement.span()
                } else {
                    statement.start()..function.end() - 1
                };
                self.edits.wrap(span, format!("{open}{frame}"), close);
            }
            if kind == Annotation::Site {
                continue;
            }
            // Each pass over a declaration in a site makes a new variable for its tasks.
            let own_loop = call.enclosing_loops().next().filter(|_| kind == Annotation::Iteration);
            for binding in call.visible_bindings() {
                let Some(statement) =
                    binding.ancestors().find(|outer| outer.name() == "declarations")
                else {
                    continue;
                };
                let is_in_site = site.is_none_or(|site| site.start() < binding.start());
                let is_own = own_loop.is_some_and(|own| binding.is_within(own));
                if !is_in_site
                    || is_own
                    || renewed.contains(&binding)
                    || !must_be_shared(binding, anchor, &region)
                {
                    continue;
                }
                renewed.push(binding);
                match statement.parent().and_then(Node::loop_body) {
                    Some(body) => {
                        let share = self.share("SHARE", binding);
                        self.edits.wrap(body.statement_span(), format!("{{ {share}"), " }");
                    }
                    None => {
                        let renew = self.share("RENEW", binding);
                        self.edits.insert(statement.statement_span().end, format!(" {renew}"));
                    }
                }
            }
        }
    }

    /// Or the optimiser drops a static that is only scratch space, or makes a local of it.
    pub(super) fn keep_statics(&mut self) {
        let statics =
            self.file.nodes().filter(|node| node.kind() == Kind::Binding(Storage::Static));
        let variables = statics.filter(|binding| !binding.entry().type_name.starts_with("const "));
        let mut starts: Vec<_> = variables
            .filter_map(Node::parent)
            .filter(|declare| declare.starts_with("static "))
            .map(Node::start)
            .collect();
        starts.dedup();
        for start in starts {
            self.edits.insert(start + "static ".len(), "__attribute__((used)) ");
        }
    }
}
