//! Whether a printed assumption covers a difference.

use crate::inputs::{Assumption, Input};
use crate::notation::words;
use crate::run::Behaviour;

/// `breaks` is what some input can break in this loop, with the variables concerned.
pub fn is_excused(
    messages: &[String],
    breaks: &[(Assumption, Vec<String>)],
    input: &Input,
    [serial, patched]: [&Behaviour; 2],
) -> bool {
    let is_printed = |assumption: Assumption, names: &[String]| {
        messages.iter().any(|message| {
            assumption.is_stated_by(message)
                && names.iter().all(|name| words(message).contains(name.as_str()))
        })
    };
    // Another iteration may fail first, but a patch may not hide the failure.
    let both_fail = serial.failure.is_some() && patched.failure.is_some();
    (both_fail && is_printed(Assumption::Failure, &[]))
        || (breaks.iter())
            .any(|(broken, names)| input.breaks.contains(broken) && is_printed(*broken, names))
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::inputs::{INPUTS, TRACED};

    #[test]
    fn only_the_assumption_that_the_input_breaks_is_an_excuse() {
        let overlap = INPUTS.iter().find(|input| input.name == "overlap").unwrap();
        let breaks = [(Assumption::Overlap, vec!["alias1".to_owned()])];
        let excuses = |message: &str, input| {
            is_excused(&[message.into()], &breaks, input, [&Behaviour::default(); 2])
        };
        assert!(excuses("`s->alias1` and `wide1` do not overlap", overlap));
        assert!(!excuses("`s->alias1` and `wide1` do not overlap", &TRACED));
        assert!(!excuses("`a` and `out2` do not overlap", overlap));
        assert!(!excuses("`alias1` holds no NaN", overlap));
    }

    #[test]
    fn a_patch_that_hides_a_failure_has_no_excuse() {
        let failed = Behaviour { failure: Some(ExitStatusExt::from_raw(6)), printed: Vec::new() };
        let excuses = |runs| is_excused(&["no iteration fails".into()], &[], &TRACED, runs);
        let finished = Behaviour::default();
        assert!(excuses([&failed, &failed]));
        assert!(!excuses([&failed, &finished]));
        assert!(!excuses([&finished, &failed]));
    }
}
