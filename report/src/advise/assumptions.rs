//! What a patch takes for granted.

use advisor_results::advise::{Assumption, AssumptionKind};

use super::words::list;

pub fn assumption_message(assumption: &Assumption) -> String {
    let names: Vec<_> = assumption.names.iter().map(|name| format!("`{name}`")).collect();
    let (first, all) = (names.first().map_or("", String::as_str), list(&names));
    match assumption.kind {
        AssumptionKind::NoOverlap if names.len() > 2 => format!("the elements of {first} do not overlap those of {}", list(&names[1..])),
        AssumptionKind::NoOverlap if names.len() == 2 => format!("{all} do not overlap"),
        AssumptionKind::NoOverlap => format!("{first} and the loop's other pointers do not overlap"),
        AssumptionKind::DistinctPointers => format!("the parts of {first} that different iterations reach through pointers do not overlap"),
        AssumptionKind::StaysInRow => format!("each iteration stays within its own row of {first}"),
        AssumptionKind::NoDuplicates => format!("no two iterations pick the same element of {first}"),
        AssumptionKind::WrittenFirst => format!("each iteration writes the parts of {first} that it uses before it reads them"),
        AssumptionKind::FileNamesDiffer => format!("no file that one iteration writes is opened by another, as with {first}"),
        AssumptionKind::NoLibraryState => format!("{all} can be called from several threads, in any order"),
        AssumptionKind::NoFailure => "no iteration fails; if one does, the program still fails, but its message and what it printed before may differ".into(),
        AssumptionKind::NoNan => format!("no NaN is compared with {first}"),
        AssumptionKind::NotNegative => format!("{first} starts below its modulus, and its terms are not negative and do not overflow it"),
        AssumptionKind::StackDepth => format!("the recursion of {all} fits in a thread's stack"),
        AssumptionKind::RunsPastExit => "iterations after the one that leaves the loop can run without failing".into(),
        AssumptionKind::ReadsAhead => "its input does not wait for its output, since it now reads ahead".into(),
        AssumptionKind::OtherNumbers => format!("other random numbers will do, as --split-generator says: each item has its own stream of {all}"),
        AssumptionKind::Trusted if names.is_empty() => "the code that Advisor could not see or follow is safe, on your word (--trust)".into(),
        AssumptionKind::Trusted => format!("{all} is safe here, which Advisor could not prove, on your word (--trust)"),
        AssumptionKind::Accepted => format!("the conflict on {all} does no harm, on your word (--accept)"),
        AssumptionKind::UnusedAfterError if names.is_empty() => "iterations after one that throws do no harm by running".into(),
        AssumptionKind::UnusedAfterError => format!("after an error nothing reads {all}, which may then hold more or less than in the serial program"),
    }
}
