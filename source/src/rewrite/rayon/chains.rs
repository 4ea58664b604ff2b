//! An iterator chain whose closures share nothing.

use advisor_results::advise::Obstacle;
use advisor_results::dependencies::{Cure, ProblemKind};

use super::items::{gathered, named_source, parallel, renamed_call};
use super::types::{combined, float_bits, is_idempotent, is_identity};
use super::{Pipeline, Rewrite};
use crate::Operator;
use crate::rust::chain::Chain;
use crate::tree::{Kind, Node};

/// Consumers that mean the same in rayon, ties included.
#[rustfmt::skip]
const SAME_CONSUMERS: &[&str] = &[
    "all", "any", "collect", "count", "for_each", "max", "max_by", "max_by_key", "min", "min_by", "min_by_key",
    "partition", "product", "sum", "try_for_each", "unzip",
];

impl<'a> Pipeline<'_, 'a> {
    pub(super) fn write_chain(mut self) -> Result<Rewrite, Obstacle> {
        let node = self.task.node;
        let chain = Chain::ending_at(node).ok_or(Obstacle::Form)?;
        let accumulators = node
            .as_loop()
            .map(|found| node.file.loop_code(&found).accumulators())
            .unwrap_or_default();
        let is_cured = |problem: &&advisor_results::dependencies::Problem| {
            problem.kind == ProblemKind::SequentialIterator
                || accumulators.iter().any(|state| state.variable == problem.variable)
                || (node.name() == "extend" && problem.cure == Cure::CollectAppends)
        };
        if let Some(problem) = self.task.problems.iter().find(|problem| !is_cured(problem)) {
            return Err(Obstacle::Remedy { variable: problem.site_variable.clone() });
        }
        let (source, guess) = (chain.source(), self.guess);
        let named = named_source(chain.items).filter(|_| !guess.gathers);
        let mut written = String::new();
        if let Some((_, value)) = named {
            written = parallel(value, &|_, text| text).ok_or(Obstacle::Form)?;
            self.splices.replace(value.span(), &written);
        }
        let finish = |link: Node<'a>, text: Option<String>| {
            let text = named.filter(|(mention, _)| *mention == link).map(|_| link.text()).or(text);
            if link != source {
                return text;
            }
            let text = if guess.gathers { gathered(link) } else { text? };
            Some(
                text + &guess
                    .min_len
                    .map(|length| format!(".with_min_len({length})"))
                    .unwrap_or_default(),
            )
        };
        let items = parallel(chain.items, &finish).ok_or(Obstacle::Form)?;
        let operators: Option<Vec<_>> = accumulators.iter().map(|state| state.operator).collect();
        let operators = operators.ok_or(Obstacle::Form)?;
        let code = consumed(node, &items, &operators).ok_or(Obstacle::Form)?;
        let adds = ["sum", "product"].contains(&node.name())
            || operators
                .iter()
                .any(|operator| matches!(operator, Operator::Sum | Operator::Product));
        if adds {
            let turbofish = node.file.text(chain.items.end()..node.end());
            let declared = node
                .parent()
                .filter(|outer| outer.kind() == Kind::Declare)
                .map(|declare| node.file.text(declare.start()..node.start()));
            self.reordered_bits = float_bits(&(turbofish + &declared.unwrap_or_default()), node);
        }
        self.splices.replace(node.span(), &code);
        Ok(self.finish(written + &code))
    }
}

fn consumed(call: Node, items: &str, operators: &[Operator]) -> Option<String> {
    let (name, first) = (call.name(), call.child(0)?);
    let opening = call.file.text(call.start()..first.start());
    Some(match name {
        "extend" => {
            let argument = call.child(1)?;
            let head =
                call.file.text(first.end()..argument.start()).replacen("extend", "par_extend", 1);
            format!("{}{head}{items}{}", first.text(), call.file.text(argument.end()..call.end()))
        }
        "reduce" => format!("{opening}{items}{}", renamed_call(call, "reduce_with")?),
        "fold" => {
            let (start, function) = (call.child(1)?, call.child(2)?);
            let starts: Vec<_> =
                if start.name() == "tuple" { start.children().collect() } else { vec![start] };
            // Every thread begins with the first value, so that must not count twice.
            let repeats_safely = |(&start, &operator): (&Node, &Operator)| {
                is_idempotent(operator) || is_identity(start, operator)
            };
            let has_modulus = function.descendants().any(|part| {
                part.name() == "%"
                    && part
                        .parent()
                        .is_some_and(|outer| outer.is_callable() || outer.kind() == Kind::Block)
            });
            if starts.len() != operators.len()
                || !starts.iter().zip(operators).all(repeats_safely)
                || has_modulus
            {
                return None;
            }
            let wraps = function.text().contains("wrapping_");
            let merge = match operators {
                &[only] if start.name() != "tuple" => combined(only, "a", "b", wraps),
                _ => {
                    let fields = operators.iter().enumerate().map(|(at, &operator)| {
                        combined(operator, &format!("a.{at}"), &format!("b.{at}"), wraps)
                    });
                    format!("({})", fields.collect::<Vec<_>>().join(", "))
                }
            };
            let (start, gap) =
                (start.text(), renamed_call(call, "\0")?.split('\0').next()?.to_owned());
            match function.kind() {
                Kind::Name => format!("{items}{gap}reduce(|| {start}, {})", function.text()),
                _ => format!(
                    "{items}{gap}fold(|| {start}, {}){gap}reduce(|| {start}, |a, b| {merge})",
                    function.text()
                ),
            }
        }
        _ if SAME_CONSUMERS.contains(&name) => {
            format!("{opening}{items}{}", renamed_call(call, name)?)
        }
        _ => return None,
    })
}
