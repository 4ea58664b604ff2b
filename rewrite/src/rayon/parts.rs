//! State that each run of tasks has for itself: its part of a result, or scratch space.

use super::Pipeline;
use super::types::{float_bits, is_float, is_idempotent, is_identity, merged, number_type};
use crate::layout::Layout;
use crate::variables::{Use, Variable};
use advisor_plan::Role;
use advisor_source::Operator;
use advisor_source::tree::{Kind, Node};

pub(super) struct Part<'a> {
    /// What the loop's body calls it.
    pub name: String,
    pub start: String,
    /// The statements that add a finished part, called [`Self::finished`], to the whole.
    pub merge: Vec<String>,
    pub shape: PartShape<'a>,
}

/// What allows a shorter form than a `fold`, if the loop has only this part.
pub(super) enum PartShape<'a> {
    Scratch {
        mentions: Vec<Node<'a>>,
    },
    Scalar {
        total: String,
        operator: Operator,
        type_name: Option<&'static str>,
        wraps: bool,
        only_update: Option<Node<'a>>,
    },
    /// One `push` to this list.
    Pushed {
        list: String,
        call: Node<'a>,
    },
    /// The loop's last statements, which are replaced by noting this value.
    Tail {
        span: std::ops::Range<usize>,
        value: String,
    },
    Other,
}

impl Part<'_> {
    pub fn finished(name: &str) -> String {
        format!("{name}_part")
    }
}

/// The declaration of a variable, or of the field that it ends in.
fn declaration_text(variable: &Variable<'_, '_>) -> String {
    if let Some(declare) = variable
        .mention()
        .local()
        .and_then(Node::parent)
        .filter(|_| variable.base() == variable.mention())
    {
        return declare.text();
    }
    let (file, field) = (variable.base().file, format!("{}: ", variable.base().name()));
    let lines = (1..=file.position(file.bytes.len()).line).map(|line| file.line(line));
    lines
        .filter(|line| line.trim_start().trim_start_matches("pub ").starts_with(&field))
        .find(|line| is_float(line).is_some())
        .unwrap_or_default()
}

impl<'t, 'a> Pipeline<'t, 'a> {
    /// The variable's first value, if writing that again in a closure gives the same.
    fn repeatable_start(&self, variable: &Variable<'t, 'a>) -> Option<Node<'a>> {
        let declare = variable
            .declaration()
            .filter(|declare| declare.name() == "let" && declare.bindings().count() == 1)?;
        let visible = self.task.node.visible_bindings();
        let is_steady = |part: Node<'a>| match (part.kind(), part.local()) {
            (Kind::Name, Some(binding)) => {
                visible.iter().find(|other| other.name() == binding.name()) == Some(&binding)
                    && self
                        .task
                        .node
                        .function()
                        .mentions(binding)
                        .all(|mention| !mention.may_change())
            }
            (Kind::Call, _) => ["new", "default", "zero", "with_capacity"].contains(&part.name()),
            (Kind::MethodCall, _) => {
                part.name() == "len"
                    && part.root().and_then(Node::local).is_some_and(|binding| {
                        binding.kind()
                            == Kind::Binding(advisor_source::tree::Storage::Local {
                                mutable: false,
                            })
                    })
            }
            _ => true,
        };
        declare.initialiser().filter(|value| value.descendants().all(is_steady))
    }

    /// `value` with the type that the variable's `let` gives it.
    fn typed(variable: &Variable, value: &str) -> String {
        let annotation = variable.declaration().zip(variable.mention().binding()).and_then(
            |(declare, binding)| {
                let between = declare.file.text(binding.end()..declare.initialiser()?.start());
                Some(between.trim().strip_prefix(':')?.trim_end_matches('=').trim().to_owned())
            },
        );
        match (annotation, value.strip_suffix("::new()")) {
            (Some(name), Some(_)) if !name.contains('&') => {
                format!("{}::new()", name.replacen('<', "::<", 1))
            }
            _ => value.to_owned(),
        }
    }

    /// The name of the part, after making the body use it for `expressions`.
    fn name_for(&mut self, variable: &Variable<'t, 'a>, expressions: Vec<Node<'a>>) -> String {
        if expressions[0].kind() != Kind::Name {
            let name = self.fresh(&if variable.base() == variable.mention() {
                format!("{}_own", variable.stem())
            } else {
                variable.stem().to_owned()
            });
            expressions
                .iter()
                .for_each(|expression| self.splices.replace(expression.span(), &name));
            return name;
        }
        // A reference that was passed on becomes a value to borrow.
        let is_argument = |mention: &&Node| {
            mention.parent().is_some_and(|call| {
                call.kind() == Kind::Call
                    || (call.kind() == Kind::MethodCall
                        && call.child(0) != Some(**mention)
                        && variable.updates.is_empty())
            })
        };
        let is_reference =
            variable.declaration().is_some_and(|declare| declare.text().contains(": &mut"));
        expressions
            .iter()
            .filter(|_| is_reference)
            .filter(is_argument)
            .for_each(|mention| self.splices.insert(mention.start(), "&mut "));
        variable.stem().to_owned()
    }

    pub(super) fn add_scratch(
        &mut self,
        variable: &Variable<'t, 'a>,
        needs_first: bool,
    ) -> Option<()> {
        let (task, mention) = (self.task, variable.mention());
        if !variable.is_replaceable(task) || mention.local().is_none() {
            return None;
        } else if variable.base() != mention || mention.name() == "self" {
            let (name, start) =
                (self.fresh(&format!("{}_own", variable.stem())), variable.base().text());
            let mentions: Vec<_> = variable.uses.iter().map(|used| used.base).collect();
            mentions.iter().for_each(|base| self.splices.replace(base.span(), &name));
            let (start, shape) = (format!("{start}.clone()"), PartShape::Scratch { mentions });
            self.parts.push(Part { name, start, merge: Vec::new(), shape });
            return Some(());
        }
        let declare = variable.declaration()?;
        let is_unused_outside =
            |binding: Node<'a>| task.node.mentions_outside(binding).next().is_none();
        let is_late = declare.initialiser().is_none() && task.plan.stages.is_none();
        let is_movable = declare.bindings().all(is_unused_outside)
            && declare.name() == "let"
            && (declare.bindings().count() == 1 || is_late)
            && self.guards.is_empty();
        if is_movable && self.task_start.contains(&declare.text()) {
            return Some(());
        }
        let start = self.repeatable_start(variable).filter(|_| is_movable);
        let is_small = variable.uses.iter().all(|used| {
            used.target() == used.base && used.method().is_none_or(|call| !call.is_statement())
        }) && !needs_first
            && start.is_some();
        if is_movable && (is_small || declare.initialiser().is_none()) {
            self.splices.remove(declare);
            self.task_start.push(declare.text());
            return Some(());
        }
        if start.is_some() {
            self.splices.remove(declare);
        }
        let start = start.map_or_else(
            || format!("{}.to_owned()", variable.name),
            |start| Self::typed(variable, &start.text()),
        );
        let mentions: Vec<_> = variable.uses.iter().map(|used| used.base).collect();
        self.parts.push(Part {
            name: variable.name.clone(),
            start,
            merge: Vec::new(),
            shape: PartShape::Scratch { mentions },
        });
        Some(())
    }

    pub(super) fn add_part(
        &mut self,
        variable: &Variable<'t, 'a>,
        all: &[Variable<'t, 'a>],
    ) -> Option<()> {
        // A part of an unsigned difference may drop below zero where the whole does not.
        let may_underflow = number_type(&declaration_text(variable))
            .is_some_and(|name| name.starts_with('u'))
            && variable.updates.iter().any(|update| update.statement.name() == "-");
        let role = variable
            .role
            .as_ref()
            .filter(|_| variable.is_replaceable(self.task) && !may_underflow)?;
        let is_in_text =
            variable.updates.iter().all(|update| update.statement.is_within(self.task.body));
        let part = match (
            role,
            variable.scalar(self.task).filter(|_| {
                is_in_text || variable.objects.iter().all(|object| object.is_variable())
            }),
        ) {
            (Role::Reduced(operator), Some(target)) => {
                self.scalar_part(variable, target, *operator, all)
            }
            (Role::Reduced(operator), None) if variable.is_only_updated(self.task) => {
                self.array_part(variable, *operator)?
            }
            (Role::Witness | Role::Flag, Some(target)) => {
                let name = self.name_for(variable, variable.uses.iter().map(Use::target).collect());
                let (total, finished) = (target.text(), Part::finished(&name));
                let merge = match role {
                    Role::Flag => vec![format!(
                        "if {finished} == {} {{ {total} = {finished}; }}",
                        variable.flag_value()?.text()
                    )],
                    _ => Vec::new(),
                };
                let is_copy =
                    is_float(&declaration_text(variable)).is_some() || *role != Role::Witness;
                Part {
                    name,
                    start: if is_copy {
                        total
                    } else {
                        format!("{}.clone()", super::items::receiver(target))
                    },
                    merge,
                    shape: PartShape::Other,
                }
            }
            (Role::Appended | Role::Keyed(_), _) if is_in_text => self.collection_part(variable)?,
            _ => return None,
        };
        self.parts.push(part);
        Some(())
    }

    fn note_reordering(&mut self, variable: &Variable, operator: Operator) {
        let bits = float_bits(&declaration_text(variable), self.task.node)
            .filter(|_| matches!(operator, Operator::Sum | Operator::Product));
        self.reordered_bits = self.reordered_bits.into_iter().chain(bits).min();
    }

    /// A number that `operator` ignores.
    fn neutral(variable: &Variable, operator: Operator) -> String {
        let declaration = declaration_text(variable);
        let adds_fraction = || {
            variable.updates.iter().any(|update| is_float(&update.statement.text()) == Some(true))
        };
        let point = if is_float(&declaration).unwrap_or_else(adds_fraction) { ".0" } else { "" };
        let suffix = number_type(&declaration).map(|name| format!("_{name}")).unwrap_or_default();
        format!("{}{point}{suffix}", u8::from(operator == Operator::Product))
    }

    fn scalar_part(
        &mut self,
        variable: &Variable<'t, 'a>,
        target: Node<'a>,
        operator: Operator,
        all: &[Variable<'t, 'a>],
    ) -> Part<'a> {
        let name = self.name_for(variable, variable.uses.iter().map(Use::target).collect());
        let (total, finished) = (target.text(), Part::finished(&name));
        let declared = self.repeatable_start(variable).filter(|&value| {
            target == variable.mention()
                && value.kind() != Kind::Literal
                && is_identity(value, operator)
        });
        let start = match declared {
            _ if is_idempotent(operator) => total.clone(),
            Some(value) => value.text(),
            None => Self::neutral(variable, operator),
        };
        self.note_reordering(variable, operator);
        let wraps =
            variable.updates.iter().any(|update| update.statement.text().contains("wrapping_"));
        let choice = variable.updates.first().map(|update| update.statement);
        let witnesses = all.iter().filter(|other| {
            other.role == Some(Role::Witness)
                && other.updates.iter().all(|update| update.statement.record_keeping() == choice)
        });
        let copies: Vec<_> = witnesses
            .map(|other| {
                format!("{} = {};", other.uses[0].target().text(), Part::finished(other.stem()))
            })
            .collect();
        let mut merge = merged(operator, &total, &finished, wraps);
        let mut shape = PartShape::Other;
        if let Some(test) = choice.and_then(|choice| choice.child(0)).filter(|_| !copies.is_empty())
        {
            let beats = if operator == Operator::Max { ">" } else { "<" };
            let or_ties = if test.descendants().any(|part| {
                ["<=", ">="].contains(&part.name())
                    && part.children().any(|side| side.is_same_as(target))
            }) {
                "="
            } else {
                ""
            };
            // A part that set no record has the start value, which must not win a tie.
            let was_set =
                (!or_ties.is_empty()).then(|| self.fresh(&format!("{}_set", variable.stem())));
            if let Some((flag, body)) =
                was_set.clone().zip(choice.and_then(|choice| choice.child(1)))
            {
                self.splices.insert(body.start() + 1, format!(" {flag} = true;"));
                self.parts.push(Part {
                    name: flag,
                    start: "false".into(),
                    merge: Vec::new(),
                    shape: PartShape::Other,
                });
            }
            let was_set = was_set.map(|flag| Part::finished(&flag) + " && ").unwrap_or_default();
            merge = format!(
                "if {was_set}{finished} {beats}{or_ties} {total} {{ {total} = {finished}; {} }}",
                copies.join(" ")
            );
        } else if let Some(modulus) = variable.modulus() {
            merge = format!(
                "{total} = ({}) % {};",
                super::types::combined(operator, &total, &finished, wraps),
                modulus.text()
            );
        } else {
            let only_update =
                choice.filter(|_| variable.uses.len() == 1 && target == variable.mention());
            let (declaration, file) = (declaration_text(variable), self.task.file());
            let is_double = is_float(&declaration) == Some(true)
                && variable
                    .declaration()
                    .and_then(Node::initialiser)
                    .is_some_and(|start| start.kind() == Kind::Literal)
                && !declaration.contains(':')
                && crate::layout::has_word(&file.text(0..file.bytes.len()), "f64")
                && !file.text(0..file.bytes.len()).contains("f32");
            let type_name = number_type(&declaration)
                .or(is_double.then_some("f64"))
                .filter(|_| declared.is_none());
            shape = PartShape::Scalar { total, operator, type_name, wraps, only_update };
        }
        Part { name, start, merge: vec![merge], shape }
    }

    fn array_part(&mut self, variable: &Variable<'t, 'a>, operator: Operator) -> Option<Part<'a>> {
        let base = variable.base().text();
        let path = |used: &Use<'a>| {
            used.steps()
                .filter(|step| matches!(step.kind(), Kind::Index | Kind::Field))
                .map(Node::name)
                .collect::<Vec<_>>()
        };
        let mut paths: Vec<_> =
            variable.uses.iter().map(path).filter(|path| !path.is_empty()).collect();
        paths.sort();
        paths.dedup();
        if paths.is_empty() {
            paths.push(vec![""]);
        }
        let start = match self
            .repeatable_start(variable)
            .filter(|&value| is_identity(value, operator) && value.kind() != Kind::Call)
        {
            _ if variable.modulus().is_some() => return None,
            _ if is_idempotent(operator) => format!("{base}.to_vec()"),
            Some(value)
                if number_type(&value.text()).is_some()
                    || value.children().len() > 0 && paths != [[""]] =>
            {
                value.text()
            }
            _ if paths == [[""]] => {
                format!("vec![{}; {base}.len()]", Self::neutral(variable, operator))
            }
            _ if paths == [["", ""]] => format!(
                "{base}.iter().map(|row| vec![{}; row.len()]).collect::<Vec<_>>()",
                Self::neutral(variable, operator)
            ),
            _ => return None,
        };
        let name = self.name_for(variable, variable.uses.iter().map(|used| used.base).collect());
        let wraps =
            variable.updates.iter().any(|update| update.statement.text().contains("wrapping_"));
        let step = self.task.node.indent_step();
        let merge = paths
            .iter()
            .flat_map(|path| {
                merge_along(
                    path,
                    &base,
                    &Part::finished(&name),
                    &|total, part| merged(operator, total, part, wraps),
                    &step,
                )
            })
            .collect();
        self.note_reordering(variable, operator);
        Some(Part { name, start, merge, shape: PartShape::Other })
    }

    fn collection_part(&mut self, variable: &Variable<'t, 'a>) -> Option<Part<'a>> {
        let (base, declaration) =
            (variable.base().text(), variable.declaration().map(Node::text).unwrap_or_default());
        let calls: Vec<_> = variable.uses.iter().filter_map(Use::method).collect();
        let is_text = declaration.split('=').any(|side| side.trim().starts_with("String::"))
            || declaration.contains(": String")
            || declaration.contains("&mut String")
            || calls.iter().any(|call| call.name() == "push_str");
        let is_list = |used: &Use| {
            used.target() == used.base
                && used.method().is_none_or(|call| {
                    ["push", "extend", "extend_from_slice", "append", "push_str", "push_back"]
                        .contains(&call.name())
                })
        };
        let kind =
            ["BTreeMap", "BTreeSet"].into_iter().find(|kind| declaration.contains(kind)).unwrap_or(
                if variable.role == Some(Role::Keyed(None)) { "HashSet" } else { "HashMap" },
            );
        let declared = self
            .repeatable_start(variable)
            .filter(|value| {
                value.kind() == Kind::Call
                    && value.children().len() == 0
                    && !declaration.contains("Heap")
            })
            .map(|value| Self::typed(variable, &value.text()));
        let name = self.name_for(variable, variable.uses.iter().map(|used| used.base).collect());
        let (finished, step) = (Part::finished(&name), self.task.node.indent_step());
        let (fresh, merge) = match variable.role.clone()? {
            Role::Keyed(Some(operator))
                if operator == Operator::Sum
                    && variable.uses.iter().all(|used| {
                        used.steps().all(|step| {
                            step.kind() != Kind::Field
                                && (step.name() != "or_insert"
                                    || step
                                        .child(1)
                                        .is_some_and(|start| is_identity(start, operator)))
                        })
                    }) =>
            {
                self.note_reordering(variable, operator);
                let entry =
                    merged(operator, &format!("*{base}.entry(key).or_default()"), "value", false);
                (
                    format!("std::collections::{kind}::new()"),
                    vec![
                        format!("for (key, value) in {finished} {{"),
                        format!("{step}{entry}"),
                        "}".into(),
                    ],
                )
            }
            Role::Keyed(None) => (
                format!("std::collections::{kind}::new()"),
                vec![format!("{base}.extend({finished});")],
            ),
            Role::Appended if is_text => {
                ("String::new()".into(), vec![format!("{base}.push_str(&{finished});")])
            }
            Role::Appended
                if variable.uses.iter().all(is_list)
                    && !variable
                        .updates
                        .iter()
                        .any(|update| update.statement.kind() != Kind::MethodCall) =>
            {
                ("Vec::new()".into(), vec![format!("{base}.extend({finished});")])
            }
            _ => return None,
        };
        let shape = match calls[..] {
            [call]
                if variable.uses.len() == 1
                    && call.name() == "push"
                    && !is_text
                    && variable.base() == variable.mention() =>
            {
                PartShape::Pushed { list: base, call }
            }
            _ => PartShape::Other,
        };
        Some(Part { name, start: declared.unwrap_or(fresh), merge, shape })
    }
}

/// Merges the numbers that `path` leads to, in which an empty name stands for every element.
fn merge_along(
    path: &[&str],
    total: &str,
    part: &str,
    merge: &dyn Fn(&str, &str) -> String,
    step: &str,
) -> Vec<String> {
    let (bare_total, bare_part) = (total.trim_start_matches('*'), part.trim_start_matches('*'));
    match path {
        [] => vec![merge(total, part)],
        ["", rest @ ..] => {
            let inner = merge_along(rest, "*total", "*part", merge, step)
                .into_iter()
                .map(|line| format!("{step}{line}"));
            [format!("for (total, part) in {bare_total}.iter_mut().zip({bare_part}.iter()) {{")]
                .into_iter()
                .chain(inner)
                .chain(["}".into()])
                .collect()
        }
        [field, rest @ ..] => merge_along(
            rest,
            &format!("{bare_total}.{field}"),
            &format!("{bare_part}.{field}"),
            merge,
            step,
        ),
    }
}
