//! A name that a person recognises: the program's own, the variable's, or a line's.

use advisor_results::waits::Kind;
use advisor_runtime::waits::layout::Hook;
use advisor_stacks::Resolver;

use super::expression::{critical_name, iterated, object_in, receivers};
use super::group::Group;
use super::site::Site;
use crate::ledger::Seen;

const CRITICAL_PREFIX: &str = ".gomp_critical_user_";

/// The stack that made the object, if it has any of the program's code, or else the one that waited.
pub fn home<'a>(group: &Group, sites: &'a [Site]) -> &'a Site {
    let origin = group.subject.origin.map(|origin| &sites[origin]);
    origin.filter(|site| !site.own.is_empty()).unwrap_or(&sites[group.subject.stack])
}

pub fn name(group: &Group, sites: &[Site], resolver: &Resolver) -> String {
    let (home, waiter) = (home(group, sites), &sites[group.subject.stack]);
    let label = group.subject.label.as_deref();
    if let (Some(label), Seen::Timed(_)) = (label, group.subject.seen) {
        return label.to_owned();
    }
    if let Some(section) = critical_name(&waiter.statement).filter(|_| group.kind == Kind::Critical)
    {
        return section.to_owned();
    }
    let written = match group.kind {
        // In `shared.lock().unwrap().recv()` the channel is behind the lock.
        Kind::Channel => receivers(&waiter.statement).last().or(iterated(&waiter.statement)),
        Kind::Sleep | Kind::Io | Kind::Join | Kind::Pool | Kind::Yield | Kind::Critical => None,
        _ => object_in(&home.statement).or_else(|| object_in(&waiter.statement)),
    };
    if let Some((symbol, _)) = variable(group, resolver) {
        let used = group.stacks.keys().filter_map(|&stack| object_in(&sites[stack].statement));
        if let Some(name) = global_name(&symbol, written.into_iter().chain(used)) {
            return name;
        }
    }
    let what = match (written, label) {
        (Some(written), _) => written.to_owned(),
        (None, Some(file)) => format!("{} on {file}", waiter.called().unwrap_or("I/O")),
        (None, None) if !std::ptr::eq(home, waiter) => format!("{} made", nameless(group, waiter)),
        (None, None) => nameless(group, waiter).to_owned(),
    };
    home.place().map_or_else(|| what.clone(), |place| format!("{what} {place}"))
}

/// The global variable that holds the object, and the object's offset in it.
pub fn variable(group: &Group, resolver: &Resolver) -> Option<(String, u64)> {
    resolver.variable(group.address?.in_module?)
}

/// The variable, or the expression that picks a field or an element of it.
fn global_name<'a>(symbol: &str, mut written: impl Iterator<Item = &'a str>) -> Option<String> {
    if let Some(section) = symbol.strip_prefix(CRITICAL_PREFIX) {
        let section = section.trim_end_matches(".var");
        return (!section.is_empty()).then(|| section.to_owned());
    }
    // gcc calls a function's static `lock.0`, and clang `function.lock`.
    let is_name = |part: &&str| part.starts_with(|first: char| !first.is_ascii_digit());
    let bare = symbol.rsplit([':', '.']).find(is_name)?;
    let picks_part =
        |text: &&str| text.strip_prefix(bare).is_some_and(|rest| rest.starts_with(['.', '[']));
    Some(written.find(picks_part).unwrap_or(bare).to_owned())
}

fn nameless<'a>(group: &Group, waiter: &'a Site) -> &'a str {
    match (group.kind, group.subject.seen) {
        (_, Seen::Unknown) => "blocked for an unknown reason",
        (_, Seen::Sampled(..0)) => "page fault",
        (_, Seen::Timed(Hook::OmpRegionEnd)) => "end of region",
        (_, Seen::Timed(Hook::OmpTasks)) => "taskwait",
        (Kind::Pool, _) => "pool",
        (Kind::Critical, _) => "critical section",
        (Kind::Barrier, _) => "barrier",
        (Kind::Sleep, _) => "sleep",
        (Kind::Yield, _) => "yield",
        (Kind::Channel, _) => "channel",
        (Kind::Join, Seen::Timed(_)) => "join",
        (_, Seen::Sampled(_)) => waiter.called().unwrap_or("wait"),
        (Kind::Condvar, _) => "condition variable",
        (Kind::Semaphore, _) => "semaphore",
        (Kind::Mutex, _) => "mutex",
        (kind, _) if kind.is_lock() => "lock",
        _ => "wait",
    }
}
