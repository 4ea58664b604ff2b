//! An iterator chain whose closures share nothing.

use advisor_results::advise::Obstacle;

use super::items::{gathered, named_source, parallel, renamed_call};
use super::types::{combined, float_bits, is_idempotent, is_identity};
use super::{Pipeline, Rewrite};
use advisor_source::Chain;
use advisor_source::Operator;
use advisor_source::tree::{Kind, Node};

/// Goes on serially from the results of a parallel iterator.
pub(super) const IN_ORDER: &str = ".collect::<Vec<_>>().into_iter()";

/// Consumers that mean the same in rayon, ties included.
#[rustfmt::skip]
const SAME_CONSUMERS: &[&str] = &[
    "all", "any", "collect", "count", "for_each", "max", "max_by", "max_by_key", "min", "min_by", "min_by_key",
    "partition", "product", "sum", "unzip",
];

impl<'t, 'a> Pipeline<'t, 'a> {
    pub(super) fn write_chain(mut self) -> Result<Rewrite, Obstacle> {
        let node = self.task.node;
        let chain = Chain::ending_at(node).ok_or(Obstacle::Form)?;
        let accumulators = self.task.plan.analysis.accumulators();
        if let Some((_, doubt)) = self.task.plan.in_order.first() {
            return Err(Obstacle::Doubt(doubt.clone()));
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
        self.finish(written + &code)
    }
}

/// Whether the items may be `Result`s that the consumer turns into one.
fn may_fail(call: Node) -> bool {
    let written =
        call.child(0).map(|items| call.file.text(items.end()..call.end())).unwrap_or_default();
    let context = match call.parent() {
        _ if written.contains("::<") => written,
        Some(outer) if outer.kind() == Kind::Declare => call.file.text(outer.start()..call.start()),
        _ => call.function().text().split('{').next().unwrap_or_default().to_owned(),
    };
    context.contains("Result")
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
        // Rayon would give any one of several errors.
        "try_for_each" => format!(
            "{opening}{items}{}{IN_ORDER}.try_for_each(|result| result)",
            renamed_call(call, "map")?
        ),
        "collect" | "sum" | "product" if may_fail(call) => {
            format!("{opening}{items}{IN_ORDER}{}", renamed_call(call, name)?)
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
