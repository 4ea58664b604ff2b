//! The mentions in a loop's text of the objects that its plan has roles for.

use advisor_plan::{Object, Role};
use advisor_source::effects::{Mode, Step};
use advisor_source::tree::{Kind, Node};
use advisor_source::{Place, Update};

use crate::task::Task;

/// Methods that tell nothing about an array's elements.
const SIZE_METHODS: &[&str] = &["len", "size", "is_empty", "empty"];

pub(super) struct Variable<'t, 'a> {
    pub name: String,
    pub uses: Vec<Use<'a>>,
    pub objects: Vec<&'t Object<'a>>,
    pub updates: Vec<Update<'a>>,
    /// Absent if its objects differ in that.
    pub role: Option<Role>,
}

#[derive(Clone)]
pub(super) struct Use<'a> {
    /// The mention with the fields that follow it directly: `self.grid` in `self.grid[i].x`.
    pub base: Node<'a>,
    pub place: Place<'a>,
}

impl<'a> Use<'a> {
    fn of(mention: Node<'a>) -> Self {
        let fields = mention.ancestors().take_while(|outer| outer.kind() == Kind::Field);
        Self { base: fields.last().unwrap_or(mention), place: mention.place() }
    }

    /// The expressions from the base out to the whole place.
    pub fn steps(&self) -> impl Iterator<Item = Node<'a>> {
        self.base.ancestors().take_while(|outer| outer.is_within(self.place.whole))
    }

    /// The place without the `&` before it.
    pub fn target(&self) -> Node<'a> {
        self.steps()
            .filter(|step| !matches!(step.kind(), Kind::AddressOf { .. }))
            .last()
            .unwrap_or(self.base)
    }

    pub fn subscripts(&self) -> Vec<Node<'a>> {
        let picks = self
            .steps()
            .filter(|step| matches!(step.kind(), Kind::Index | Kind::Binary | Kind::MethodCall));
        picks.flat_map(|step| step.children().filter(|&part| !self.base.is_within(part))).collect()
    }

    /// The call of a method on it.
    pub fn method(&self) -> Option<Node<'a>> {
        let whole = self.place.whole;
        whole
            .parent()
            .filter(|call| call.kind() == Kind::MethodCall && call.child(0) == Some(whole))
    }

    pub fn is_sizing(&self) -> bool {
        self.method().is_some_and(|call| SIZE_METHODS.contains(&call.name()))
            && self.place.whole == self.base
    }
}

impl<'t, 'a> Variable<'t, 'a> {
    fn new(name: String, uses: Vec<Use<'a>>, objects: Vec<&'t Object<'a>>) -> Self {
        let updates = objects.iter().flat_map(|object| object.updates()).cloned().collect();
        let mut roles = objects
            .iter()
            .map(|object| &object.role)
            .filter(|role| !matches!(role, Role::Read | Role::Synchronised));
        let first = roles.next().unwrap_or(&Role::Read);
        let divides = |role: &Role| matches!(role, Role::Own | Role::Shifted);
        let role = roles
            .all(|role| role == first || (divides(role) && divides(first)))
            .then(|| first.clone());
        Self { name, uses, objects, updates, role }
    }

    /// An object, as far as the loop's text names it. Reads that never meet its updates are left out.
    pub fn of(object: &'t Object<'a>, task: &Task<'t, 'a>) -> Self {
        let is_apart = |mode: Mode, update: &Option<Update>| {
            matches!(object.role, Role::Reduced(_)) && mode == Mode::Read && update.is_none()
        };
        let accesses =
            object.accesses.iter().filter(|access| !is_apart(access.mode, &access.update));
        let origins: Vec<_> = accesses.filter_map(|access| access.path.origin).collect();
        let mentions = task.body.descendants().filter(|node| origins.contains(node));
        Self::new(object.text(), mentions.map(Use::of).collect(), vec![object])
    }

    /// Each variable or field that the loop's text names, in the order of their first uses.
    pub fn all(task: &Task<'t, 'a>) -> Vec<Self> {
        let mut groups: Vec<Vec<Use>> = Vec::new();
        let mentions = task.body.descendants().filter(|&node| {
            node.kind() == Kind::Name && !task.owns(node) && !task.is_excluded(node)
        });
        for used in mentions.map(Use::of) {
            match groups.iter_mut().find(|group| group[0].base.is_same_as(used.base)) {
                Some(group) => group.push(used),
                None => groups.push(vec![used]),
            }
        }
        let variable = |uses: Vec<Use<'a>>| {
            let is_reached = |object: &&Object<'a>| {
                object.accesses.iter().any(|access| {
                    uses.iter().any(|used| access.path.origin == Some(used.place.mention))
                })
            };
            let objects = task.plan.objects.iter().filter(is_reached).collect();
            Self::new(uses[0].place.mention.variable_name(), uses, objects)
        };
        groups.into_iter().map(variable).collect()
    }

    pub fn base(&self) -> Node<'a> {
        self.uses[0].base
    }

    pub fn mention(&self) -> Node<'a> {
        self.uses[0].place.mention
    }

    /// The last name in its base, to make other names from.
    pub fn stem(&self) -> &'a str {
        let name = self.base().name();
        if name.starts_with(char::is_numeric) { self.mention().name() } else { name }
    }

    /// Whether the loop reaches it by one expression in its own text and in no other way, so that a copy can take its place.
    pub fn is_replaceable(&self, task: &Task<'t, 'a>) -> bool {
        let is_ours = |origin: Node<'a>| {
            origin.is_within(task.body) && Use::of(origin).base.is_same_as(self.base())
        };
        !self.uses.is_empty()
            && self
                .objects
                .iter()
                .flat_map(|object| &object.accesses)
                .all(|access| access.path.origin.is_some_and(is_ours))
    }

    /// The one expression for it, if all uses are of the same location in every iteration.
    pub fn scalar(&self, task: &Task<'t, 'a>) -> Option<Node<'a>> {
        let (target, atoms) = (self.uses.first()?.target(), &task.plan.analysis.effects.atoms);
        let is_fixed = |step: &Step| {
            step.span().is_some_and(|span| span.is_single() && atoms.is_fixed(&span.first))
                || matches!(step, Step::Field(_) | Step::Pointee)
        };
        let is_one = self
            .objects
            .iter()
            .flat_map(|object| object.writes())
            .all(|write| write.path.steps.iter().all(is_fixed));
        let is_visible =
            target.descendants().all(|part| part.kind() != Kind::Name || !task.owns(part));
        (is_one
            && is_visible
            && self.is_replaceable(task)
            && self.uses.iter().all(|used| used.target().is_same_as(target)))
        .then_some(target)
    }

    pub fn declaration(&self) -> Option<Node<'a>> {
        self.mention().binding().filter(|_| self.base() == self.mention())?.parent()
    }

    /// Whether nothing reads a part of it that is not updated, which an empty copy would not have.
    pub fn is_only_updated(&self, task: &Task<'t, 'a>) -> bool {
        let is_ours = |origin: Node<'a>| {
            origin.is_within(task.body) && Use::of(origin).base.is_same_as(self.base())
        };
        let is_within = |path: &advisor_source::effects::Path<'a>| {
            self.objects.iter().any(|object| path.block().len() >= object.path.block().len())
        };
        let accesses =
            task.plan.analysis.effects.accesses.iter().filter(|access| {
                access.path.origin.is_some_and(is_ours) && is_within(&access.path)
            });
        accesses.into_iter().all(|access| {
            access.update.is_some()
                || access.path.last_field() == Some(advisor_source::effects::SIZE)
        })
    }

    /// The modulus of updates such as `sum = (sum + x) % M`.
    pub fn modulus(&self) -> Option<Node<'a>> {
        self.updates.iter().find_map(Update::modulus)
    }

    /// The literal that a flag is set to.
    pub fn flag_value(&self) -> Option<Node<'a>> {
        self.updates.first()?.statement.child(1)
    }
}
