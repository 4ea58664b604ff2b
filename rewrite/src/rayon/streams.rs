//! Gives each item a random stream of its own, which is the same on any number of threads.

use advisor_source::tree::{Kind, Node, Shape};

use super::Pipeline;
use super::types::number_type;
use crate::layout::Layout;
use crate::variables::Variable;

/// The steps and constants are SplitMix64's.
const SEED_STEPS: [&str; 4] = [
    "let z = streams.wrapping_add(item.wrapping_mul(0x9e37_79b9_7f4a_7c15));",
    "let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);",
    "let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);",
    "(z ^ (z >> 31)) | 1",
];

/// The argument of an expression that makes a generator from one number.
fn seed_of(start: Node<'_>) -> Option<Node<'_>> {
    let is_maker = start.kind() == Kind::Aggregate && start.name() == "struct"
        || start.kind() == Kind::Call
            && (start.name().starts_with(char::is_uppercase)
                || ["new", "seed", "seeded", "with_seed", "from_seed", "seed_from_u64"]
                    .contains(&start.name()));
    start
        .child(0)
        .filter(|seed| is_maker && start.children().len() == 1 && seed.kind() != Kind::Aggregate)
}

impl<'t, 'a> Pipeline<'t, 'a> {
    /// An expression that makes a generator of this one's type from `seed`.
    fn maker(&self, variable: &Variable<'t, 'a>, seed: &str) -> String {
        let index = self.task.plan.analysis.index;
        let hint = index.type_hint(variable.base());
        let class = hint
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .find(|word| word.starts_with(char::is_uppercase));
        let is_of_class = |node: &Node<'a>| {
            class.is_some_and(|class| node.text().starts_with(class) && class.len() > 1)
                && seed_of(*node).is_some()
        };
        let declared = variable
            .declaration()
            .and_then(Node::initialiser)
            .filter(|&start| seed_of(start).is_some());
        let nodes = index.files().iter().flat_map(|file| file.nodes());
        let made = nodes.filter(is_of_class).max_by_key(|node| !node.resolved().symbol.is_empty());
        match declared.or(made).and_then(|start| Some((start, seed_of(start)?))) {
            Some((start, old)) => {
                let (before, after) = (
                    start.file.text(start.start()..old.start()),
                    start.file.text(old.end()..start.end()),
                );
                let name = if start.kind() == Kind::Aggregate && !before.contains(':') {
                    format!("{}: ", old.text())
                } else {
                    String::new()
                };
                format!(
                    "{before}{name}{seed}{}{after}",
                    if start.name() == "seed_from_u64" { "" } else { " as _" }
                )
            }
            None => format!("<rand::rngs::StdRng as rand::SeedableRng>::seed_from_u64({seed})"),
        }
    }

    /// An expression that draws once from the shared generator, as a `u64`.
    fn draw(&self, variable: &Variable<'t, 'a>, borrowed: &str) -> String {
        let function = variable.objects[0]
            .writes()
            .find(|write| write.mode.writes())
            .map(|write| write.at.node.function());
        let own = function.filter(|&function| {
            function != self.task.node.function() && function.parameters().count() == 1
        });
        let Some(function) = own else {
            // The trait has had both names.
            let name = if self.guess.divides { "Rng" } else { "RngCore" };
            return format!("rand::{name}::next_u64({borrowed})");
        };
        let call = match function.resolved().has_receiver {
            true => format!("{}.{}()", variable.base().text(), function.name()),
            false => format!("{}({borrowed})", function.name()),
        };
        let signature = function.text().split('{').next().unwrap_or_default().to_owned();
        match signature.rsplit_once("->").and_then(|(_, returned)| number_type(returned)) {
            Some("u64") => call,
            Some("f64") => format!("{call}.to_bits()"),
            Some("f32") => format!("u64::from({call}.to_bits())"),
            _ => format!("{call} as u64"),
        }
    }

    pub(super) fn split_generator(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        (variable.is_replaceable(self.task) && variable.base().name() != "self").then_some(())?;
        let (base, step) = (variable.base(), self.task.node.indent_step());
        let is_reference = base.local().is_some_and(|binding| binding.shape() == Shape::Reference);
        let [streams, seed_for, item] =
            ["streams", "seed_for", "item"].map(|wish| self.fresh(wish));
        let (text, seed) = (base.text(), format!("{seed_for}({item} as u64)"));
        let is_number = variable.objects.iter().all(|object| object.is_variable())
            && variable.objects[0].writes().any(|write| write.at.node.assignment().is_some());
        let (source, start) = if is_number {
            let place = format!("{}{text}", if is_reference { "*" } else { "" });
            let has_modulus = variable.objects[0].writes().any(|write| {
                write.at.node.assignment().is_some_and(|statement| statement.text().contains('%'))
            });
            let most = variable.objects[0].state_count() - 1;
            let valid = |seed: String| {
                if has_modulus { format!("(1 + {seed} % {most})") } else { seed }
            };
            let type_name =
                number_type(&self.task.plan.analysis.index.type_hint(base)).unwrap_or("u64");
            self.after.push(format!("{place} = {} as _;", valid(format!("{seed_for}(u64::MAX)"))));
            (format!("{place} as u64"), format!("{} as {type_name}", valid(seed)))
        } else {
            let borrowed =
                if is_reference { format!("&mut *{text}") } else { format!("&mut {text}") };
            (self.draw(variable, &borrowed), self.maker(variable, &seed))
        };
        self.before.push(format!("let {streams} = {source};"));
        self.before.push(format!("let {seed_for} = |item: u64| {{"));
        self.before
            .extend(SEED_STEPS.map(|line| format!("{step}{}", line.replace("streams", &streams))));
        self.before.push("};".into());
        let own = if base.kind() == Kind::Name { text } else { self.fresh(variable.stem()) };
        variable
            .uses
            .iter()
            .filter(|used| used.base.kind() != Kind::Name)
            .for_each(|used| self.splices.replace(used.base.span(), &own));
        self.task_start.push(if is_reference {
            format!("let {own} = &mut ({start});")
        } else {
            format!("let mut {own} = {start};")
        });
        self.numbered.replace(item).is_none().then_some(())
    }
}
