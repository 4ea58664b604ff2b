//! Conditions that are tested before the loop, which runs serially unless they hold.

use advisor_results::advise::DoubtCause;
use advisor_source::effects::{Atoms, Fact, FrameKind, Poly, Situation};
use advisor_source::tree::Node;

use crate::subscripts::Conditions;
use crate::{Analysis, Blocked, Plan, Role, blocked};

/// `text` as an operand of `&&`, `!` or a cast.
fn enclosed(text: &str) -> String {
    if text.contains(' ') && !is_enclosed(text) { format!("({text})") } else { text.to_owned() }
}

fn is_enclosed(text: &str) -> bool {
    let mut depth = 0;
    text.starts_with('(')
        && text.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        }) == Some(text.len() - 1)
}

/// A number in the user's language. Additions come first, so that no unsigned value drops below zero on the way.
pub(crate) fn number_text(number: &Poly, atoms: &Atoms, is_rust: bool) -> Option<String> {
    let factor = |atom: &advisor_source::effects::AtomId| {
        let text = atoms[*atom].text.as_deref()?;
        Some(match (atoms[*atom].needs_cast, is_rust) {
            (true, true) if !text.ends_with("len()") && !text.ends_with("as usize)") => {
                format!("({text} as usize)")
            }
            (true, false) => format!("(long){text}"),
            _ => text.to_owned(),
        })
    };
    let mut terms: Vec<_> = number.terms().collect();
    terms.sort_by_key(|&(factors, by)| (by < 0, factors.is_empty()));
    let mut text = String::new();
    for (factors, by) in terms {
        let amount = (by.abs() != 1 || factors.is_empty()).then(|| Some(by.abs().to_string()));
        let product = amount
            .into_iter()
            .chain(factors.iter().map(factor))
            .collect::<Option<Vec<_>>>()?
            .join(" * ");
        text += match (text.is_empty(), by < 0) {
            (true, false) => "",
            (true, true) => "0 - ",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &product;
    }
    Some(if text.is_empty() {
        "0".into()
    } else if is_enclosed(&text) && is_rust {
        text[1..text.len() - 1].into()
    } else {
        text
    })
}

impl<'a> Analysis<'a> {
    /// A condition that is the same in every iteration, that this needs, and that never held.
    pub(crate) fn idle_condition(&self, at: &Situation<'a>) -> Option<Fact> {
        let all = || {
            self.effects
                .accesses
                .iter()
                .filter(|access| access.mode.writes())
                .map(|access| &access.at)
                .chain(self.effects.events.iter().map(|event| &event.at))
        };
        let is_idle = |fact: &&Fact| {
            matches!(fact, Fact::Condition(..))
                && !all().any(|other| other.facts.contains(fact) && self.has_run(other))
        };
        at.facts.iter().filter(|_| !self.has_run(at)).find(is_idle).cloned()
    }

    /// One of several sets of conditions, as an expression.
    pub(crate) fn alternatives_text(&self, alternatives: &[Conditions]) -> String {
        let (atoms, is_rust) = (&self.effects.atoms, self.code.node.is_rust());
        let comparison = |condition: &Poly| {
            // `a + 1 <= b` reads better as `a < b`.
            let is_strict =
                condition.filtered(|factors, _| factors.is_empty()).constant() == Some(-1);
            let condition = condition + i64::from(is_strict);
            let [less, more] =
                [-&condition.filtered(|_, by| by < 0), condition.filtered(|_, by| by > 0)]
                    .map(|side| number_text(&side, atoms, is_rust).unwrap_or_default());
            let less = if less.contains(" as ") { enclosed(&less) } else { less };
            format!("{less} {} {more}", if is_strict { "<" } else { "<=" })
        };
        let conjunction = |conditions: &Conditions| {
            let text = conditions.iter().map(comparison).collect::<Vec<_>>().join(" && ");
            if conditions.len() > 1 && alternatives.len() > 1 { format!("({text})") } else { text }
        };
        let text = alternatives.iter().map(conjunction).collect::<Vec<_>>().join(" || ");
        if alternatives.len() > 1 { format!("({text})") } else { text }
    }
}

/// All of these guards as one condition.
pub fn conjunction(guards: &[String]) -> String {
    match guards {
        [only] if is_enclosed(only) => only[1..only.len() - 1].to_owned(),
        _ => guards.join(" && "),
    }
}

impl<'a> Plan<'a, '_> {
    pub(crate) fn guard(&mut self, alternatives: &[Conditions]) {
        let [conditions] = alternatives else {
            return self.add_guard(self.analysis.alternatives_text(alternatives));
        };
        // Of `0 <= a` and `0 <= a + 2`, the first says it all.
        let implies =
            |one: &Poly, other: &Poly| (other - one).constant().is_some_and(|gap| gap >= 0);
        let text = |condition: &Poly| self.analysis.alternatives_text(&[vec![condition.clone()]]);
        let texts: Vec<_> = conditions.iter().map(text).collect();
        for (condition, text) in conditions.iter().zip(texts) {
            if self.bounds.iter().any(|(known, _)| implies(known, condition)) {
                continue;
            }
            for (_, weaker) in self.bounds.extract_if(.., |(known, _)| implies(condition, known)) {
                self.guards.retain(|guard| *guard != weaker);
            }
            self.bounds.push((condition.clone(), text.clone()));
            self.add_guard(text);
        }
    }

    /// A loop with no iterations would not have followed the pointers in it, so they may be null.
    pub(crate) fn add_guard(&mut self, text: String) {
        let site = self.analysis.code.node;
        let header =
            site.file.text(site.start()..site.loop_body().map_or(site.start(), Node::start));
        let is_path = |c: char| c.is_alphanumeric() || "_.->".contains(c);
        let pointers = text
            .match_indices("->")
            .filter_map(|(at, _)| text[..at].rsplit(|c| !is_path(c)).next());
        let unchecked = pointers
            .map(|pointer| pointer.trim_start_matches('-'))
            .filter(|pointer| *pointer != "this" && !header.contains(&format!("{pointer}->")));
        for guard in unchecked.map(str::to_owned).chain([text.clone()]).collect::<Vec<_>>() {
            if !self.guards.contains(&guard) {
                self.guards.push(guard);
            }
        }
    }

    pub(crate) fn guard_conditions(&mut self) -> Result<(), Blocked<'a>> {
        let (analysis, site) = (self.analysis, self.analysis.code.node);
        for fact in self.ruled_out.clone() {
            let Fact::Condition(text, value) = &fact else { continue };
            self.add_guard(if *value {
                format!("!{}", enclosed(text))
            } else if text.contains("||") {
                enclosed(text)
            } else {
                text.to_string()
            });
            for access in
                analysis.effects.accesses.iter().filter(|access| access.at.facts.contains(&fact))
            {
                // OpenMP's clauses still apply when its `if` says no.
                let has_clause = |role: &Role| {
                    !matches!(
                        role,
                        Role::Own
                            | Role::Read
                            | Role::Counter
                            | Role::InOrder(_)
                            | Role::Appended
                            | Role::Synchronised
                    )
                };
                let is_copied = self.objects.iter().any(|object| {
                    object.path.meets(&access.path)
                        && (has_clause(&object.role)
                            || (object.role == Role::Counter && access.mode.writes()))
                });
                let is_own_copy = access.mode == advisor_source::effects::Mode::Read
                    && access.written == advisor_source::effects::Written::Surely;
                if is_copied && !is_own_copy && !site.is_rust() && !access.at.is_fatal {
                    return Err(Blocked {
                        at: Vec::new(),
                        ..blocked(DoubtCause::NeverRan, &access.at)
                    });
                }
                let branches = access
                    .at
                    .frames()
                    .filter(|frame| frame.kind == FrameKind::Branch)
                    .map(|frame| frame.node);
                let is_excluded = |branch: &Node<'a>| {
                    let mut inside = analysis
                        .effects
                        .accesses
                        .iter()
                        .filter(|other| other.at.outermost().is_within(*branch));
                    analysis.code.holds(*branch)
                        && branch.starts_with("{")
                        && analysis.evidence.coverage.skipped(*branch)
                        && inside.all(|other| other.at.facts.contains(&fact))
                        && branch.parent().and_then(|choice| choice.child(0)).is_some_and(|test| {
                            test.text().replace([' ', '(', ')'], "")
                                == text.replace([' ', '(', ')'], "")
                        })
                };
                let branch = branches.filter(is_excluded).last().filter(|branch| {
                    access.mode != advisor_source::effects::Mode::Read
                        && !self.excluded.contains(branch)
                });
                self.excluded.extend(branch);
            }
        }
        Ok(())
    }
}
