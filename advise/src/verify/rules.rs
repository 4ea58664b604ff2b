//! What two outputs may differ in.

use regex::bytes::Regex;

use super::tokens::{lines, number};

/// The relative difference that reordering a sum of single or of double precision may make.
const SINGLE_TOLERANCE: f64 = 1e-3;
const DOUBLE_TOLERANCE: f64 = 1e-9;

pub fn tolerance_for_reordered(bits: u32) -> f64 {
    if bits <= 32 { SINGLE_TOLERANCE } else { DOUBLE_TOLERANCE }
}

/// The lines that the user does not want compared.
#[derive(Debug, Clone)]
pub struct IgnoredLines(Regex);

impl std::str::FromStr for IgnoredLines {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        Regex::new(pattern).map(Self)
    }
}

impl IgnoredLines {
    pub(super) fn pattern(&self) -> String {
        self.0.to_string()
    }
}

/// `output` without the lines that match one of `ignored`. Binary data has no lines.
pub(super) fn without_ignored(output: Vec<u8>, ignored: &[IgnoredLines]) -> Vec<u8> {
    if ignored.is_empty() || output.contains(&0) {
        return output;
    }
    let is_kept = |line: &&[u8]| {
        let text = line.strip_suffix(b"\r").unwrap_or(line);
        !ignored.iter().any(|pattern| pattern.0.is_match(text))
    };
    lines(&output).filter(is_kept).collect::<Vec<_>>().join(&b'\n')
}

/// The relative difference that is allowed between two numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Tolerance {
    Exact,
    /// A floating-point reduction is reordered. It covers fractions, and one in their last digit.
    Reordered(f64),
    /// The user's own, which covers all numbers.
    Given(f64),
}

impl Tolerance {
    pub fn allows(self, ours: &[u8], theirs: &[u8]) -> bool {
        let Some((ours, theirs)) = number(ours).zip(number(theirs)) else { return false };
        let distance = (ours.value - theirs.value).abs();
        let resolution = ours.resolution.into_iter().chain(theirs.resolution).reduce(f64::min);
        match self {
            // Long whole numbers may differ and still be the same `f64`.
            Self::Exact | Self::Given(0.0) => false,
            Self::Given(part) => distance <= part * ours.value.abs().max(theirs.value.abs()),
            Self::Reordered(part) => {
                resolution.is_some_and(|digit| distance <= part * ours.value.abs() + 1.01 * digit)
            }
        }
    }
}
