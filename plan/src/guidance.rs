//! What the user and the survey add to a loop's source and trace.

use std::collections::BTreeMap;

use advisor_results::advise::AssumptionKind;
use advisor_source::effects::{Borrow, EventKind, Situation};
use advisor_source::tree::Node;

use crate::events::callee;
use crate::{Object, Plan};

/// Code that runs in the loop's order may take this much of its time.
const MOST_SERIAL_SHARE: f64 = 0.6;

#[derive(Debug, Clone, Default)]
pub struct Guidance {
    /// The user vouches for all that the trace did not see and the source does not prove.
    pub is_trusted: bool,
    /// The variables and library functions whose conflicts the user accepts.
    pub accepted: Vec<String>,
    /// Each item may get a random stream of its own.
    pub splits_generator: bool,
    /// The part of the loop's time on each of its lines, with what they call. Empty if not known.
    pub time_by_line: BTreeMap<u32, f64>,
}

impl Guidance {
    pub(crate) fn accepts(&self, name: &str) -> bool {
        self.accepted.iter().any(|accepted| accepted == name)
    }

    /// The part of the loop's time in these statements of its body.
    pub(crate) fn share_of(&self, statements: &[Node]) -> f64 {
        let is_inside = |line: u32| {
            statements.iter().any(|statement| {
                (statement.line()..=statement.positions().end.line).contains(&line)
            })
        };
        self.time_by_line.iter().filter(|(line, _)| is_inside(**line)).map(|(_, part)| part).sum()
    }
}

impl<'a> Plan<'a, '_> {
    /// Whether enough is left for the threads when these statements run in order, but for `taken_out`.
    pub fn leaves_work(&self, statements: &[Node<'a>], taken_out: &[Node<'a>]) -> bool {
        self.guidance.share_of(statements) <= MOST_SERIAL_SHARE
            || taken_out.iter().any(|&value| self.analysis.may_take_long(value))
    }

    /// Whether the user takes the answer for an object that no role fits.
    pub(crate) fn vouches_for(&mut self, object: &Object<'a>) -> bool {
        let (analysis, write) = (self.analysis, object.first_write());
        // The borrow checker takes nobody's word.
        let is_checked = write.at.node.is_rust()
            && object.writes().any(|write| write.path.borrow == Borrow::Exclusive);
        let spelled = write.at.node.root().map(Node::variable_name).unwrap_or_default();
        let is_accepted =
            [object.name(), object.text(), spelled].iter().any(|name| self.guidance.accepts(name));
        let is_unseen = !analysis.conflicts_on(object).iter().any(|conflict| conflict.is_race());
        let kind = match () {
            () if is_checked => return false,
            () if is_accepted => AssumptionKind::Accepted,
            () if is_unseen && self.guidance.is_trusted => AssumptionKind::Trusted,
            () => return false,
        };
        self.assume(kind, [object.text()], write.at.node);
        true
    }

    /// Likewise for a call. One that was seen to print or to keep state must be accepted by name.
    pub(crate) fn vouches_for_call(&mut self, kind: EventKind, at: &Situation<'a>) -> bool {
        let has_effect = matches!(kind, EventKind::Output | EventKind::HiddenState);
        let kind = match kind {
            EventKind::Fails { is_success: false }
            | EventKind::Throws
            | EventKind::Recurses
            | EventKind::Leaves => return false,
            _ if self.guidance.accepts(&callee(at)) => AssumptionKind::Accepted,
            _ if has_effect && self.analysis.has_run(at) => return false,
            _ if self.guidance.is_trusted => AssumptionKind::Trusted,
            _ => return false,
        };
        self.assume(kind, (at.node != self.analysis.code.node).then(|| callee(at)), at.node);
        true
    }

    /// The user's word stands in for a proof that failed here.
    pub(crate) fn trusts(&mut self, name: String, node: Node) -> bool {
        if self.guidance.is_trusted {
            self.assume(AssumptionKind::Trusted, [name], node);
        }
        self.guidance.is_trusted
    }
}
