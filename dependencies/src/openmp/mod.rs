//! Checks a program's own OpenMP regions.
//!
//! The directives are taken from the compiler's own preprocessed output, so macros, `_Pragma` and
//! conditions mean what they do in the user's build. They are rewritten to tell the team runtime
//! where they are, and the compiler lowers their clauses as usual.

mod columns;
mod directive;
mod rewrite;
mod unit;
mod variables;

use advisor_program::{
    BuildFailed, Marked, OPENMP_FLAG, Preprocessed, Program, Streams, Threading, Variant,
};
use advisor_results::{Language, Warning};
use anyhow::{Result, ensure};

use crate::trace::{self, Plan};
use crate::{Checked, TimeLimit, Traced, canary, diagnose};
pub use rewrite::Construct;
pub use unit::Found;
pub use variables::statement;

/// A build whose OpenMP threads take turns, ready to run.
pub struct TracedRegions {
    pub marked: Marked,
    found: Vec<Found>,
    pub warnings: Vec<Warning>,
    /// Its launches are different inputs, and not the test binaries of one command.
    pub goes_on_after_failure: bool,
}

impl TracedRegions {
    pub fn build(program: &Program) -> Result<Self> {
        ensure!(
            cfg!(target_arch = "x86_64"),
            "Advisor can only trace x86-64 programs; run this on such a machine"
        );
        program.ensure_rebuildable()?;
        let mut units = program.prepare()?.units;
        units.retain(|unit| unit.language != Language::Rust);
        let adds_flag = units.iter().all(|unit| unit.threading() != Threading::Ready);
        let mut variant = Variant::faithful("traced");
        let (mut found, mut plain, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for unit in units.iter().filter(|unit| unit::may_have_directives(unit)) {
            let expanded = unit.expanded_for_openmp()?;
            let (plain_text, here) = unit::rewritten(&expanded, unit, &Default::default());
            if let Some(first) = here.first().filter(|_| unit.threading() != Threading::Ready) {
                let outcome = if adds_flag {
                    "so it runs them serially; they were checked as if it had"
                } else {
                    "so its directives do nothing, and were not checked"
                };
                let message =
                    format!("the build compiles this file without {OPENMP_FLAG}, {outcome}");
                warnings.push(
                    Warning::new("no-openmp-flag", message)
                        .at(first.file.display().to_string(), first.line),
                );
            }
            if adds_flag || unit.threading() == Threading::Ready {
                let mut flagged = unit.clone();
                flagged.args.push(OPENMP_FLAG.into());
                let (text, _) =
                    unit::rewritten(&expanded, unit, &variables::shared_variables(&flagged, &here));
                let preprocessed = |text: Vec<u8>| Preprocessed {
                    main_file: unit.main_file.clone(),
                    args: unit.args.clone(),
                    text: text.into(),
                };
                variant.preprocessed.push(preprocessed(text));
                plain.push(preprocessed(plain_text));
                found.extend(here);
            }
        }
        found.sort_by(|left, right| (&left.file, left.line).cmp(&(&right.file, right.line)));
        let mut seen = rustc_hash::FxHashSet::default();
        found.retain(|found| seen.insert(found.clone()));
        let adds_flag = adds_flag && !found.is_empty();
        for flags in [&mut variant.gcc_flags, &mut variant.clang_flags] {
            flags.extend(adds_flag.then(|| OPENMP_FLAG.to_owned()));
        }
        let mut built = match if found.is_empty() {
            program.prepare()
        } else {
            program.build_variant(&variant)
        } {
            // The compiler may see other variables than libclang does.
            Err(error) if error.is::<BuildFailed>() => {
                program.build_variant(&Variant { preprocessed: plain, ..variant })?
            }
            other => other?,
        };
        let with_directives =
            units.iter().filter(|unit| found.iter().any(|found| unit.files.contains(&found.file)));
        canary::prove_compilers_of(with_directives)?;
        for unit in
            built.units.iter_mut().filter(|unit| adds_flag && unit.language != Language::Rust)
        {
            unit.args.push(OPENMP_FLAG.into());
        }
        Ok(Self {
            marked: Marked { built, files: Default::default() },
            found,
            warnings,
            goes_on_after_failure: false,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Runs the program, and judges each of its loops and regions.
    pub fn check(&self, time_limit: Option<TimeLimit>, streams: Streams) -> Result<Checked> {
        let mut plan = Plan::new(&self.marked, time_limit, None);
        plan.goes_on_after_failure = self.goes_on_after_failure;
        let (exit_code, observation) = Traced::observe(&self.marked, &plan, &mut |command| {
            if !self.is_empty() {
                advisor_program::take_turns(command)?;
            }
            streams(command)
        })?;
        let (dependencies, warnings) = advisor_source::on_parser_stack(|| {
            Ok(diagnose::openmp::diagnose(&observation, &plan, &self.marked, &self.found))
        })?;
        Ok(Checked {
            dependencies,
            evidence: Vec::new(),
            warnings: [self.warnings.clone(), warnings].concat(),
            exit_code,
            is_partial: observation.stopped_at.as_deref() == Some(trace::TIME_LIMIT),
        })
    }
}
