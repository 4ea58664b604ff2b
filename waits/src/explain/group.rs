//! Gathers the ledger's rows into objects.

use std::collections::BTreeMap;

use advisor_results::waits::Kind;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::kinds::{Verdict, judge};
use super::site::Site;
use crate::ledger::{Address, Amount, Figures, Ledger, RowId, Seen, StackId, Subject};

/// With more objects of one name than this, all but the prominent ones are counted together.
const MOST_NAMESAKES: usize = 8;
const PROMINENT_SHARE: f64 = 0.2;

pub struct Group<'a> {
    pub kind: Kind,
    /// That of the row with the most time.
    pub subject: &'a Subject,
    pub address: Option<Address>,
    pub name: String,
    pub is_many: bool,
    pub figures: Figures,
    pub sampled_s: f64,
    pub stacks: BTreeMap<StackId, Amount>,
    pub rows: Vec<RowId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity<'a> {
    /// An address may be used again, by an object that is made elsewhere.
    Object(Address, Option<StackId>, Option<&'a str>),
    Place(Line<'a>, Option<&'a str>),
}

/// The function, file and line that waited.
type Line<'a> = Option<(&'a str, Option<&'a str>, Option<u32>)>;

fn line_of(site: &Site) -> Line<'_> {
    // A generic function's copies have different names.
    let call = site.own.first()?;
    Some((if call.line.is_some() { "" } else { &call.function }, call.file.as_deref(), call.line))
}

/// Longest first. They have no names yet.
pub fn by_identity<'a>(ledger: &'a Ledger, sites: &'a [Site]) -> Vec<Group<'a>> {
    let mut rows: Vec<_> = ledger.rows.iter().enumerate().collect();
    rows.retain(|(_, (_, figures))| figures.amount.wait_s > 0.0);
    rows.sort_by(|a, b| b.1.1.amount.wait_s.total_cmp(&a.1.1.amount.wait_s));
    let mut verdicts: FxHashMap<_, Verdict> = FxHashMap::default();
    for (_, (subject, _)) in &rows {
        let judge = || judge(subject.seen, &sites[subject.stack]);
        verdicts.entry((subject.seen, subject.stack)).or_insert_with(judge);
    }
    let verdict = |subject: &Subject| &verdicts[&(subject.seen, subject.stack)];
    // Steps within a wait go to the object that their line waited for most.
    rows.sort_by_key(|(_, (subject, _))| verdict(subject).is_incidental);

    let mut groups: IndexMap<(Kind, Identity), Group> = IndexMap::new();
    let mut longest_at = FxHashMap::default();
    for (row, (subject, figures)) in rows {
        let &Verdict { kind, has_own_address, is_incidental } = verdict(subject);
        let (line, label) = (line_of(&sites[subject.stack]), subject.label.as_deref());
        let address = subject.address.filter(|_| has_own_address);
        let identity = match address {
            Some(Address::MANY) | None => Identity::Place(line, label),
            Some(address) => Identity::Object(address, subject.origin, label),
        };
        let usual = longest_at.entry((kind, line)).or_insert_with(|| identity.clone());
        let identity = if is_incidental { usual.clone() } else { identity };
        let mut part = Group {
            kind,
            subject,
            address,
            name: String::new(),
            is_many: address == Some(Address::MANY),
            figures: figures.clone(),
            sampled_s: if matches!(subject.seen, Seen::Timed(_)) {
                0.0
            } else {
                figures.amount.wait_s
            },
            stacks: [(subject.stack, figures.amount)].into(),
            rows: vec![row],
        };
        match groups.get_mut(&(kind, identity.clone())) {
            Some(group) => {
                if is_incidental {
                    part.figures.amount.waits = 0;
                    part.stacks.values_mut().for_each(|amount| amount.waits = 0);
                }
                group.absorb(part);
            }
            None => _ = groups.insert((kind, identity), part),
        }
    }
    longest_first(groups.into_values().collect())
}

pub fn merge_namesakes(groups: Vec<Group>) -> Vec<Group> {
    let mut by_name: IndexMap<_, Vec<Group>> = IndexMap::new();
    for group in groups {
        by_name.entry((group.kind, group.name.clone())).or_default().push(group);
    }
    let mut merged = Vec::new();
    for mut namesakes in by_name.into_values() {
        if namesakes.len() > MOST_NAMESAKES || namesakes.iter().any(|group| group.is_many) {
            let least_s = PROMINENT_SHARE * namesakes.iter().map(Group::wait_s).sum::<f64>();
            let minor = namesakes.extract_if(.., |group| group.is_many || group.wait_s() < least_s);
            merged.extend(minor.reduce(|mut many, other| {
                many.absorb(other);
                Group { is_many: true, ..many }
            }));
        }
        merged.append(&mut namesakes);
    }
    longest_first(merged)
}

fn longest_first(mut groups: Vec<Group>) -> Vec<Group> {
    groups.sort_by(|a, b| b.wait_s().total_cmp(&a.wait_s()));
    groups
}

impl Group<'_> {
    pub fn wait_s(&self) -> f64 {
        self.figures.amount.wait_s
    }

    fn absorb(&mut self, other: Self) {
        self.figures += &other.figures;
        self.sampled_s += other.sampled_s;
        self.rows.extend(other.rows);
        for (stack, amount) in other.stacks {
            *self.stacks.entry(stack).or_default() += amount;
        }
    }
}
