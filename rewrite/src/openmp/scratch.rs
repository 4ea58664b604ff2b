//! Gives each thread its own temporaries and buffers.

use crate::layout::Layout;
use advisor_plan::Role;
use advisor_plan::fits_on_stack;
use advisor_results::advise::Obstacle;
use advisor_source::effects::{Root, Step};

use super::{Approach, Region, cannot_cure};
use crate::variables::Variable;
use advisor_source::tree::{Kind, Node, Shape};

fn is_release(mention: Node) -> bool {
    mention.parent().is_some_and(|call| ["free", "std::free", "delete"].contains(&call.name()))
}

impl<'t, 'a> Region<'t, 'a> {
    /// The call that gives a local pointer its only value, and the variables in which stay as they are.
    pub(super) fn allocation(&self, pointer: Node<'a>) -> Option<Node<'a>> {
        let declared = pointer.local()?.parent()?.initialiser();
        let assigned = self
            .task
            .node
            .function()
            .descendants()
            .filter(|node| node.names(pointer))
            .filter_map(Node::assignment)
            .filter(|assignment| !assignment.is_within(self.task.node))
            .map(|assignment| assignment.child(1));
        let is_null = |value: &Node| {
            value
                .descendants()
                .all(|part| matches!(part.kind(), Kind::Literal | Kind::Cast | Kind::Other))
        };
        let values: Vec<_> = declared
            .into_iter()
            .map(Some)
            .chain(assigned)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .filter(|value| !is_null(value))
            .collect();
        let [value] = values[..] else { return None };
        let site = self.task.node;
        let is_lent = site
            .mentions_outside(pointer)
            .any(|other| other.may_change() && other.assignment().is_none());
        let scope = value.ancestors().find(|outer| site.is_within(*outer))?;
        if is_lent || value.start() > site.start() || value.is_conditional_in(scope) {
            return None;
        }
        // What runs from the allocation to the loop, also in a later round of a loop around that.
        let end = site
            .enclosing_loops()
            .filter(|outer| !value.is_within(*outer))
            .last()
            .map_or(site.start(), Node::end);
        let is_stale = |part: Node<'a>| {
            let mut between =
                scope.descendants().filter(|other| (value.end()..end).contains(&other.start()));
            between.any(|other| match other.kind() {
                Kind::Call | Kind::MethodCall => {
                    !other.resolved().is_library
                        && !other.is_within(site)
                        && part.root().is_none_or(|root| {
                            other.children().any(|given| {
                                given.may_refer() && given.root().is_some_and(|it| it.names(root))
                            })
                        })
                }
                kind => kind == part.kind() && other.name() == part.name() && other.may_change(),
            })
        };
        let call = if value.kind() == Kind::Cast { value.last_child()? } else { value };
        let is_changed = |name: Node<'a>| {
            let is_hidden = self
                .task
                .node
                .visible_bindings()
                .into_iter()
                .find(|binding| binding.name() == name.name())
                != name.local();
            is_hidden
                || (name.local().is_none() && name.constant().is_none())
                || self.task.node.function().descendants().any(|other| {
                    other.names(name) && other.start() > value.start() && other.may_change()
                })
        };
        let allocates = call.kind() == Kind::Call
            && (call.name().ends_with("alloc")
                && !call.name().ends_with("realloc")
                && call.resolved().is_library
                || call.name() == "new");
        (allocates
            && !call.children().flat_map(Node::descendants).any(|part| match part.kind() {
                Kind::Name => is_changed(part),
                Kind::Field | Kind::Index | Kind::Deref
                    if !part.ancestors().any(|outer| outer.starts_with("sizeof")) =>
                {
                    is_stale(part)
                }
                kind => matches!(kind, Kind::Call | Kind::MethodCall | Kind::Assign),
            }))
        .then_some(value)
    }

    pub(super) fn privatise(
        &mut self,
        variable: &Variable<'t, 'a>,
        needs_first: bool,
        keeps_last: bool,
    ) -> Result<(), Obstacle> {
        let (task, object) = (self.task, variable.objects[0]);
        let mention = object.mention().ok_or_else(|| cannot_cure(variable))?;
        let is_named_elsewhere = object.is_named_elsewhere(&task.plan.analysis.code);
        let has_copies = !keeps_last && self.approach != Approach::Tasks;
        let unknown_size = || Obstacle::ScratchSize { variable: variable.name.clone() };
        match (object.path.root, object.path.block()) {
            (Root::Global(_), [])
                if is_named_elsewhere
                    && !keeps_last
                    && (!needs_first || mention.shape() == Shape::Array) =>
            {
                return self.make_thread_private(mention).ok_or_else(|| cannot_cure(variable));
            }
            (Root::Global(_), [Step::Pointee])
                if is_named_elsewhere && has_copies && mention.shape() == Shape::Pointer =>
            {
                return self.swap_global_buffer(variable).ok_or_else(unknown_size);
            }
            _ if is_named_elsewhere || variable.uses.is_empty() => {
                return Err(cannot_cure(variable));
            }
            (Root::Variable(_), [Step::Pointee])
                if mention.shape() == Shape::Pointer
                    && object.path.fields().next().is_none()
                    && self.allocation(mention).is_some() =>
            {
                return self.allocate_for_each_thread(variable, keeps_last);
            }
            (Root::Variable(_) | Root::Global(_), []) => {}
            _ if !has_copies => return Err(cannot_cure(variable)),
            _ => return self.copy_for_each_thread(variable).ok_or_else(unknown_size),
        }
        // The clause copies the whole variable, so its other parts must be scratch space too, or be only read.
        let is_beside = |other: &&advisor_plan::Object<'a>| {
            other.path.root == object.path.root && other.path.block().is_empty()
        };
        let is_whole = task
            .plan
            .objects
            .iter()
            .filter(is_beside)
            .all(|other| matches!(other.role, Role::Scratch { .. }));
        if !is_whole
            || !fits_on_stack(mention.type_name())
            || (keeps_last && self.approach == Approach::Tasks)
        {
            return Err(cannot_cure(variable));
        }
        let is_set_before = mention.local().is_none_or(|binding| {
            binding.parameter_index().is_some()
                || binding.parent().and_then(Node::initialiser).is_some()
        }) || task
            .node
            .mentions_outside(mention)
            .any(|other| other.start() < task.node.start());
        // A loop with no iterations must leave it as it was.
        if mention.shape() == Shape::Record || (is_set_before && (needs_first || keeps_last)) {
            self.clause("firstprivate(", mention.name());
        } else if !keeps_last {
            self.clause("private(", mention.name());
        }
        if keeps_last {
            self.clause("lastprivate(", mention.name());
        }
        Ok(())
    }

    /// The one way to give callees a copy of their own. Every declaration must say so.
    pub(super) fn make_thread_private(&mut self, mention: Node<'a>) -> Option<()> {
        (mention.shape() != Shape::Record && fits_on_stack(mention.type_name())).then_some(())?;
        let bindings = self.task.plan.analysis.index.definitions(&mention.resolved().symbol);
        let declarations: Vec<_> = bindings.filter_map(Node::parent).collect();
        for &declare in &declarations {
            let (file, line) = (declare.file, declare.file.line(declare.line()));
            line.split("//").next()?.split("/*").next()?.trim_end().ends_with(';').then_some(())?;
            let mut directive = crate::Splices::default();
            directive.insert(
                crate::layout::line_end(file, declare.end()),
                format!("\n{}#pragma omp threadprivate({})", declare.line_indent(), mention.name()),
            );
            self.splices_at(declare).merge(&directive);
        }
        declarations.first().map(drop)
    }

    fn allocate_for_each_thread(
        &mut self,
        variable: &Variable<'t, 'a>,
        keeps_last: bool,
    ) -> Result<(), Obstacle> {
        let (task, pointer) = (self.task, variable.mention());
        let unknown = || Obstacle::ScratchSize { variable: variable.name.clone() };
        let value = self
            .allocation(pointer)
            .filter(|_| self.approach != Approach::Tasks)
            .ok_or_else(unknown)?;
        // What is put there before the loop, or taken from there after it, would be lost.
        if keeps_last {
            return Err(cannot_cure(variable));
        }
        let (name, binding) = (pointer.name(), pointer.binding().ok_or_else(unknown)?);
        let declared = crate::layout::declaration(binding, name);
        let release = task
            .node
            .mentions_outside(pointer)
            .filter(|&other| is_release(other))
            .find_map(Node::parent);
        let usual = || {
            if value.starts_with("new") {
                format!("delete[] {name}")
            } else {
                format!("free({name})")
            }
        };
        let start = format!("{declared} = {};", value.text());
        if !self.thread_start.contains(&start) {
            self.thread_start.push(start);
            self.thread_end.push(release.map_or_else(usual, Node::text) + ";");
        }
        Ok(())
    }
}
