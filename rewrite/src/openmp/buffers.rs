//! Gives each thread its own scratch buffer where a clause cannot: behind a pointer or in a struct.

use advisor_plan::{Object, Role, Size, fits_on_stack};
use advisor_results::Language;
use advisor_source::effects::{Root, Step};
use advisor_source::tree::{Kind, Node, Shape};

use super::Region;
use crate::layout::{Layout, Splices, declaration, include};
use crate::variables::Variable;

impl<'t, 'a> Region<'t, 'a> {
    /// Points `own` to new memory of the size of that which `shared` leads to.
    fn allocate_like(&mut self, object: &Object<'a>, own: &str, shared: &str) -> Option<String> {
        let node = self.task.node;
        include(node, "stdlib.h", &mut self.splices);
        let bytes = match self.task.plan.size_of(object)? {
            Size::Elements(count) if count.contains(' ') => format!("({count}) * sizeof *{shared}"),
            Size::Elements(count) => format!("{count} * sizeof *{shared}"),
            Size::Allocated => {
                include(node, "malloc.h", &mut self.splices);
                format!("malloc_usable_size({shared})")
            }
        };
        let name = self.fresh(&format!(
            "{}_bytes",
            object.path.fields().last().unwrap_or(object.path.variable())
        ));
        self.before.push(format!("size_t {name} = {bytes};"));
        self.thread_end.push(format!("free({own});"));
        let is_c = node.file.language() == Language::C;
        let cast = if is_c { String::new() } else { format!("(decltype(+{shared}))") };
        let pointer = object.path.fields().last().unwrap_or(object.path.variable());
        Some(match self.task.plan.analysis.tests_for_null(pointer) {
            true => format!("{shared} ? {cast}malloc({name}) : NULL"),
            false => format!("{cast}malloc({name})"),
        })
    }

    /// A pointer that callees name. Each thread has its own, which leads to its own memory during the loop.
    pub(super) fn swap_global_buffer(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        let (object, mention) = (variable.objects[0], variable.objects[0].mention()?);
        let (name, before) = (mention.name(), self.fresh(&format!("{}_before", mention.name())));
        let memory = self.allocate_like(object, name, name)?;
        self.make_thread_private(mention)?;
        self.thread_start.extend([
            format!("{} = {name};", declaration(mention, &before)),
            format!("{name} = {memory};"),
        ]);
        self.thread_end.push(format!("{name} = {before};"));
        Some(())
    }

    /// The loop's text gets a copy of what it names: the buffer itself, or the struct that holds it.
    pub(super) fn copy_for_each_thread(&mut self, variable: &Variable<'t, 'a>) -> Option<()> {
        let (task, object) = (self.task, variable.objects[0]);
        variable.is_replaceable(task).then_some(())?;
        let (base, path) = (variable.base(), &object.path);
        let spelled = base.descendants().filter(|part| part.kind() == Kind::Field).count();
        let inner: Vec<_> = path.fields().skip(spelled).collect();
        let mut named =
            path.steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Field(_)));
        let last_field = named.next_back().map_or(0, |(at, _)| at + 1);
        let is_pointer = path.steps.get(last_field) == Some(&Step::Pointee);
        let has_one_way = path.block().len() <= last_field + 1
            && path.steps[..last_field]
                .iter()
                .filter_map(Step::span)
                .all(|span| span.first.is_zero());
        has_one_way.then_some(())?;
        let is_c = base.file.language() == Language::C;
        if inner.is_empty() {
            let own = self.fresh(&format!("{}_own", variable.stem()));
            let start = match base.shape() {
                _ if !base.is_spelled() => return None,
                Shape::Pointer if is_pointer => {
                    format!(
                        "{} = {};",
                        declaration(base, &own),
                        self.allocate_like(object, &own, &base.text())?
                    )
                }
                Shape::Record if !is_pointer && !is_c => format!("auto {own} = {};", base.text()),
                _ if is_pointer || !fits_on_stack(base.type_name()) => return None,
                _ => format!("{};", declaration(base, &own)),
            };
            self.thread_start.push(start);
            variable.uses.iter().for_each(|used| self.splices.replace(used.base.span(), &own));
            return Some(());
        }
        let own = self.copy_struct(variable, spelled)?;
        if is_pointer {
            let arrow = if base.shape() == Shape::Pointer { "->" } else { "." };
            let shared = if base.name() == "this" {
                inner.join(".")
            } else {
                format!("{}{arrow}{}", base.text(), inner.join("."))
            };
            let field = format!("{own}.{}", inner.join("."));
            let memory = self.allocate_like(object, &field, &shared)?;
            self.thread_start.push(format!("{field} = {memory};"));
        }
        Some(())
    }

    /// Gives the name of the copy, which several buffers may share.
    fn copy_struct(&mut self, variable: &Variable<'t, 'a>, spelled: usize) -> Option<String> {
        let (plan, base, path) = (self.task.plan, variable.base(), &variable.objects[0].path);
        let fields =
            path.steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Field(_)));
        let fields: Vec<_> = fields.map(|(at, _)| at).skip(spelled).collect();
        let whole = path.prefix(*fields.first()?);
        let is_flat = fields.windows(2).all(|pair| pair[1] == pair[0] + 1);
        let is_lent =
            |origin: Node<'a>| variable.uses.iter().any(|used| used.place.mention == origin);
        // What else the loop changes in the struct would stay in the copy.
        let is_alone = plan.objects.iter().all(|other| {
            matches!(other.role, Role::Scratch { keeps_last: false, .. })
                || other.path.block().len() > whole.block().len()
                || !other.accesses.iter().any(|access| access.path.origin.is_some_and(is_lent))
        });
        // A destructor would free what the copy shares with the original.
        let mut functions = plan.analysis.index.files().iter().flat_map(|file| file.nodes());
        let has_destructor = functions.any(|node| {
            node.kind() == Kind::Function
                && node
                    .name()
                    .strip_prefix('~')
                    .is_some_and(|class| base.type_name().contains(class))
                && node.last_child().is_some_and(|body| body.children().len() > 0)
        });
        let is_this = path.root == Root::This && spelled == 0;
        (is_flat && is_alone && !has_destructor && (is_this || base.is_spelled())).then_some(())?;
        let is_pointer = base.shape() == Shape::Pointer;
        if is_pointer && !is_this && plan.analysis.tests_for_null(base.name()) {
            return None;
        }
        let shared = match (is_this, is_pointer) {
            (true, _) => "*this".into(),
            (_, true) => format!("*{}", base.text()),
            _ => base.text(),
        };
        let start = format!(" = {shared};");
        let known =
            self.thread_start.iter().find_map(|line| line.strip_suffix(&start)?.rsplit(' ').next());
        let own = known.map(str::to_owned).unwrap_or_else(|| {
            let own = self.fresh(&format!("{}_own", variable.stem()));
            let declared = match base.file.language() {
                Language::C => {
                    declaration(base, &own).replacen(if is_pointer { "*" } else { "\0" }, "", 1)
                }
                _ => format!("auto {own}"),
            };
            self.thread_start.push(declared + &start);
            own
        });
        for used in &variable.uses {
            let mut renamed = Splices::default();
            let is_argument = used.base.parent().is_some_and(|call| call.kind() == Kind::Call);
            match () {
                () if is_this && !used.base.starts_with("this") => {
                    renamed.insert(used.base.start(), format!("{own}."))
                }
                () if is_pointer && is_argument => {
                    renamed.replace(used.base.span(), format!("&{own}"))
                }
                () if is_pointer => renamed.replace(used.base.span(), format!("(&{own})")),
                () => renamed.replace(used.base.span(), &own),
            }
            self.splices.merge(&renamed);
        }
        Some(own)
    }
}
