//! Announces the variables that a Rust site's tasks can share.
//!
//! At the site, a variable may be moved, borrowed or shadowed, so its address is taken right after
//! its declaration, where none of that can have happened yet.

use super::Marking;
use super::rust::annotation;
use crate::rust::chain::takes_function;
use crate::tree::{Kind, Node, Storage};

fn is_task(scope: Node) -> bool {
    annotation(scope).is_some_and(|(kind, ..)| kind == "task")
}

fn place_of(expression: &str) -> String {
    format!("__advisor::place!({expression})")
}

/// A borrowed temporary that a `let` keeps alive, unless it is the whole initialiser.
fn hides_temporary(value: Node) -> bool {
    match value.kind() {
        Kind::Aggregate | Kind::Cast | Kind::Block | Kind::If | Kind::Match | Kind::Arm => {
            value.children().any(|part| borrows_temporary(part) || hides_temporary(part))
        }
        Kind::AddressOf { .. } => value.children().any(hides_temporary),
        kind => kind == Kind::Macro && value.name() == "pin",
    }
}

fn borrows_temporary(value: Node) -> bool {
    let mut parts = std::iter::successors(value.child(0), |part| {
        part.child(0).filter(|_| matches!(part.kind(), Kind::Field | Kind::Index))
    });
    matches!(value.kind(), Kind::AddressOf { .. })
        && !parts.any(|part| matches!(part.kind(), Kind::Name | Kind::Deref))
        && (value.kind() == Kind::AddressOf { mutable: true }
            || value.descendants().any(|part| part.kind() == Kind::Call))
}

/// The variables of `closure`'s surroundings that `code` uses, with the fields that it picks.
fn captured_places<'a>(closure: Node<'a>, code: Node<'a>) -> Vec<String> {
    let captures = |name: &Node| name.local().is_some_and(|binding| !binding.is_within(closure));
    let with_fields = |name: Node<'a>| {
        let fields = name.ancestors().take_while(|outer| outer.kind() == Kind::Field);
        [name].into_iter().chain(fields).map(Node::name).collect::<Vec<_>>().join(".")
    };
    let mut places: Vec<_> = code.descendants().filter(captures).map(with_fields).collect();
    places.sort();
    places.dedup();
    places
}

fn is_let(declare: Node) -> bool {
    ["let", "cfg"].contains(&declare.name())
}

/// Its assignments need not have its conditions, so its address cannot be taken at them.
fn is_conditional_without_value(declare: Node) -> bool {
    declare.name() == "cfg" && declare.initialiser().is_none()
}

/// What a statement about `binding` starts with, to be compiled only if the binding is.
fn conditions(binding: Node<'_>) -> &str {
    binding.parent().map_or("", |declare| &declare.entry().conditions)
}

fn announced(scope: Node<'_>) -> Vec<Node<'_>> {
    let mut bindings = scope.visible_bindings();
    bindings.retain(|binding| {
        binding.parent().is_some_and(|declare| !is_conditional_without_value(declare))
    });
    bindings
}

impl<'a> Marking<'a> {
    /// The statement that announces `scope`'s frame and the variables in it.
    pub(super) fn rust_frame(&self, scope: Node<'a>) -> String {
        let bindings = scope.visible_bindings();
        let is_async = scope.callable().is_some_and(|callable| {
            let header =
                self.file.text(callable.start()..callable.last_child().map_or(0, Node::start));
            header.split_whitespace().any(|word| word == "async")
        });
        let has_unnamed_storage =
            bindings.iter().filter_map(|binding| binding.parent()).any(|declare| {
                let value = declare.initialiser().filter(|_| is_let(declare));
                is_conditional_without_value(declare)
                    || value.is_some_and(|value| {
                        hides_temporary(value)
                            || (borrows_temporary(value) && declare.bindings().count() > 1)
                    })
            });
        let mut statements = format!("__advisor::frame({}); ", is_async || has_unnamed_storage);
        for binding in announced(scope) {
            statements += &format!("{}__advisor_{}.share(); ", conditions(binding), binding.id);
        }
        if let Some(closure) = scope.callable().filter(|callable| callable.kind() != Kind::Function)
        {
            statements += &format!("__advisor::share_all(&__advisor_{}); ", closure.id);
        }
        statements
    }

    pub(super) fn prepare_rust_frames(&mut self) {
        let scopes = self.scopes.clone();
        let sites_around = |node: Node<'a>| {
            let around = scopes.iter().copied().filter(|&scope| !is_task(scope));
            around.filter(move |&site| node.is_within(site) && site.callable() == node.callable())
        };
        let mut callables = Vec::new();
        let mut bindings: Vec<(Node, bool)> = Vec::new();
        for &scope in &scopes {
            if !callables.contains(&scope.callable()) {
                callables.push(scope.callable());
            }
            if is_task(scope) && sites_around(scope).next().is_none() {
                self.edits
                    .insert(scope.last_child().map_or(0, Node::start), self.rust_frame(scope));
            }
            for binding in announced(scope) {
                // Each pass over a declaration in a site makes a new variable for its tasks.
                let site = sites_around(scope).min_by_key(|site| site.span().len());
                let renews = is_task(scope) && site.is_none_or(|site| binding.is_within(site));
                match bindings.iter_mut().find(|(seen, _)| *seen == binding) {
                    Some((_, renewed)) => *renewed |= renews,
                    None => bindings.push((binding, renews)),
                }
            }
        }
        for (binding, renews) in bindings {
            let sites_below =
                |node| sites_around(node).filter(|&site| !binding.is_within(site)).count();
            self.take_address(binding, renews, sites_below);
        }
        for callable in callables.into_iter().flatten() {
            self.keep_own_frame(callable, &scopes);
        }
        for item in self.file.nodes().filter(|node| node.kind() == Kind::Binding(Storage::Static)) {
            // Or the optimiser drops a static that is only scratch space.
            self.edits.insert(item.start(), "#[used] ");
        }
    }

    fn take_address(
        &mut self,
        binding: Node<'a>,
        renews: bool,
        sites_below: impl Fn(Node<'a>) -> usize,
    ) {
        let (Some(declare), Some(callable)) = (binding.parent(), binding.callable()) else {
            return;
        };
        let (holder, name) = (format!("__advisor_{}", binding.id), binding.name());
        let only_if = conditions(binding);
        let renewal = if renews { format!("{only_if}{holder}.renew(); ") } else { String::new() };
        let is_let = is_let(declare);
        if is_let && declare.initialiser().is_none() {
            self.edits
                .insert(declare.end(), format!(" let mut {holder} = __advisor::Place::NONE; "));
            let assignments = callable.mentions(binding).filter_map(Node::assignment);
            for assignment in assignments
                .filter(|found| found.name().is_empty() && found.callable() == Some(callable))
            {
                let sites = sites_below(assignment) + usize::from(renews);
                let after = format!("; {holder} = {}.assigned({sites}); }}", place_of(name));
                self.edits.wrap(assignment.span(), "{ ", after);
            }
            return;
        }
        let place = if is_let
            && declare.initialiser().is_some_and(borrows_temporary)
            && declare.bindings().count() == 1
        {
            format!("{}.with_target({})", place_of(name), place_of(&format!("*{name}")))
        } else if binding.kind() == Kind::Binding(Storage::Local { mutable: true }) {
            place_of(name)
        } else {
            format!("__advisor::immutable_place!({name})")
        };
        let statements = format!(" {only_if}let {holder} = {place}; {renewal}");
        if is_let {
            self.edits.insert(declare.end(), statements);
        } else if let Some(owner) = declare.ancestors().find(|outer| outer.kind() != Kind::Binary) {
            let body = if owner.kind() == Kind::If { owner.child(1) } else { owner.last_child() };
            body.into_iter().for_each(|body| self.prepend(body, statements.clone()));
        }
    }

    fn prepend(&mut self, body: Node, statements: String) {
        if body.kind() == Kind::Block && body.starts_with("{") && !self.scopes.contains(&body) {
            self.edits.insert(body.start() + 1, statements);
        } else {
            self.edits.wrap_outermost(body.span(), format!("{{ {statements}"), " }");
        }
    }

    fn keep_own_frame(&mut self, callable: Node<'a>, scopes: &[Node<'a>]) {
        let Some(body) = callable.last_child() else { return };
        if callable.kind() == Kind::Function {
            for attribute in callable.children().filter(|child| child.kind() == Kind::Other) {
                self.edits.remove(attribute.span());
            }
            self.edits.insert(callable.start(), "#[inline(never)] ");
            return;
        }
        let inside = scopes.iter().filter(|scope| scope.callable() == Some(callable));
        let captured = inside.flat_map(|&scope| captured_places(callable, scope));
        let places: Vec<_> = captured.map(|place| place_of(&place)).collect();
        self.prepend(body, format!(" let __advisor_{} = [{}]; ", callable.id, places.join(", ")));
        // An attribute on a closure is stable only in an argument list.
        let is_argument = callable.parent().is_some_and(|call| {
            matches!(call.kind(), Kind::Call | Kind::MethodCall) && !callable.starts_with("(")
        });
        match (callable.name(), is_argument) {
            ("async", _) => {}
            (_, true) => self.edits.wrap(callable.span(), "#[inline(never)] ", ""),
            (_, false) => {
                let inner = usize::from(callable.starts_with("("));
                let span = callable.start() + inner..callable.end() - inner;
                self.edits.wrap(span, "__advisor::identity(#[inline(never)] ", ")");
            }
        }
    }

    /// What a closure in a chain owns lives among the chain's temporaries, yet outlives each task.
    pub(super) fn share_closure_state(&mut self, argument: Node<'a>) {
        if argument.local().is_some()
            && argument
                .parent()
                .is_some_and(|call| takes_function(call) && call.last_child() == Some(argument))
        {
            self.edits.wrap(argument.span(), "__advisor::shared(&mut { ", " })");
        } else if let (Kind::Closure { moves: true }, Some(body)) =
            (argument.kind(), argument.last_child())
        {
            let places = captured_places(argument, body).into_iter();
            let shares = places.map(|place| format!(" {}.share_with(1); ", place_of(&place)));
            self.prepend(body, shares.collect());
        }
    }
}
