//! How much of a loop must be traced before its verdict can stand.

use advisor_dependencies::LEAST_TASKS;
use advisor_plan::{Plan, Role};
use advisor_results::advise::{AssumptionKind, Doubt, DoubtCause, Obstacle};
use advisor_results::dependencies::{Remedy, Site};

use crate::Study;

/// A loop that takes longer than this is traced whole only if no patch can be had otherwise.
const BRIEF_LOOP_S: f64 = 0.8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Depth {
    /// Short windows of all the loops at once.
    Glance,
    /// Long windows of one loop.
    Sample,
    Whole,
}

/// What a trace that left something out does for a plan.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    /// The source shows the rest.
    Enough,
    /// Longer windows may reach code that a guard would then not have to rule out.
    Guarded,
    /// There is an answer, which more of a trace might change.
    Some,
    /// Only a whole trace could lead to a patch.
    TooLittle,
}

/// Whether a longer trace could remove it.
pub(crate) fn may_yield(obstacle: &Obstacle) -> bool {
    matches!(
        obstacle,
        Obstacle::Doubt(Doubt { cause: DoubtCause::NeverRan | DoubtCause::DataSubscript, .. })
    )
}

/// Whether nothing but the end of the trace, or its gaps, stands in the way of a promise.
pub(crate) fn is_only_partial(site: &Site) -> bool {
    site.unobserved.iter().all(|warning| warning.code == "limit")
        && site.problems.iter().all(|problem| problem.cure.remedy() != Remedy::None)
}

fn needs_no_more_trace(kind: AssumptionKind) -> bool {
    use AssumptionKind::*;
    matches!(
        kind,
        NoOverlap
            | FileNamesDiffer
            | NoFailure
            | NoNan
            | NotNegative
            | StackDepth
            | UnusedAfterError
            | RunsPastExit
            | ReadsAhead
            | OtherNumbers
            | Trusted
            | Accepted
    )
}

fn support(plan: &Plan, site: &Site) -> Support {
    let is_plain = |object: &advisor_plan::Object| match &object.role {
        Role::Read | Role::Own | Role::Counter | Role::Synchronised => true,
        Role::InOrder(doubt) if doubt.cause == DoubtCause::NeverRan => false,
        // The verdict must not say `independent` of a loop with a remedy.
        _ => !site.problems.is_empty(),
    };
    // A guard or an ordered part may be for code that only the sample missed.
    let may_be_needless = !site.never_ran.is_empty()
        && (!plan.guards.is_empty()
            || plan.in_order.iter().any(|(_, doubt)| doubt.cause == DoubtCause::NeverRan));
    let is_proven = plan.objects.iter().all(is_plain)
        && plan.assumptions.iter().all(|assumption| needs_no_more_trace(assumption.kind))
        && (plan.in_order.is_empty() || !site.problems.is_empty());
    match () {
        () if plan.unproven_subscript().is_some() => Support::TooLittle,
        () if is_proven && may_be_needless => Support::Guarded,
        () if is_proven => Support::Enough,
        () => Support::Some,
    }
}

impl Study<'_> {
    /// Whether two tasks were seen to their end, or were all that the loop has.
    pub(crate) fn has_enough_tasks(&self, index: usize, site: &Site) -> bool {
        let all = self.timed(index).map(|timed| timed.tasks).filter(|_| site.is_sample);
        site.tasks >= LEAST_TASKS || (site.tasks > 1 && all == Some(site.tasks))
    }

    /// The trace that a loop needs next, if any. `site` is what one of this depth saw of a part of it.
    pub(crate) fn next_depth(&self, index: usize, site: &Site, depth: Depth) -> Option<Depth> {
        let is_for_want_of_time = |code: &str| {
            ["limit", "one-task", "no-task", "untraced-tasks", "trace-ended"].contains(&code)
        };
        if site.unobserved.iter().any(|warning| !is_for_want_of_time(&warning.code)) {
            return None;
        }
        // A smaller input is given to be traced whole.
        if self.options.trace_args.is_some() {
            return (depth < Depth::Whole).then_some(Depth::Whole);
        }
        let is_brief = self.timed(index).is_some_and(|timed| timed.serial_s < BRIEF_LOOP_S);
        let wanted =
            match self.target(index).map(|it| it.with_plans(|plan| Ok(support(plan, site)))) {
                _ if !self.has_enough_tasks(index, site) || !is_only_partial(site) => match depth {
                    Depth::Glance => Depth::Sample,
                    _ => Depth::Whole,
                },
                Some(Ok(all)) if all.iter().max() == Some(&Support::Enough) => return None,
                Some(Ok(all)) if all.iter().max() == Some(&Support::Guarded) => Depth::Sample,
                Some(Ok(all)) if all.contains(&Support::TooLittle) => Depth::Whole,
                Some(Err(obstacle)) if may_yield(&obstacle) => Depth::Whole,
                _ if is_brief => Depth::Whole,
                _ => Depth::Sample,
            };
        Some(wanted).filter(|&wanted| wanted > depth)
    }
}
