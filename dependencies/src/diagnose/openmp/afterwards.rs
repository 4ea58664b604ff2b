//! What the code after a loop does with the loop's variables, going by the source.

use advisor_results::Warning;
use advisor_source::tree::{Kind, Node};

use crate::openmp::{Construct, Found};

/// Whether the variable that `mention` names is next read, and not overwritten or freed, after `site`.
pub fn is_read_after(mention: Node, site: Node) -> bool {
    let mut later = site.function().descendants().filter(|node| node.start() >= site.end());
    later.find(|node| node.names(mention)).is_some_and(|next| {
        let user = next.place().whole.parent();
        let is_overwritten = user.is_some_and(|assignment| {
            assignment.kind() == Kind::Assign
                && assignment.name().is_empty()
                && assignment.child(0) == Some(next.place().whole)
                && assignment.descendants().filter(|part| part.names(mention)).count() == 1
        });
        let is_freed = user.is_some_and(|call| call.name() == "free" || call.starts_with("delete"));
        !is_overwritten && !is_freed
    })
}

/// Whether the last iteration of `site` may leave alone what earlier ones write at `mention`.
pub fn may_be_skipped(mention: Node, site: Node) -> bool {
    let around = || mention.ancestors().take_while(|&outer| outer != site);
    let counters: Vec<_> = site
        .loop_init()
        .into_iter()
        .flat_map(Node::descendants)
        .filter(|node| node.assignment().is_some() || matches!(node.kind(), Kind::Binding(_)))
        .collect();
    let follows_counter = mention
        .place()
        .whole
        .descendants()
        .any(|part| counters.iter().any(|&counter| part.names(counter)));
    follows_counter || around().any(|outer| matches!(outer.kind(), Kind::If | Kind::Match))
}

/// A warning for each `private` variable that the loop sets and the code after it reads.
pub fn lost_values(found: &Found, site: Option<Node>) -> Vec<Warning> {
    let Some(site) = site.filter(|_| found.construct == Construct::Loop) else { return Vec::new() };
    let lost = |name: &String| {
        let mention = site.descendants().find(|node| {
            node.kind() == Kind::Name && node.name() == name && node.assignment().is_some()
        })?;
        let message = format!(
            "`{name}` is private, so the code after the loop does not see what the loop gave it; if it should, use `lastprivate({name})`"
        );
        is_read_after(mention, site).then(|| {
            Warning::new("private-value-lost", message)
                .at(found.file.display().to_string(), found.line)
        })
    };
    found.private.iter().filter_map(lost).collect()
}
