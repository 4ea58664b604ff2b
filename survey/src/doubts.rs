//! The warnings about what a survey did not see well.

use std::collections::BTreeMap;

use advisor_results::Warning;
use advisor_results::survey::{Sampler, Scope, ScopeId, ScopeKind, Survey};
use advisor_stacks::{Ending, Resolver};

use crate::sampled::Sampled;

/// A fault that touches a smaller share of the time is left to the summary's figures.
const NOTABLE_SHARE: f64 = 0.01;
const FEW_SAMPLES: u64 = 100;
const MOST_FILES_NAMED: usize = 3;

pub fn warnings(
    survey: &Survey,
    stacks: &[Sampled],
    resolver: &Resolver,
    unsampled_s: Option<f64>,
) -> Vec<Warning> {
    let total = survey.total();
    let quality = &survey.quality;
    let mut warnings = Vec::new();
    if total.samples < FEW_SAMPLES {
        let message = format!(
            "too few samples ({}) were taken to trust the shares; run the program on a larger \
             input, or give a smaller --interval",
            total.samples
        );
        warnings.push(Warning::new("few-samples", message));
    }
    let mut warn = |code, share: f64, least_share, message: &str| {
        // A lone sample says nothing: one may fall between the programs in an `exec`.
        let is_one_sample = code != "not-sampled" && share * (total.samples as f64) < 1.5;
        if share >= least_share && !is_one_sample {
            warnings.push(Warning::new(code, format!("{:.0}% of {message}", share * 100.0)));
        }
    };
    let share_ending = |ending| {
        stacks
            .iter()
            .filter(|stack| stack.placed.ending == ending)
            .map(|stack| stack.cpu_s)
            .sum::<f64>()
            / total.cpu_s
    };

    let lost_share =
        quality.lost_samples as f64 / quality.lost_samples.saturating_add(total.samples) as f64;
    let message =
        "the samples were lost because they came faster than they could be read; sample less often";
    warn("lost-samples", lost_share, NOTABLE_SHARE, message);
    let message = "the CPU time was not sampled, and is shown as [not sampled]: it went to threads or \
                   processes that ended too soon or could not be traced, or to starting and ending them";
    warn("not-sampled", unsampled_s.unwrap_or(0.0) / total.cpu_s, NOTABLE_SHARE, message);
    let remedy = match quality.sampler {
        Sampler::Imported => "record with `--call-graph dwarf,65528`, or use `advisor survey`",
        _ => "--sampler ptrace reads stacks of any depth",
    };
    let message = format!(
        "the time has stacks that were cut short, and is shown under [callers unknown]; {remedy}"
    );
    warn("stacks-cut-short", share_ending(Ending::OutOfMemory), NOTABLE_SHARE, &message);
    let message = "the time is in or below code without unwind tables, and is shown under [callers unknown]; \
                   build that code with -fasynchronous-unwind-tables";
    warn("no-unwind-tables", share_ending(Ending::Lost), NOTABLE_SHARE, message);
    let message = "the time was unwound by frame pointers, which can skip a caller and its loops";
    warn("frame-pointers", share_ending(Ending::RootByFramePointer), NOTABLE_SHARE, message);
    let message = "the time is in unoptimised code, whose hot loops may not be those of an optimised \
                   build; use --release with cargo, or -O2";
    warn("unoptimised", quality.unoptimised_s / total.cpu_s, 0.1, message);

    let lacks_debug_info =
        |scope: &Scope| scope.file.is_none() && scope.kind != ScopeKind::Placeholder;
    for (module, cpu_s) in time_by_module(survey, stacks, lacks_debug_info) {
        let message = format!(
            "the time is in code without debug info in {module} (or a library linked into it), so \
             its loops come from machine code and have no source lines; build it with -g (for Rust, \
             put `cargo run` after --), or give the folder of its debug file with --search-dir"
        );
        warn("no-debug-info", cpu_s / total.cpu_s, 5.0 * NOTABLE_SHARE, &message);
    }
    let is_unreadable =
        |scope: &Scope| scope.kind == ScopeKind::Placeholder && !scope.module.is_empty();
    for (module, cpu_s) in time_by_module(survey, stacks, is_unreadable) {
        let message = format!(
            "the time is in code that could not be read ({module}): it was generated at \
             run time, or its file is gone or has been rebuilt"
        );
        warn("unreadable-code", cpu_s / total.cpu_s, NOTABLE_SHARE, &message);
    }
    for module in resolver.missing_split_files() {
        let message = format!(
            "a .dwo or .dwp file of {module} was not found, so inlined functions and the loops that \
             call them are missing; give its folder with --search-dir"
        );
        warnings.push(Warning::new("split-debug-info-missing", message));
    }
    warnings.extend(source_warnings(survey, resolver));
    warnings
}

/// The time of the stacks whose innermost code outside the standard library `applies`.
fn time_by_module<'a>(
    survey: &'a Survey,
    stacks: &[Sampled],
    applies: fn(&Scope) -> bool,
) -> BTreeMap<&'a str, f64> {
    let mut times = BTreeMap::new();
    for stack in stacks {
        let mut outwards = stack.expanded.steps.iter().rev().map(|step| survey.scope(step.scope));
        if let Some(scope) = outwards
            .find(|scope| scope.kind != ScopeKind::LibraryFunction)
            .filter(|scope| applies(scope))
        {
            *times.entry(scope.module.as_str()).or_default() += stack.cpu_s;
        }
    }
    times
}

/// One for each faulty file that much time passed through, the hottest few of each kind.
fn source_warnings(survey: &Survey, resolver: &Resolver) -> Vec<Warning> {
    let mut times: BTreeMap<&Warning, f64> = BTreeMap::new();
    for (index, total) in survey.scope_totals().iter().enumerate() {
        if let Some(warning) =
            resolver.source_warning(ScopeId(index)).filter(|_| !survey.scopes[index].kind.is_loop())
        {
            *times.entry(warning).or_default() += total.cpu_s;
        }
    }
    let least_s = survey.total().cpu_s * NOTABLE_SHARE;
    let mut notable: Vec<_> = times.into_iter().filter(|&(_, cpu_s)| cpu_s >= least_s).collect();
    notable.sort_by(|(a, a_s), (b, b_s)| a.code.cmp(&b.code).then(b_s.total_cmp(a_s)));
    let mut warnings = Vec::new();
    for alike in notable.chunk_by(|(a, _), (b, _)| a.code == b.code) {
        warnings.extend(alike.iter().take(MOST_FILES_NAMED).map(|&(warning, _)| warning.clone()));
        if let more @ 1.. = alike.len().saturating_sub(MOST_FILES_NAMED) {
            warnings.push(Warning::new(
                &alike[0].0.code,
                format!("the same holds for {more} more of the source files"),
            ));
        }
    }
    warnings
}
