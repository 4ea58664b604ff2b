//! What an output must be, leaving out the parts that vary from run to run anyway.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

const SHOWN_BYTES: usize = 120;
const SHOWN_LINES: usize = 5;

fn pattern(text: &str) -> Regex {
    regex::bytes::RegexBuilder::new(text).unicode(false).build().expect("the pattern is valid")
}

/// A number with its unit of time if it has one, a word, or any other mark.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?P<number>-?\d+(?P<fraction>\.\d+)?(?:[eE](?P<exponent>[-+]?\d+))?)(?: ?(?P<unit>(?:milli|micro|nano)?seconds?|m?secs?|[mnu]?s|\xC2\xB5s)\b)?|[A-Za-z_]\w*|\S",
    )
});
static ABOUT_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)elapsed|\btook\b|\bwall|runtime|\btime\b"));

pub(super) struct Expected {
    bytes: Vec<u8>,
    /// How long the run took, by which its own timings are recognised.
    seconds: f64,
    /// The tokens that are not compared, by line and place in it; `None` stands for a whole line.
    varying: BTreeSet<(usize, Option<usize>)>,
    /// Serial runs differ in their number of lines, or in binary data.
    is_erratic: bool,
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n')
}

fn tokens(line: &[u8]) -> Vec<&[u8]> {
    TOKEN.find_iter(line).map(|token| token.as_bytes()).collect()
}

fn shown(line: &[u8]) -> String {
    String::from_utf8_lossy(&line[..line.len().min(SHOWN_BYTES)]).into_owned()
}

struct Number {
    value: f64,
    /// What its last digit is worth, unless it is written as a whole number.
    resolution: Option<f64>,
    unit_s: Option<f64>,
}

fn number(token: &[u8]) -> Option<Number> {
    let found = TOKEN.captures(token)?;
    let text = |name| found.name(name).map(|part| String::from_utf8_lossy(part.as_bytes()));
    let exponent = text("exponent").and_then(|digits| digits.parse::<i32>().ok());
    let decimals = text("fraction").map(|digits| digits.len() as i32 - 1);
    let unit_s = text("unit").map(|unit| match unit.as_bytes() {
        [b's', ..] => 1.0,
        [b'n', ..] => 1e-9,
        [b'm', b's', ..] | [b'm', b'i', b'l', ..] => 1e-3,
        _ => 1e-6,
    });
    let resolution = decimals
        .or(exponent.map(|_| 0))
        .map(|decimals| 10f64.powi(exponent.unwrap_or(0).saturating_sub(decimals)));
    Some(Number { value: text("number")?.parse().ok()?, resolution, unit_s })
}

impl Expected {
    pub fn new(bytes: &[u8], seconds: f64) -> Self {
        Self { bytes: bytes.to_vec(), seconds, varying: BTreeSet::new(), is_erratic: false }
    }

    fn is_binary(&self) -> bool {
        self.bytes.contains(&0)
    }

    /// Notes where another serial run's output differs.
    pub fn learn(&mut self, other: &[u8]) {
        self.is_erratic |= other != self.bytes
            && (self.is_binary() || lines(other).count() != lines(&self.bytes).count());
        for (index, (ours, theirs)) in lines(&self.bytes)
            .zip(lines(other))
            .enumerate()
            .filter(|(_, (ours, theirs))| ours != theirs && !self.is_erratic)
        {
            let (ours, theirs) = (tokens(ours), tokens(theirs));
            if ours.len() == theirs.len() {
                self.varying.extend(
                    (0..ours.len())
                        .filter(|&at| ours[at] != theirs[at])
                        .map(|at| (index, Some(at))),
                );
            } else {
                self.varying.insert((index, None));
            }
        }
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

    /// The first line that differs in more than is allowed, as expected and as found.
    pub fn difference(&self, found: &[u8], tolerance: Option<f64>) -> Option<(String, String)> {
        if self.is_erratic || found == self.bytes {
            return None;
        }
        if self.is_binary() {
            let at =
                self.bytes.iter().zip(found).take_while(|(ours, theirs)| ours == theirs).count();
            let describe = |bytes: &[u8]| {
                bytes.get(at).map_or(format!("the end at byte {at}"), |byte| {
                    format!("{byte:#04x} at byte {at}")
                })
            };
            return Some((describe(&self.bytes), describe(found)));
        }
        let is_close = |ours: &[u8], theirs: &[u8]| {
            let Some(((ours, theirs), tolerance)) = number(ours).zip(number(theirs)).zip(tolerance)
            else {
                return false;
            };
            let resolution = ours.resolution.into_iter().chain(theirs.resolution).reduce(f64::min);
            resolution.is_some_and(|resolution| {
                (ours.value - theirs.value).abs()
                    <= tolerance * ours.value.abs() + 1.01 * resolution
            })
        };
        let mut found_lines = lines(found);
        for (index, line) in lines(&self.bytes).enumerate() {
            let Some(other) = found_lines.next() else {
                return Some((shown(line), "nothing".into()));
            };
            if line != other && !self.varying.contains(&(index, None)) {
                let (ours, theirs) = (tokens(line), tokens(other));
                let agrees = |at: usize| {
                    ours[at] == theirs[at]
                        || !self.is_compared(index, line, at, ours[at])
                        || is_close(ours[at], theirs[at])
                };
                if ours.len() != theirs.len() || ours == theirs || !(0..ours.len()).all(agrees) {
                    return Some((shown(line), shown(other)));
                }
            }
        }
        found_lines.next().map(|extra| ("nothing".into(), shown(extra)))
    }

    /// Whether what is compared could show a wrong result: it is more than fixed words beside a timing.
    pub fn shows_result(&self) -> bool {
        let is_telling = |(index, line): (usize, &[u8])| {
            let tokens = tokens(line);
            let is_compared = |&at: &usize| self.is_compared(index, line, at, tokens[at]);
            let compared: Vec<_> = (0..tokens.len()).filter(is_compared).collect();
            compared.iter().any(|&at| tokens[at].iter().any(u8::is_ascii_digit))
                || (compared.len() == tokens.len() && line.len() > 40)
        };
        !self.is_erratic && (self.is_binary() || lines(&self.bytes).enumerate().any(is_telling))
    }

    pub fn varying_lines(&self) -> Vec<String> {
        let has_gap = |&(index, line): &(usize, &[u8])| {
            tokens(line)
                .iter()
                .enumerate()
                .any(|(at, token)| !self.is_compared(index, line, at, token))
        };
        match () {
            () if self.is_erratic => {
                vec!["(all of an output that differs between serial runs)".into()]
            }
            () if self.is_binary() => Vec::new(),
            () => lines(&self.bytes)
                .enumerate()
                .filter(|(index, line)| {
                    self.varying.range((*index, None)..(index + 1, None)).next().is_some()
                        || line.contains(&b's')
                        || ABOUT_TIME.is_match(line)
                })
                .filter(has_gap)
                .take(SHOWN_LINES)
                .map(|(_, line)| shown(line))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Expected;

    fn learnt(first: &str, second: &str) -> Expected {
        let mut expected = Expected::new(first.as_bytes(), 1.0);
        expected.learn(second.as_bytes());
        expected
    }

    #[test]
    fn timings_may_differ_and_results_beside_them_may_not() {
        let expected =
            learnt("42 primes in 0.98 s\nrate 17.5\n", "42 primes in 0.98 s\nrate 16.1\n");
        assert_eq!(expected.difference(b"42 primes in 512.3ms\nrate 33.0\n", None), None);
        assert!(expected.difference(b"41 primes in 0.5 s\nrate 33.0\n", None).is_some());
        assert!(expected.shows_result());
        assert!(
            learnt("after 250.0 s\n", "after 250.0 s\n")
                .difference(b"after 251.0 s\n", None)
                .is_some()
        );
        assert!(!learnt("done\ntook 0.91 s\n", "done\ntook 0.93 s\n").shows_result());
    }

    #[test]
    fn only_fractions_have_a_tolerance_and_only_when_one_is_given() {
        let expected = learnt("7 1.2345678901234\n", "7 1.2345678901234\n");
        assert_eq!(expected.difference(b"7 1.2345678901299\n", Some(1e-9)), None);
        assert!(expected.difference(b"7 1.2345678901299\n", None).is_some());
        assert!(expected.difference(b"7 1.2345778901234\n", Some(1e-9)).is_some());
        assert!(expected.difference(b"8 1.2345678901234\n", Some(0.5)).is_some());
        assert!(expected.difference(b"7 1.2345678901234\nmore\n", Some(1e-9)).is_some());
    }
}
