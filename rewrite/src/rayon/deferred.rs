//! Changes that tasks only note down, to be made afterwards in the loop's order.
//!
//! This suits any store or call whose effect no task looks at, whatever its type and subscript.

use super::Pipeline;
use super::parts::{Part, PartShape};
use crate::layout::Layout;
use crate::variables::{Use, Variable};
use advisor_results::advise::Obstacle;
use advisor_source::tree::{Kind, Node};

/// A statement that changes the variable, and the values that go into it.
fn change<'a>(used: &Use<'a>) -> Option<(Node<'a>, Vec<Node<'a>>)> {
    let statement = used.place.whole.assignment().or(used.method()).filter(|statement| {
        statement.is_statement() && statement.child(0) == Some(used.place.whole)
    })?;
    let values = used
        .subscripts()
        .into_iter()
        .chain(statement.children().skip(1))
        .filter(|value| value.kind() != Kind::Literal && !value.is_callable());
    Some((statement, values.collect()))
}

impl<'t, 'a> Pipeline<'t, 'a> {
    pub(super) fn defer(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        // A task must not miss its own change, though it may ask for a size.
        let is_shape = |used: &&Use| {
            used.is_sizing()
                || used.method().is_some_and(|call| ["width", "height"].contains(&call.name()))
        };
        let changes: Vec<_> = variable
            .uses
            .iter()
            .filter(|used| !is_shape(used))
            .map(change)
            .collect::<Option<_>>()?;
        let names = |count: usize| {
            (0..count)
                .map(|at| {
                    if count == 1 {
                        "value".into()
                    } else {
                        char::from(b'a' + at as u8).to_string()
                    }
                })
                .collect::<Vec<String>>()
        };
        let template = |(statement, values): &(Node, Vec<Node>)| {
            let (mut text, mut copied) = (String::new(), statement.start());
            for (value, name) in values.iter().zip(names(values.len())) {
                text += &(statement.file.text(copied..value.start()) + &format!("\0{name}\0"));
                copied = value.end();
            }
            text + &statement.file.text(copied..statement.end())
        };
        let (first, count) = (template(changes.first()?), changes[0].1.len());
        let (statements, values): (Vec<_>, Vec<_>) = changes.iter().cloned().unzip();
        if !self.task.plan.can_defer(&statements, &values.concat())
            || statements.iter().any(|statement| {
                statement.children().any(Node::is_callable) || self.splices.covers(*statement)
            })
            || count == 0
            || count > 8
            || changes.iter().any(|change| template(change) != first)
        {
            return None;
        }
        let tuple = |items: Vec<String>| {
            if count == 1 { items.concat() } else { format!("({})", items.join(", ")) }
        };
        let name = self.fresh(&format!("{}_changes", variable.stem()));
        for (statement, values) in &changes {
            // Only the text between the values changes, since they may hold other replacements.
            let (open, close) = if count == 1 { ("", "") } else { ("(", ")") };
            self.splices
                .replace(statement.start()..values[0].start(), format!("{name}.push({open}"));
            values
                .windows(2)
                .for_each(|pair| self.splices.replace(pair[0].end()..pair[1].start(), ", "));
            self.splices.replace(values[count - 1].end()..statement.end(), format!("{close})"));
        }
        let own: Vec<_> = names(count).iter().map(|wish| self.fresh(wish)).collect();
        let replay = names(count)
            .iter()
            .zip(&own)
            .fold(first, |text, (wish, own)| text.replace(&format!("\0{wish}\0"), own));
        let merge = vec![
            format!("for {} in {} {{", tuple(own), Part::finished(&name)),
            format!("{}{replay};", self.task.node.indent_step()),
            "}".into(),
        ];
        self.parts.push(Part { name, start: "Vec::new()".into(), merge, shape: PartShape::Other });
        Some(())
    }

    /// Gathers what the loop's own `print!` and `println!` would write.
    pub(super) fn defer_printing(&mut self) -> Result<(), Obstacle> {
        let in_body =
            self.task.plan.in_order.iter().filter(|(at, _)| at.node.is_within(self.task.body));
        let Some((_, doubt)) = in_body.clone().next() else { return Ok(()) };
        let prints =
            |node: &Node| node.kind() == Kind::Macro && ["print", "println"].contains(&node.name());
        let calls: Vec<_> = self
            .task
            .body
            .descendants()
            .filter(|node| prints(node) && in_body.clone().any(|(at, _)| at.node == *node))
            .collect();
        let is_plain = |call: &Node| {
            call.child(0).is_none_or(|format| format.starts_with("\""))
                && call.callable() == self.task.body.callable()
        };
        if !calls.iter().all(is_plain) {
            return Err(Obstacle::Doubt(doubt.clone()));
        }
        let name = self.fresh("printed");
        for call in calls {
            let head = call.start()..call.start() + call.name().len();
            match (call.name(), call.child(0)) {
                (_, None) => self.splices.replace(call.span(), format!("{name}.push('\\n')")),
                (macro_name, Some(format)) => {
                    self.splices.replace(head, format!("{name} += &format"));
                    if macro_name == "println" {
                        self.splices.insert(format.end() - 1, "\\n");
                    }
                }
            }
        }
        let merge = vec![format!("print!(\"{{{}}}\");", Part::finished(&name))];
        self.parts.push(Part {
            name,
            start: "String::new()".into(),
            merge,
            shape: PartShape::Other,
        });
        Ok(())
    }
}
