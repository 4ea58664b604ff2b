//! All that the tester knows of Advisor: trace, plan and rewrite, with no timing.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use advisor_dependencies::Traced;
use advisor_plan::Target;
use advisor_plan::evidence::Evidence;
use advisor_program::{LoopChoice, Program};
use advisor_results::advise::Obstacle;
use advisor_results::dependencies::{Site, Verdict};
use advisor_results::suitability::Schedule;
use advisor_rewrite::Request;
use advisor_source::Index;
use anyhow::{Context, Result, ensure};

use crate::project::Files;

pub struct Rewrite {
    /// Of the rewrites with one approach, Advisor takes the first that compiles.
    pub approach: u8,
    /// As the report would print them.
    pub assumptions: Vec<String>,
    edit: advisor_rewrite::Rewrite,
}

pub struct Offer {
    pub rewrites: Vec<Rewrite>,
}

pub struct Advice {
    /// For each loop, its offer or why it was refused.
    pub loops: Vec<Result<Offer, String>>,
    folder: PathBuf,
    index: Index,
}

/// `build` is a shell command that makes `run[0]`. The files of `loops` are within `folder`.
pub fn advise(
    folder: &Path,
    build: &str,
    run: &[String],
    loops: &[(PathBuf, u32)],
) -> Result<Advice> {
    let command = run.iter().map(Into::into).collect();
    let program = Program::new(command, Some(build.into()), folder.join(".advisor"));
    let choices: Vec<_> = (loops.iter())
        .map(|(file, line)| LoopChoice { file: folder.join(file), line: *line, column: None })
        .collect();
    let sites = program.find_sites(&choices)?;
    let files: Vec<_> = choices.iter().map(|choice| choice.file.as_path()).collect();
    let index = advisor_program::index_of(&program.prepare()?.units, &files, true);
    let mut traced = Traced::build(&program, &sites)?;
    traced.index = Some(&index);
    let checked = traced.check(None, &mut |command| {
        command.stdin(Stdio::null()).stdout(Stdio::null());
        Ok(())
    })?;
    ensure!(checked.exit_code == 0, "the traced run ended with status {}", checked.exit_code);
    let traces = || checked.dependencies.sites.iter().zip(&checked.evidence);
    let offers = choices.iter().enumerate().map(|(position, choice)| {
        let (site, evidence) = traces()
            .find(|(site, _)| Path::new(&site.file) == choice.file && site.line == choice.line)
            .ok_or("not traced")?;
        offer(&index, site, evidence, position)
    });
    Ok(Advice { loops: offers.collect(), folder: folder.to_owned(), index })
}

fn offer(
    index: &Index,
    site: &Site,
    evidence: &Evidence,
    position: usize,
) -> Result<Offer, String> {
    // A serial loop may be a search, or have a part that can be split off.
    if matches!(site.verdict, Verdict::Unknown | Verdict::NotRun) || !site.unobserved.is_empty() {
        return Err(format!("verdict: {:?}", site.verdict));
    }
    let file = Path::new(&site.file);
    let loops = index.file(file).ok_or("not parsed")?.loops();
    let code = loops.iter().find(|it| it.start.line == site.line).ok_or("no such loop")?;
    // Timing would choose the schedule, and a patch must hold under each.
    let schedule = [Schedule::Static, Schedule::Dynamic, Schedule::Guided][position % 3];
    let request = Request {
        schedule,
        chunk: None,
        least_trips: None,
        task_s: 1e-3,
        collapses: false,
        beside: &[],
    };
    let edits = advisor_rewrite::rewrites(
        Target { index, file, code, evidence, guidance: &Default::default() },
        request,
    )
    .map_err(|obstacle| match obstacle {
        Obstacle::Doubt(doubt) => format!("doubt: {:?}", doubt.cause),
        other => format!(
            "obstacle: {}",
            format!("{other:?}").split([' ', '(']).next().unwrap_or_default()
        ),
    })?;
    let rewrite = |edit: advisor_rewrite::Rewrite| {
        let assumptions =
            edit.assumptions.iter().map(advisor_report::advise::assumption_message).collect();
        Rewrite { approach: edit.approach, assumptions, edit }
    };
    Ok(Offer { rewrites: edits.into_iter().map(rewrite).collect() })
}

impl Advice {
    /// The files that these rewrites change. No two of them are for one loop.
    pub fn apply(&self, rewrites: &[&Rewrite]) -> Result<Files> {
        let edits: Vec<_> = rewrites.iter().map(|rewrite| &rewrite.edit).collect();
        let files =
            advisor_rewrite::rewritten(&self.index, &edits).context("two rewrites overlap")?;
        let change = |(file, bytes): (PathBuf, _)| {
            Ok((file.strip_prefix(&self.folder)?.to_owned(), String::from_utf8(bytes)?))
        };
        files.into_iter().map(change).collect()
    }
}
