//! What limits how far a result can be trusted.

use advisor_results::Warning;
use advisor_results::waits::Waits;

use crate::explain::BlindSpots;
use crate::watch::Watched;

/// A doubt is raised from this share of the elapsed time.
const TELLING_SHARE: f64 = 0.01;
const FEWEST_LOOKS: u64 = 30;
const COSTLY_SHARE: f64 = 0.1;
/// The machine is busy if the running threads got less than this share of the cores they wanted.
const STARVED_SHARE: f64 = 0.7;

pub fn warnings(waits: &Waits, watched: &Watched, blind_spots: &BlindSpots) -> Vec<Warning> {
    let is_telling = |time_s: f64| time_s > TELLING_SHARE * waits.elapsed_s;
    let wanted_s = waits.average_running(waits.cores) * waits.elapsed_s;
    let is_short = watched.looks < FEWEST_LOOKS;
    let doubts = [
        (
            watched.missed_runtime,
            "not-preloaded",
            "a threaded process did not load Advisor's runtime, because it is linked statically or \
             cleared LD_PRELOAD; its waits come from samples, with no spinning and no releasers",
        ),
        (
            is_telling(blind_spots.unknown_s),
            "not-permitted",
            "threads were blocked where Advisor may not look, so their I/O has no stacks; allow it \
             with `sysctl kernel.yama.ptrace_scope=1`",
        ),
        (
            is_telling(blind_spots.only_futex_s),
            "spinning-unseen",
            "Rust's locks were seen only when they slept, so short waits are missing; build without \
             link-time optimisation, and do not strip the symbols",
        ),
        (
            is_telling(blind_spots.no_line_s),
            "no-debug-info",
            "some waits have no source line; build with -g, or put a `cargo run` after --",
        ),
        (
            watched.ledger.dropped > 0 || is_telling(blind_spots.omitted_s),
            "too-many-objects",
            "there were too many objects, stacks or names to keep, so some waits are missing or have \
             no name",
        ),
        (
            is_short,
            "few-samples",
            "the run was too short to tell how many threads were running; give it more work",
        ),
        (
            waits.overhead.recording_s > COSTLY_SHARE * waits.cpu_s.unwrap_or(f64::MAX)
                && is_telling(waits.overhead.recording_s)
                && !is_short,
            "high-overhead",
            "recording took over a tenth of the program's CPU time, so its many short waits look \
             longer than they are",
        ),
        (
            waits.cpu_s.is_some_and(|cpu_s| cpu_s < STARVED_SHARE * wanted_s - 0.05),
            "busy-machine",
            "running threads often had no core, because other programs were using them; that \
             lengthens waits, so measure again on an idle machine",
        ),
    ];
    let raised = doubts.into_iter().filter(|&(holds, ..)| holds);
    raised.map(|(_, code, message)| Warning::new(code, message)).collect()
}
