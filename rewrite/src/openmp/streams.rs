//! Gives each item a random stream of its own, which is the same on any number of threads.

use advisor_plan::{Advance, Object, Role, is_standard_generator};
use advisor_results::Language;
use advisor_source::effects::{Root, Step};
use advisor_source::tree::{Kind, Node, Shape};

use super::{Approach, Region};
use crate::layout::{Layout, Splices, declaration, file_top};
use crate::variables::Variable;

/// The steps and constants are SplitMix64's.
const SEEDS: &str = "#ifndef ITEM_SEED
#define ITEM_SEED
/* Gives neighbouring items unrelated seeds. */
static inline unsigned long long item_seed(unsigned long long base, unsigned long long item) {
    unsigned long long z = base + (item + 1) * 0x9e3779b97f4a7c15ULL;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return (z ^ (z >> 31)) | 1;
}
#endif
";
const STREAM: &str = "#ifndef ITEM_STREAM
#define ITEM_STREAM
/* The seed of the item that this thread works on, or 0. */
__attribute__((weak)) __thread unsigned long long item_stream;
#endif
";

/// The function that stands in for one of the C library's.
fn stand_in(name: &str) -> String {
    let (type_name, number) = match name {
        "drand48" => ("double", "(double)(item_stream >> 11) / 9007199254740992.0"),
        "rand" => ("int", "(int)(item_stream >> 33)"),
        _ => ("long", "(long)(item_stream >> 33)"),
    };
    let guard = format!("ITEM_{}", name.to_uppercase());
    format!(
        "#ifndef {guard}\n#define {guard}\nstatic inline {type_name} item_{name}(void) {{\n    \
         if (!item_stream) return {name}();\n    item_stream = item_seed(item_stream, 0);\n    \
         return {number};\n}}\n#endif\n"
    )
}

/// The statements that seed a generator, which is `holder` and then its steps from `skipped` on.
fn seeding(
    object: &Object,
    holder: &str,
    skipped: usize,
    seed: &mut impl FnMut() -> String,
) -> Option<Vec<(String, String)>> {
    let mut lines: Vec<(String, String)> = Vec::new();
    for write in object.writes() {
        let mut place = holder.to_owned();
        for step in write.path.steps.get(skipped..)? {
            place += &match step {
                Step::Field(name) => format!(".{name}"),
                Step::Element(span) => format!("[{}]", span.first.constant()?),
                _ => return None,
            };
        }
        let node = write.at.node;
        let is_narrow = node.resolved().size < 8
            || !node.type_name().contains("unsigned")
            || node.assignment().is_some_and(|statement| statement.text().contains('%'));
        if lines.iter().all(|(known, _)| *known != place) {
            let line = match node.type_name() {
                class if class.contains("_distribution") => format!("{place}.reset();"),
                _ if is_standard_generator(node) => format!("{place}.seed({});", seed()),
                _ if is_narrow => {
                    format!("{place} = 1 + {} % {};", seed(), object.state_count() - 1)
                }
                _ => format!("{place} = {};", seed()),
            };
            lines.push((place, line));
        }
    }
    Some(lines)
}

impl<'t, 'a> Region<'t, 'a> {
    fn define(&mut self, near: Node<'a>, texts: &[&str]) {
        let mut definitions = Splices::default();
        texts.iter().for_each(|text| definitions.insert(file_top(near), format!("\n{text}")));
        self.splices_at(near).merge(&definitions);
    }

    pub(super) fn split_generators(&mut self, variables: &[Variable<'t, 'a>]) -> Option<()> {
        let (task, plan) = (self.task, self.task.plan);
        let (Advance::Counted { count, .. }, false) =
            (plan.advance, self.approach == Approach::Tasks)
        else {
            return None;
        };
        let (base, index) = (self.fresh("streams"), count.stride.variable.name());
        let generators = variables.iter().filter(|variable| variable.role == Some(Role::Generator));
        let (named, hidden): (Vec<_>, Vec<_>) =
            generators.partition(|variable| variable.is_replaceable(task));
        self.define(task.node, &[SEEDS]);
        let mut sources = Vec::new();
        for same in named.chunk_by(|a, b| a.base().is_same_as(b.base())) {
            sources.extend(self.copy_generator(same, &base, index)?);
        }
        if !hidden.is_empty() {
            sources.push(self.stamp_generator(&hidden)?);
        }
        for &call in &plan.draws {
            let name = call.name().trim_start_matches("std::");
            call.text().trim_start_matches("std::").starts_with(name).then_some(())?;
            self.define(call, &[SEEDS, STREAM, &stand_in(name)]);
            let mut renamed = Splices::default();
            renamed.replace(call.span(), format!("item_{name}()"));
            self.splices_at(call).merge(&renamed);
            sources.push(if name == "drand48" { "lrand48()".into() } else { format!("{name}()") });
        }
        self.before.push(format!("unsigned long long {base} = {};", sources.first()?));
        if !hidden.is_empty() || !plan.draws.is_empty() {
            self.define(task.node, &[STREAM]);
            self.task_start.push(format!("item_stream = item_seed({base}, {index});"));
            let next =
                if hidden.is_empty() { "0".into() } else { format!("item_seed({base}, -1)") };
            self.after.push(format!("item_stream = {next};"));
        }
        Some(())
    }

    /// Each item draws from a copy. Gives an expression for a seed of all the streams, if this has one.
    fn copy_generator(
        &mut self,
        parts: &[&Variable<'t, 'a>],
        streams: &str,
        index: &str,
    ) -> Option<Option<String>> {
        let (base, path) = (parts[0].base(), &parts[0].objects[0].path);
        let is_pointer = base.shape() == Shape::Pointer;
        let fields = base.descendants().filter(|part| part.kind() == Kind::Field).count();
        let named =
            path.steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Field(_)));
        let mut skipped = named.take(fields).last().map_or(0, |(at, _)| at + 1);
        if path.steps.get(skipped) == Some(&Step::Pointee) {
            skipped += 2;
        }
        let whole = path.prefix(skipped.min(path.steps.len()));
        let is_alone = self.task.plan.objects.iter().all(|other| {
            other.role == Role::Generator
                || !whole.leads_to(&other.path)
                || other.path.block().len() > whole.block().len()
        });
        (is_alone && base.shape() != Shape::Array && base.is_spelled()).then_some(())?;
        let own = self.fresh(&format!("{}_own", parts[0].stem()));
        let shared = if is_pointer { format!("(*{})", base.text()) } else { base.text() };
        let declared = match base.file.language() {
            Language::C => {
                declaration(base, &own).replacen(if is_pointer { "*" } else { "\0" }, "", 1)
            }
            _ => format!("auto {own}"),
        };
        self.task_start.push(format!("{declared} = {shared};"));
        let mut source = None;
        for (holder, item) in [(&own, index), (&shared, "-1")] {
            let mut number = self.before.len() * 8;
            let mut seed = || {
                number += 1;
                format!("item_seed(item_seed({streams}, {item}), {number})")
            };
            for variable in parts {
                let (object, is_own) = (variable.objects[0], *holder == own);
                for (place, line) in seeding(object, holder, skipped, &mut seed)? {
                    match object.first_write().at.node {
                        _ if is_own => self.task_start.push(line),
                        node if node.type_name().contains("_distribution") => {}
                        node if is_standard_generator(node) => source = Some(format!("{place}()")),
                        _ => {
                            source.get_or_insert(place);
                            self.after.push(line);
                        }
                    }
                }
            }
        }
        let mut renamed = Splices::default();
        for used in parts.iter().flat_map(|variable| &variable.uses) {
            let mut one = Splices::default();
            one.replace(
                used.base.span(),
                if is_pointer { format!("(&{own})") } else { own.clone() },
            );
            renamed.merge(&one);
        }
        self.splices.merge(&renamed);
        Some(source)
    }

    /// A generator that a function keeps becomes the thread's own, and is seeded anew for each item.
    fn stamp_generator(&mut self, parts: &[&Variable<'t, 'a>]) -> Option<String> {
        let objects: Vec<_> = parts.iter().map(|variable| variable.objects[0]).collect();
        let mentions =
            objects.iter().flat_map(|object| &object.accesses).map(|access| access.path.origin);
        let mentions: Vec<_> = mentions.collect::<Option<_>>()?;
        let function = mentions[0].function();
        let is_alone = mentions.iter().all(|mention| mention.function() == function)
            && function.parameters().next().is_none()
            && !function.resolved().has_receiver;
        let first = function.last_child()?.children().find(|&statement| {
            is_alone && mentions.iter().any(|mention| mention.is_within(statement))
        })?;
        let (step, mut number) = (first.indent_step(), 0);
        let mut lines = vec![
            "static __thread unsigned long long stream_seen;".to_owned(),
            "if (stream_seen != item_stream) {".into(),
            format!("{step}stream_seen = item_stream;"),
        ];
        for object in objects {
            let (Root::Global(symbol), []) = (object.path.root, object.path.block()) else {
                return None;
            };
            let mut seed = || {
                number += 1;
                format!("item_seed(item_stream, {number})")
            };
            let seeded = seeding(object, object.path.variable(), 0, &mut seed)?;
            lines.extend(seeded.into_iter().map(|(_, line)| format!("{step}{line}")));
            let index = self.task.plan.analysis.index;
            let bindings = object.mention()?.binding().into_iter().chain(index.definitions(symbol));
            for declare in bindings.filter_map(Node::parent) {
                let (file, line) = (declare.file, declare.file.line(declare.line()));
                let at = file.line_span(declare.line()).start + declare.line_indent().len();
                let storage =
                    ["static ", "extern "].iter().find(|word| line.trim_start().starts_with(*word));
                let word =
                    if file.language() == Language::C { "__thread " } else { "thread_local " };
                let mut marked = Splices::default();
                marked.insert(at + storage.map_or(0, |word| word.len()), word);
                self.splices_at(declare).merge(&marked);
            }
        }
        lines.push("}".into());
        self.define(function, &[SEEDS, STREAM]);
        self.splices_at(first).above(first, &lines);
        let result = function.descendants().find(|node| node.kind() == Kind::Return)?.child(0)?;
        Some(match result.shape() {
            Shape::Float => format!("(long long)({}() * 1e15)", function.name()),
            _ => format!("{}()", function.name()),
        })
    }
}
