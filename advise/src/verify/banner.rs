//! Tells the lines that a flag such as `-fopenmp` switches on from a result that it changes.
//!
//! ```text
//! serial version        Num threads: 2        a banner
//! sum 780 on 1 cores    sum 780 on 2 cores    a banner
//! sum 780               sum 781               another result
//! PASSED                FAILED                another result
//! ```

use std::sync::LazyLock;

use regex::bytes::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::expected::{Difference, Expected};
use super::rules::Tolerance;
use super::tokens::{lines, number, pattern, shape, tokens};

static ABOUT_THREADS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)thread|openmp|\bomp|parallel|serial|sequential|\bcores?\b|\bcpus?\b|processor|worker",
    )
});

/// The first line of `serial` that is more than reworded in `flagged`, a run on `threads` threads.
pub(super) fn changed_result(
    serial: &Expected,
    flagged: &[u8],
    threads: u32,
    tolerance: Tolerance,
) -> Option<Difference> {
    let plain_difference = serial.difference(flagged, tolerance)?;
    if serial.is_binary() {
        return Some(plain_difference);
    }
    let ours: Vec<_> = serial.steady_lines().collect();
    let theirs: Vec<_> = lines(flagged).filter(|line| serial.is_steady(line)).collect();
    let our_shapes: Vec<_> = ours.iter().map(|(_, line)| shape(line)).collect();
    let their_shapes: Vec<_> = theirs.iter().map(|line| shape(line)).collect();
    let count = threads.to_string();
    let is_allowed =
        |ours: &[u8], theirs: &[u8]| theirs == count.as_bytes() || tolerance.allows(ours, theirs);
    capture_diff_slices(Algorithm::Myers, &our_shapes, &their_shapes).iter().find_map(|change| {
        let (old, new) = (&ours[change.old_range()], &theirs[change.new_range()]);
        if change.tag() == DiffTag::Equal {
            let mut pairs = old.iter().zip(new);
            let ((_, ours), theirs) = pairs.find(|&(&(index, ours), theirs)| {
                !serial.agrees(index, ours, theirs, is_allowed)
            })?;
            return Some(Difference::of_lines(Some(ours), Some(theirs)));
        }
        let mut all_lines = old.iter().map(|(_, line)| line).chain(new);
        let is_banner = all_lines.any(|line| ABOUT_THREADS.is_match(line));
        let new_tokens: Vec<_> = new.iter().flat_map(|line| tokens(line)).collect();
        let survives = |ours: &[u8]| {
            number(ours).is_none()
                || ours == b"1"
                || new_tokens.iter().any(|theirs| ours == *theirs || tolerance.allows(ours, theirs))
        };
        let (_, lost) = old.iter().find(|&&(index, line)| {
            let compared = serial.compared_tokens(index, line);
            !(compared.is_empty() || is_banner && compared.into_iter().all(survives))
        })?;
        Some(Difference::of_lines(Some(lost), new.first().copied()))
    })
}

#[cfg(test)]
mod tests {
    use super::{Expected, Tolerance, changed_result};

    fn is_banner(serial: &str, flagged: &str) -> bool {
        let serial = Expected::new(serial.into(), 1.0);
        changed_result(&serial, flagged.as_bytes(), 2, Tolerance::Exact).is_none()
    }

    #[test]
    fn a_flag_may_speak_of_threads_and_not_change_a_result() {
        assert!(is_banner("780\n", "Num threads: 2\n780\n"));
        assert!(is_banner("serial version\n780\n", "OpenMP 201511\n780\n"));
        assert!(is_banner("sum 780 on 1 cores\n", "sum 780 on 2 cores\n"));
        assert!(is_banner("sum 780\n", "sum 780 (2 threads)\n"));
        assert!(!is_banner("sum 780\n", "sum 781 (2 threads)\n"));
        assert!(!is_banner("780\n", "Num threads: 2\n781\n"));
        assert!(!is_banner("PASSED\n", "FAILED\n"));
        assert!(!is_banner("780\n", ""));
    }
}
