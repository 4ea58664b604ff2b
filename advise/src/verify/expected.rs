//! What an output must be, leaving out the parts that vary from run to run anyway.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::rules::Tolerance;
use super::tokens::{lines, number, pattern, shape, tokens};

const SHOWN_BYTES: usize = 120;
pub(super) const SHOWN_LINES: usize = 5;
/// If more kinds of line than this come and go, there is no telling what else may.
const MOST_UNSTEADY_SHAPES: usize = 3;

static ABOUT_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)elapsed|\btook\b|\bwall|runtime|\btime\b"));

pub(super) struct Expected {
    bytes: Vec<u8>,
    /// How long the run took, by which its own timings are recognised.
    seconds: f64,
    /// The tokens that are not compared, by line and place in it; `None` stands for a whole line.
    varying: BTreeSet<(usize, Option<usize>)>,
    /// The shapes of the lines whose number varies, such as those that show progress.
    unsteady: BTreeSet<Vec<u8>>,
    /// Serial runs differ in binary data, or in too many kinds of line.
    is_erratic: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Difference {
    pub serial: String,
    pub parallel: String,
}

impl Difference {
    pub fn of_lines(serial: Option<&[u8]>, parallel: Option<&[u8]>) -> Self {
        let describe = |line: Option<&[u8]>| line.map_or("nothing".into(), shown);
        Self { serial: describe(serial), parallel: describe(parallel) }
    }

    fn of_bytes(serial: &[u8], parallel: &[u8]) -> Self {
        let at = serial.iter().zip(parallel).take_while(|(ours, theirs)| ours == theirs).count();
        let describe = |bytes: &[u8]| {
            bytes
                .get(at)
                .map_or(format!("the end at byte {at}"), |byte| format!("{byte:#04x} at byte {at}"))
        };
        Self { serial: describe(serial), parallel: describe(parallel) }
    }
}

fn shown(line: &[u8]) -> String {
    String::from_utf8_lossy(&line[..line.len().min(SHOWN_BYTES)]).into_owned()
}

fn shape_key(line: &[u8]) -> Vec<u8> {
    shape(line).join(&b' ')
}

impl Expected {
    pub fn new(bytes: Vec<u8>, seconds: f64) -> Self {
        let (varying, unsteady) = Default::default();
        Self { bytes, seconds, varying, unsteady, is_erratic: false }
    }

    pub fn is_binary(&self) -> bool {
        self.bytes.contains(&0)
    }

    pub fn has_varied(&self) -> bool {
        self.is_erratic || !self.varying.is_empty() || !self.unsteady.is_empty()
    }

    pub fn is_steady(&self, line: &[u8]) -> bool {
        self.unsteady.is_empty() || !self.unsteady.contains(&shape_key(line))
    }

    /// The lines that every run has, each with its index among all.
    pub fn steady_lines(&self) -> impl Iterator<Item = (usize, &[u8])> {
        lines(&self.bytes).enumerate().filter(|(_, line)| self.is_steady(line))
    }

    /// Notes where another serial run's output differs by more than `tolerance`.
    pub fn learn(&mut self, other: &[u8], tolerance: Tolerance) {
        if self.is_erratic || other == self.bytes {
            return;
        }
        if lines(other).count() != lines(&self.bytes).count() && !self.is_binary() {
            self.learn_unsteady(other);
        }
        self.is_erratic = self.is_binary() || self.unsteady.len() > MOST_UNSTEADY_SHAPES;
        let mut varying = Vec::new();
        let pairs = self.steady_lines().zip(lines(other).filter(|line| self.is_steady(line)));
        for ((index, ours), theirs) in
            pairs.filter(|((_, ours), theirs)| ours != theirs && !self.is_erratic)
        {
            let (ours, theirs) = (tokens(ours), tokens(theirs));
            if ours.len() == theirs.len() {
                let differs =
                    |&at: &usize| ours[at] != theirs[at] && !tolerance.allows(ours[at], theirs[at]);
                varying.extend((0..ours.len()).filter(differs).map(|at| (index, Some(at))));
            } else {
                varying.push((index, None));
            }
        }
        self.varying.extend(varying);
    }

    fn learn_unsteady(&mut self, other: &[u8]) {
        let mut surplus = BTreeMap::<_, isize>::new();
        for (output, step) in [(&self.bytes[..], 1), (other, -1)] {
            lines(output).for_each(|line| *surplus.entry(shape_key(line)).or_default() += step);
        }
        self.unsteady
            .extend(surplus.into_iter().filter(|(_, count)| *count != 0).map(|(key, _)| key));
    }

    /// A time that this run could have measured. Two runs may well round theirs alike.
    fn is_timing(&self, line: &[u8], token: &[u8]) -> bool {
        number(token).is_some_and(|found| {
            let unit_s = found
                .unit_s
                .or((found.resolution.is_some() && ABOUT_TIME.is_match(line)).then_some(1.0));
            let slack = found.resolution.unwrap_or(1.0);
            unit_s.is_some_and(|unit_s| {
                found.value >= 0.0 && (found.value - slack) * unit_s <= 1.1 * self.seconds
            })
        })
    }

    fn is_compared(&self, index: usize, line: &[u8], at: usize, token: &[u8]) -> bool {
        !self.varying.contains(&(index, None))
            && !self.varying.contains(&(index, Some(at)))
            && !self.is_timing(line, token)
    }

    pub fn compared_tokens<'a>(&self, index: usize, line: &'a [u8]) -> Vec<&'a [u8]> {
        let all = tokens(line).into_iter().enumerate();
        all.filter(|&(at, token)| self.is_compared(index, line, at, token))
            .map(|(_, token)| token)
            .collect()
    }

    fn has_gap(&self, index: usize, line: &[u8]) -> bool {
        self.compared_tokens(index, line).len() < tokens(line).len()
    }

    /// Whether `found` may stand for the line at `index`. `is_allowed` judges two tokens that differ.
    pub fn agrees(
        &self,
        index: usize,
        line: &[u8],
        found: &[u8],
        is_allowed: impl Fn(&[u8], &[u8]) -> bool,
    ) -> bool {
        if line == found || self.varying.contains(&(index, None)) {
            return true;
        }
        let (ours, theirs) = (tokens(line), tokens(found));
        let agrees = |at: usize| {
            ours[at] == theirs[at]
                || !self.is_compared(index, line, at, ours[at])
                || is_allowed(ours[at], theirs[at])
        };
        // White space counts, unless it may be the padding of a number that differs.
        ours.len() == theirs.len()
            && (0..ours.len()).all(agrees)
            && (ours != theirs || self.has_gap(index, line))
    }

    /// The first line that differs in more than is allowed.
    pub fn difference(&self, found: &[u8], tolerance: Tolerance) -> Option<Difference> {
        if self.is_erratic || found == self.bytes {
            return None;
        }
        if self.is_binary() {
            return Some(Difference::of_bytes(&self.bytes, found));
        }
        let mut found_lines = lines(found).filter(|line| self.is_steady(line));
        for (index, line) in self.steady_lines() {
            let other = found_lines.next();
            let is_close = |ours: &[u8], theirs: &[u8]| tolerance.allows(ours, theirs);
            if !other.is_some_and(|other| self.agrees(index, line, other, is_close)) {
                return Some(Difference::of_lines(Some(line), other));
            }
        }
        found_lines.next().map(|extra| Difference::of_lines(None, Some(extra)))
    }

    /// Whether what is compared could show a wrong result: it is more than fixed words beside a timing.
    pub fn shows_result(&self) -> bool {
        let is_telling = |(index, line): (usize, &[u8])| {
            self.compared_tokens(index, line).concat().iter().any(u8::is_ascii_digit)
                || (line.len() > 40 && !self.has_gap(index, line))
        };
        !self.is_erratic && (self.is_binary() || self.steady_lines().any(is_telling))
    }

    pub fn varying_lines(&self) -> Vec<String> {
        let may_have_gap = |index: usize, line: &[u8]| {
            self.varying.range((index, None)..(index + 1, None)).next().is_some()
                || line.contains(&b's')
                || ABOUT_TIME.is_match(line)
        };
        let is_left_out = |&(index, line): &(usize, &[u8])| {
            !self.is_steady(line) || may_have_gap(index, line) && self.has_gap(index, line)
        };
        match () {
            () if self.is_erratic => {
                vec!["(all of an output that differs between serial runs)".into()]
            }
            () if self.is_binary() => Vec::new(),
            () => lines(&self.bytes)
                .enumerate()
                .filter(is_left_out)
                .take(SHOWN_LINES)
                .map(|(_, line)| shown(line))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Expected;
    use super::Tolerance::{Exact, Given, Reordered};

    fn learnt(first: &str, second: &str) -> Expected {
        let mut expected = Expected::new(first.into(), 1.0);
        expected.learn(second.as_bytes(), Exact);
        expected
    }

    #[test]
    fn timings_may_differ_and_results_beside_them_may_not() {
        let expected =
            learnt("42 primes in 0.98 s\nrate 17.5\n", "42 primes in 0.98 s\nrate 16.1\n");
        assert_eq!(expected.difference(b"42 primes in 512.3ms\nrate 33.0\n", Exact), None);
        assert!(expected.difference(b"41 primes in 0.5 s\nrate 33.0\n", Exact).is_some());
        assert!(expected.shows_result());
        assert!(
            learnt("after 250.0 s\n", "after 250.0 s\n")
                .difference(b"after 251.0 s\n", Exact)
                .is_some()
        );
        assert!(!learnt("done\ntook 0.91 s\n", "done\ntook 0.93 s\n").shows_result());
    }

    #[test]
    fn only_fractions_have_a_tolerance_and_only_when_one_is_given() {
        let expected = learnt("7 1.2345678901234\n", "7 1.2345678901234\n");
        assert_eq!(expected.difference(b"7 1.2345678901299\n", Reordered(1e-9)), None);
        assert!(expected.difference(b"7 1.2345678901299\n", Exact).is_some());
        assert!(expected.difference(b"7 1.2345778901234\n", Reordered(1e-9)).is_some());
        assert!(expected.difference(b"8 1.2345678901234\n", Reordered(0.5)).is_some());
        assert!(expected.difference(b"7 1.2345678901234\nmore\n", Reordered(1e-9)).is_some());
    }

    #[test]
    fn the_users_tolerance_covers_every_number_and_no_more() {
        let expected = learnt("1000 0.50\n", "1000 0.50\n");
        assert_eq!(expected.difference(b"1001 0.50\n", Given(1e-3)), None);
        assert!(expected.difference(b"1002 0.50\n", Given(1e-3)).is_some());
        assert!(expected.difference(b"1000 0.51\n", Given(1e-3)).is_some());
    }

    #[test]
    fn lines_that_come_and_go_leave_the_rest_compared() {
        let expected = learnt("at 10%\nat 60%\nsum 780\n", "at 40%\nsum 780\n");
        assert_eq!(expected.difference(b"sum 780\n", Exact), None);
        assert!(expected.difference(b"at 50%\nsum 781\n", Exact).is_some());
        assert!(expected.shows_result());
        assert!(!learnt("a 1\nb 2\nc 3\n", "d 1\ne 2\n").shows_result());
    }

    #[test]
    fn a_column_may_move_with_the_width_of_what_varies() {
        let expected = learnt("force 1   99\n", "force 1  100\n");
        assert_eq!(expected.difference(b"force 1    99\n", Exact), None);
        assert!(learnt("a  b\n", "a  b\n").difference(b"a b\n", Exact).is_some());
    }
}
