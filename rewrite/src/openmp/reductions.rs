//! Gives each thread its own part of a result, and combines the parts.

use crate::layout::Layout;
use advisor_plan::Role;
use advisor_results::Language;
use advisor_results::advise::Obstacle;

use super::{Approach, Region, cannot_cure};
use crate::variables::Variable;
use advisor_plan::{MOST_STACK_ELEMENTS, Size, dimensions, fits_on_stack};
use advisor_source::Operator;
use advisor_source::tree::{Kind, Node, Shape};

/// The remainders of a thousand threads still add up within a `long`.
const MAX_MODULUS: u64 = 1 << 53;

fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Sum => "+",
        Operator::Product => "*",
        Operator::Min => "min",
        Operator::Max => "max",
        Operator::BitAnd => "&",
        Operator::BitOr => "|",
        Operator::BitXor => "^",
        Operator::And => "&&",
        Operator::Or => "||",
    }
}

fn is_number(node: Node) -> bool {
    matches!(node.shape(), Shape::Integer | Shape::Float)
}

/// The `if` under which a witness is set.
fn choice_of<'a>(witness: &Variable<'_, 'a>) -> Option<Node<'a>> {
    witness
        .updates
        .first()
        .filter(|_| witness.role == Some(Role::Witness) && witness.updates.len() == 1)?
        .statement
        .record_keeping()
}

impl<'t, 'a> Region<'t, 'a> {
    pub(super) fn note_reordering(&mut self, target: Node, operator: Operator) {
        if target.shape() != Shape::Integer && matches!(operator, Operator::Sum | Operator::Product)
        {
            let type_name = &target.entry().type_name;
            let bits = if type_name.contains("float") { 32 } else { 64 };
            self.reordered_bits = Some(self.reordered_bits.map_or(bits, |known| known.min(bits)));
        }
    }

    pub(super) fn combine(
        &mut self,
        variable: &Variable<'t, 'a>,
        all: &[Variable<'t, 'a>],
    ) -> Result<(), Obstacle> {
        let is_witnessed = variable
            .updates
            .iter()
            .any(|update| all.iter().any(|other| choice_of(other) == Some(update.statement)));
        let role = variable.role.as_ref().unwrap_or(&Role::Read);
        let written = match (role, self.approach) {
            (Role::Reduced(operator), approach)
                if !is_witnessed
                    && (approach == Approach::Tasks
                        || variable.updates.iter().any(advisor_source::Update::mixes_signs)) =>
            {
                self.make_atomic(variable, *operator)
            }
            (_, Approach::Tasks) => None,
            (Role::Reduced(_), Approach::Copies) if is_witnessed => self.keep_best(variable),
            (Role::Witness, Approach::Copies) => choice_of(variable).map(drop),
            (Role::Reduced(operator), _)
                if !is_witnessed && variable.scalar(self.task).is_some_and(is_number) =>
            {
                self.reduce_scalar(variable, *operator)
                    .or_else(|| self.make_atomic(variable, *operator))
            }
            (Role::Reduced(operator), Approach::Copies) if self.shares_arrays => {
                self.make_atomic(variable, *operator)
            }
            (Role::Reduced(operator), Approach::Copies) => self
                .reduce_array(variable, *operator)
                .or_else(|| self.add_up_parts(variable))
                .or_else(|| self.make_atomic(variable, *operator)),
            (Role::Flag, _) => self.reduce_flag(variable),
            (Role::Keyed(operator), Approach::Copies) => self.merge_maps(variable, *operator),
            _ => None,
        };
        match written {
            Some(()) => Ok(()),
            None if self.approach == Approach::Ordered => {
                self.in_order.extend(
                    variable
                        .objects
                        .iter()
                        .flat_map(|object| &object.accesses)
                        .map(|access| access.at.outermost()),
                );
                Ok(())
            }
            None => Err(cannot_cure(variable)),
        }
    }

    fn reduce_scalar(&mut self, variable: &Variable<'t, 'a>, operator: Operator) -> Option<()> {
        let target = variable.scalar(self.task)?;
        let modulus = variable.modulus();
        // The threads' remainders are added up before the last one is taken.
        let is_small = |modulus: Node| modulus.constant().is_some_and(|value| value < MAX_MODULUS);
        if modulus.is_some()
            && (!modulus.is_some_and(is_small)
                || operator != Operator::Sum
                || !target.entry().type_name.contains("long"))
        {
            return None;
        }
        let name = if target.kind() == Kind::Name {
            target.name().to_owned()
        } else {
            self.stand_in(variable, target)?
        };
        self.after.splice(..0, modulus.map(|modulus| format!("{name} %= {};", modulus.text())));
        let head = self.reduction(operator, target, variable);
        self.clause(&head, name);
        self.note_reordering(target, operator);
        Some(())
    }

    /// The start of the clause. OpenMP's own `min` and `max` begin from a finite number.
    fn reduction(&mut self, operator: Operator, target: Node, variable: &Variable) -> String {
        if target.shape() != Shape::Float || !matches!(operator, Operator::Min | Operator::Max) {
            return format!("reduction({}:", symbol(operator));
        }
        let (word, beats, sign) =
            if operator == Operator::Min { ("min", '<', "") } else { ("max", '>', "-") };
        let type_name = target.type_name();
        // `fmin` and `fmax` pass over a NaN on either side.
        let (word, combiner, start) = match variable
            .updates
            .iter()
            .all(|update| update.statement.text().contains(&format!("f{word}")))
        {
            true => (
                format!("f{word}"),
                format!("__builtin_f{word}l(omp_in, omp_out)"),
                "__builtin_nan(\"\")".to_owned(),
            ),
            false => (
                word.to_owned(),
                format!("omp_in {beats} omp_out ? omp_in : omp_out"),
                format!("{sign}__builtin_inf()"),
            ),
        };
        let wish = format!("{word}_{}", type_name.replace(' ', "_"));
        let known = self.before.iter().find_map(|line| {
            line.strip_prefix("#pragma omp declare reduction(")?
                .split(' ')
                .next()
                .filter(|name| name.starts_with(&wish))
        });
        let name = known.map(str::to_owned).unwrap_or_else(|| {
            let name = self.fresh(&wish);
            self.before.push(format!(
                "#pragma omp declare reduction({name} : {type_name} : omp_out = {combiner}) \\"
            ));
            self.before.push(format!("{}initializer(omp_priv = {start})", target.indent_step()));
            name
        });
        format!("reduction({name}:")
    }

    /// A clause takes only variables, so a local takes the place of a field or an element.
    fn stand_in(&mut self, variable: &Variable<'t, 'a>, target: Node<'a>) -> Option<String> {
        // Where a flag decides whether it is updated, it may not even be there.
        let mut facts = variable
            .objects
            .iter()
            .flat_map(|object| object.writes())
            .flat_map(|write| write.at.facts.iter());
        if facts.any(|fact| matches!(fact, advisor_source::effects::Fact::Condition(..)))
            || !variable.uses.iter().all(|used| used.target().is_spelled())
        {
            return None;
        }
        let name = self.fresh(&format!("{}_all", variable.stem()));
        self.before.push(format!("{} {name} = {};", target.entry().type_name, target.text()));
        self.after.push(format!("{} = {name};", target.text()));
        variable.uses.iter().for_each(|used| self.splices.replace(used.target().span(), &name));
        Some(name)
    }

    fn reduce_flag(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        let value = variable.flag_value()?;
        if self.is_boolean(variable, value) == Some(true)
            && self
                .reduce_scalar(
                    variable,
                    if value.name() == "0" { Operator::And } else { Operator::Or },
                )
                .is_some()
        {
            return Some(());
        }
        variable
            .updates
            .iter()
            .all(|update| update.statement.entry().discarded && update.target().is_spelled())
            .then_some(())?;
        for update in &variable.updates {
            self.splices_at(update.statement)
                .above(update.statement, &["#pragma omp atomic write".into()]);
        }
        Some(())
    }

    /// Whether a flag is only ever 0 or 1.
    fn is_boolean(&self, variable: &Variable<'t, 'a>, value: Node<'a>) -> Option<bool> {
        let target = variable.scalar(self.task)?;
        let is_truth =
            |value: Node| value.kind() == Kind::Literal && ["0", "1"].contains(&value.name());
        let assigned = self
            .task
            .node
            .mentions_outside(target)
            .filter_map(Node::assignment)
            .map(|assignment| assignment.child(1).filter(|_| assignment.name().is_empty()));
        let declared = variable.declaration().and_then(Node::initialiser).map(Some);
        let is_local = target.local().is_some_and(|binding| {
            binding.parameter_index().is_none() && binding.shape() != Shape::Reference
        });
        let is_lent = self
            .task
            .node
            .mentions_outside(target)
            .any(|mention| mention.assignment().is_none() && mention.may_change());
        Some(
            target.type_name().to_lowercase().contains("bool")
                || (is_local
                    && !is_lent
                    && is_truth(value)
                    && assigned.chain(declared).all(|value| value.is_some_and(is_truth))),
        )
    }

    fn reduce_array(&mut self, variable: &Variable<'t, 'a>, operator: Operator) -> Option<()> {
        (variable.is_replaceable(self.task) && variable.is_only_updated(self.task)).then_some(())?;
        let (base, mention) = (variable.base(), variable.mention());
        let type_name = &base.entry().type_name;
        let element = variable.updates.first().map(|update| update.own[0]);
        let is_plain = variable.uses.iter().all(|used| {
            used.steps().all(|step| step.kind() != Kind::Field) && used.base.is_spelled()
        });
        let depth = variable.uses.iter().map(|used| used.subscripts().len()).max()?;
        if !is_plain
            || element.is_some_and(|element| !is_number(element))
            || variable.modulus().is_some()
            || self.task.plan.analysis.tests_for_null(base.name())
            || !fits_on_stack(type_name)
            || variable.objects.iter().any(|object| {
                object.path.fields().count()
                    > base.descendants().filter(|part| part.kind() == Kind::Field).count()
            })
        {
            return None;
        }
        let declared = variable
            .declaration()
            .map(|declare| {
                declare.file.text(
                    mention.binding().map_or(0, Node::end)
                        ..declare.initialiser().map_or(declare.end(), Node::start),
                )
            })
            .unwrap_or_default();
        let is_parameter =
            base == mention && mention.local().and_then(Node::parameter_index).is_some();
        let lengths: Vec<_> =
            dimensions(mention.local().filter(|_| is_parameter).unwrap_or(base).type_name())
                .iter()
                .map(|size| size.parse::<u64>().ok())
                .collect();
        let sizes: Vec<String> = match dimensions(&declared) {
            // `long bins[16]` as a parameter takes an array of any length.
            _ if is_parameter
                && declared.starts_with('[')
                && !self.stays_below(variable, lengths.first()) =>
            {
                return None;
            }
            // The variable that gave its length may have changed since.
            _ if base.shape() == Shape::Array && lengths.contains(&None) && !is_parameter => {
                (depth == 1 && lengths.len() == 1 && base.local().is_some()).then_some(())?;
                vec![format!("sizeof {0} / sizeof *{0}", base.text())]
            }
            sizes if !sizes.is_empty() && !sizes.contains(&"") && declared.starts_with('[') => {
                sizes.into_iter().map(str::to_owned).collect()
            }
            _ if base.shape() == Shape::Array => {
                dimensions(type_name).into_iter().map(str::to_owned).collect()
            }
            _ if depth > 1 => return None,
            _ if type_name.contains("array<")
                && variable.uses.iter().all(|used| used.place.is_indexed) =>
            {
                vec![format!("{}.size()", base.text())]
            }
            _ if type_name.contains("vector<")
                && variable.uses.iter().all(|used| used.place.is_indexed) =>
            {
                return self.add_up_copies(variable, operator, &format!("{}.size()", base.text()));
            }
            _ => match self.allocated_length(base)? {
                length if length.constant().is_some_and(|count| count <= MOST_STACK_ELEMENTS) => {
                    vec![length.text()]
                }
                length => return self.add_up_copies(variable, operator, &length.text()),
            },
        };
        // Clang 14 lets threads share a section of a global array; the whole array it copies.
        let is_static = base == mention && mention.local().is_none();
        let is_whole = is_static && base.shape() == Shape::Array;
        let name = if is_whole || (base == mention && base.shape() != Shape::Record && !is_static) {
            base.text()
        } else {
            let name = self.fresh(&format!("{}_data", variable.stem()));
            let (element, data) = (
                element.filter(|_| depth == 1)?,
                if base.shape() == Shape::Record { ".data()" } else { "" },
            );
            self.before.push(format!(
                "{} *{name} = {}{data};",
                element.entry().type_name,
                base.text()
            ));
            variable
                .uses
                .iter()
                .filter(|used| !used.is_sizing())
                .for_each(|used| self.splices.replace(used.base.span(), &name));
            name
        };
        let sections: String =
            sizes.iter().filter(|_| !is_whole).map(|size| format!("[:{size}]")).collect();
        let head = self.reduction(operator, element?, variable);
        self.clause(&head, name + &sections);
        self.note_reordering(element.unwrap_or(base), operator);
        Some(())
    }

    fn stays_below(&self, variable: &Variable<'t, 'a>, length: Option<&Option<u64>>) -> bool {
        variable.objects.iter().all(|object| match self.task.plan.size_of(object) {
            Some(Size::Elements(end)) => end.parse().is_ok_and(|end| length >= Some(&Some(end))),
            _ => false,
        })
    }

    /// Keeps each thread's part on the heap: a clause puts it on the stack, which a larger input would overflow.
    fn add_up_copies(
        &mut self,
        variable: &Variable<'t, 'a>,
        operator: Operator,
        length: &str,
    ) -> Option<()> {
        let starts_at_zero = matches!(operator, Operator::Sum | Operator::BitOr | Operator::BitXor);
        let element = variable.updates.first().filter(|_| starts_at_zero)?.own[0];
        let (base, type_name) = (variable.base(), &element.entry().type_name);
        let (own, at) = (self.fresh(&format!("{}_part", variable.stem())), self.fresh("at"));
        let (declare, release) = if base.shape() == Shape::Record {
            (format!("std::vector<{type_name}> {own}({length});"), None)
        } else if base.file.language() == Language::C {
            (
                format!("{type_name} *{own} = calloc({length}, sizeof *{own});"),
                Some(format!("free({own});")),
            )
        } else {
            (
                format!("{type_name} *{own} = new {type_name}[{length}]();"),
                Some(format!("delete[] {own};")),
            )
        };
        let bound = if base.shape() == Shape::Record {
            length.to_owned()
        } else {
            format!("(size_t)({length})")
        };
        self.thread_start.push(declare);
        self.thread_end.extend([
            "#pragma omp critical".into(),
            format!("for (size_t {at} = 0; {at} < {bound}; {at}++)"),
            format!(
                "{}{}[{at}] {}= {own}[{at}];",
                self.task.node.indent_step(),
                base.text(),
                symbol(operator)
            ),
        ]);
        self.thread_end.extend(release);
        let elements = variable.uses.iter().filter(|used| !used.is_sizing());
        elements.for_each(|used| self.splices.replace(used.base.span(), &own));
        self.note_reordering(element, operator);
        Some(())
    }

    /// The `n` of `calloc(n, sizeof *p)` or `malloc(n * sizeof *p)`.
    fn allocated_length(&self, pointer: Node<'a>) -> Option<Node<'a>> {
        let value = self.allocation(pointer)?;
        let call = if value.kind() == Kind::Cast { value.last_child()? } else { value };
        let factors = match call.child(0)? {
            product if call.children().len() == 1 && product.name() == "*" => product,
            _ if call.name() == "new" => return call.child(0),
            _ => call,
        };
        let lengths: Vec<_> =
            factors.children().filter(|factor| !factor.starts_with("sizeof")).collect();
        (lengths.len() == 1
            && factors.children().len() == 2
            && !lengths[0].text().contains("sizeof"))
        .then(|| lengths[0])
    }

    /// A best value with what goes with it. Threads take the lock only for their own records, and
    /// ties go to the iteration that would have won them in order.
    fn keep_best(&mut self, best: &Variable<'t, 'a>) -> Option<()> {
        let ([update], counter) = (&best.updates[..], self.task.counter?) else { return None };
        let (choice, target) =
            (update.statement, best.scalar(self.task).filter(|&target| is_number(target))?);
        let test = choice
            .child(0)
            .filter(|test| ["<", "<=", ">", ">="].contains(&test.name()) && test.is_spelled())?;
        let value = test.children().find(|side| !side.is_same_as(target))?;
        let parts = self.task.node.loop_parts()?;
        let start = self
            .task
            .file()
            .node(parts.init?)
            .descendants()
            .find(|part| matches!(part.kind(), Kind::Declare | Kind::Assign))?
            .child(1)?;
        let rises =
            self.task.file().node(parts.step?).name() == "+" && counter.shape() == Shape::Integer;
        let has_effect =
            value.descendants().any(|part| matches!(part.kind(), Kind::Call | Kind::Assign));
        if !rises
            || has_effect
            || !choice.is_within(self.task.body)
            || self.task.plan.carries_exception
        {
            return None;
        }
        let (seen, at) = (
            self.fresh(&format!("{}_seen", best.stem())),
            self.fresh(&format!("{}_at", best.stem())),
        );
        let (beats, index) = (
            if best.role == Some(Role::Reduced(Operator::Max)) { ">" } else { "<" },
            counter.name(),
        );
        let wins_tie = if test.name().ends_with('=') { ">=" } else { "<" };
        let [value, best, type_name] =
            [value.text(), target.text(), target.entry().type_name.clone()];
        self.before.extend([
            format!("{type_name} {seen} = {best};"),
            format!("{} {at} = {};", counter.entry().type_name, start.text()),
        ]);
        self.clause("firstprivate(", &seen);
        let (indent, step, body) = (choice.own_indent(), choice.indent_step(), choice.child(1)?);
        let lines = [
            format!("if ({value} {beats}= {seen}) {{"),
            format!("{step}{seen} = {value};"),
            format!("{step}#pragma omp critical"),
        ];
        self.splices.above(choice, &lines);
        self.splices.insert(choice.start(), &step);
        self.splices.replace(
            test.span(),
            format!("{value} {beats} {best} || ({value} == {best} && {index} {wins_tie} {at})"),
        );
        self.splices.indent(choice.file, choice.span(), &step);
        let last = body.last_child()?;
        let separator =
            if last.starts_line() { format!("\n{}{step}", last.line_indent()) } else { " ".into() };
        self.splices.insert(last.full_span().end, format!("{separator}{at} = {index};"));
        self.splices.insert(choice.end(), format!("\n{indent}}}"));
        Some(())
    }

    fn merge_maps(
        &mut self,
        variable: &Variable<'t, 'a>,
        operator: Option<Operator>,
    ) -> Option<()> {
        variable.is_replaceable(self.task).then_some(())?;
        let (base, own) =
            (variable.base().text(), self.fresh(&format!("{}_part", variable.stem())));
        let is_flat = variable.uses.iter().all(|used| {
            used.steps().count() == usize::from(operator.is_some())
                && used.base.is_spelled()
                && !used.is_sizing()
        });
        let merge = match operator {
            // The order of a hash table's entries depends on that of the insertions.
            _ if !is_flat
                || variable.base().type_name().contains("unordered")
                    && self.task.plan.may_be_listed(variable.base()) =>
            {
                return None;
            }
            Some(Operator::Sum) => vec![
                format!("for (const auto &entry : {own})"),
                format!("{}{base}[entry.first] += entry.second;", self.task.node.indent_step()),
            ],
            Some(_) => return None,
            None => vec![format!("{base}.insert({own}.begin(), {own}.end());")],
        };
        self.thread_start.extend([format!("auto {own} = {base};"), format!("{own}.clear();")]);
        self.thread_end.extend(["#pragma omp critical".into()].into_iter().chain(merge));
        variable.uses.iter().for_each(|used| self.splices.replace(used.base.span(), &own));
        if let Some(operator) = operator {
            self.note_reordering(variable.updates[0].own[0], operator);
        }
        Some(())
    }
}
