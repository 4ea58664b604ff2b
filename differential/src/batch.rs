//! Takes one program's loops through Advisor, and compares each patch with its serial loop.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use anyhow::{Result, bail};
use similar::TextDiff;

use crate::advisor::{self, Advice, Rewrite};
use crate::compiler::{Compiler, PROGRAM, Rejection};
use crate::excuse::is_excused;
use crate::grammar::Loop;
use crate::inputs::{INPUTS, TRACED};
use crate::project::{self, Project};
use crate::report::{Difference, Tested};
use crate::run::{Behaviour, run};

const THREADS: [usize; 3] = [1, 2, 7];

/// At most one rewrite for each loop, by the loop's number.
type Chosen<'a> = BTreeMap<usize, &'a Rewrite>;

struct Batch<'a> {
    loops: &'a [Loop],
    project: &'a Project,
    advice: &'a Advice,
    folder: &'a Path,
    /// By input, then by loop.
    serial: Vec<Vec<Behaviour>>,
    tested: Vec<Tested>,
    builds: usize,
}

/// The first of `compilers` builds the program that is traced.
pub fn test(
    project: &Project,
    loops: &[Loop],
    compilers: &[Compiler],
    folder: &Path,
) -> Result<Vec<Tested>> {
    let original = folder.join("serial");
    project::write(&project.files, &original)?;
    let all: Vec<_> = (0..loops.len()).collect();
    let build = format!(
        "cd {} && {}",
        shlex::try_quote(&original.to_string_lossy())?,
        compilers[0].command().join(" ")
    );
    let program = original.join(PROGRAM);
    let traced = [vec![program.display().to_string()], TRACED.arguments(0, &all)].concat();
    // Advisor's build leaves the serial program behind.
    let advice = advisor::advise(&original, &build, &traced, &project.places)?;
    let serial = INPUTS.iter().map(|input| run(&program, input, 1, &all)).collect::<Result<_>>()?;
    let tested = (loops.iter().zip(&advice.loops))
        .map(|(drawn, offer)| Tested {
            is_safe: drawn.is_safe,
            refusal: offer.as_ref().err().cloned(),
            ..Tested::default()
        })
        .collect();
    let mut batch = Batch { loops, project, advice: &advice, folder, serial, tested, builds: 0 };
    compilers.iter().try_for_each(|compiler| batch.try_rewrites(compiler))?;
    Ok(batch.tested)
}

impl<'a> Batch<'a> {
    /// Each round builds the next rewrite of every loop that has one left.
    fn try_rewrites(&mut self, compiler: &Compiler) -> Result<()> {
        let mut untried: Vec<VecDeque<&Rewrite>> = (self.advice.loops.iter())
            .map(|offer| offer.iter().flat_map(|offer| &offer.rewrites).collect())
            .collect();
        loop {
            let chosen: Chosen = (untried.iter().enumerate())
                .filter_map(|(number, rewrites)| Some((number, *rewrites.front()?)))
                .collect();
            if chosen.is_empty() {
                return Ok(());
            }
            self.try_together(compiler, &chosen, &mut untried)?;
        }
    }

    /// Takes at least one of `chosen` off `untried`.
    fn try_together(
        &mut self,
        compiler: &Compiler,
        chosen: &Chosen<'a>,
        untried: &mut [VecDeque<&'a Rewrite>],
    ) -> Result<()> {
        let changes = self.advice.apply(&chosen.values().copied().collect::<Vec<_>>())?;
        self.builds += 1;
        let folder = self.folder.join(format!("patched-{}-{}", self.builds, compiler.name));
        let Rejection { output, mut errors } =
            match compiler.build_patched(&self.project.patched(changes), &folder)? {
                Ok(program) => {
                    for (&number, built) in chosen {
                        untried[number].retain(|rewrite| rewrite.approach != built.approach);
                        self.tested[number].is_patched = true;
                    }
                    return self.compare(compiler, &program, chosen);
                }
                Err(rejection) => rejection,
            };
        errors.retain(|number, _| chosen.contains_key(number));
        let numbers: Vec<_> = chosen.keys().copied().collect();
        if errors.is_empty() {
            // No error is within a loop's code, so only halving can tell whose it is.
            let &[number] = &numbers[..] else {
                let mut first = chosen.clone();
                let second = first.split_off(&numbers[numbers.len() / 2]);
                self.try_together(compiler, &first, untried)?;
                return self.try_together(compiler, &second, untried);
            };
            let unpatched = self.project.patched(Default::default());
            if let Err(rejection) = compiler.build_patched(&unpatched, &folder.join("unpatched"))? {
                bail!("{} cannot build with threads:\n{}", compiler.name, rejection.output);
            }
            let error = output.lines().find(|line| line.contains("error"));
            errors.insert(number, error.unwrap_or_default().to_owned());
        }
        for (number, error) in errors {
            untried[number].pop_front();
            self.tested[number].refusal.get_or_insert(format!("does not compile: {error}"));
        }
        Ok(())
    }

    fn compare(&mut self, compiler: &Compiler, program: &Path, chosen: &Chosen) -> Result<()> {
        for (position, input) in INPUTS.iter().enumerate() {
            for threads in THREADS {
                // One difference for a loop is enough.
                let mut numbers: Vec<_> = chosen.keys().copied().collect();
                numbers.retain(|&number| self.tested[number].difference.is_none());
                for (&number, patched) in
                    numbers.iter().zip(run(program, input, threads, &numbers)?)
                {
                    let serial = &self.serial[position][number];
                    let Some(offer) = chosen.get(&number) else { continue };
                    if *serial == patched {
                        continue;
                    }
                    let breaks = &self.loops[number].breaks;
                    if is_excused(&offer.assumptions, breaks, input, [serial, &patched]) {
                        self.tested[number].was_excused = true;
                        continue;
                    }
                    self.tested[number].difference = Some(Difference {
                        source: self.project.sources[number].clone(),
                        patch: self.patch(offer)?,
                        assumptions: offer.assumptions.clone(),
                        compiler: compiler.name,
                        threads,
                        input: input.name,
                        program: program.to_owned(),
                        arguments: input.arguments(0, &[number]),
                        serial: serial.to_string(),
                        patched: patched.to_string(),
                    });
                }
            }
        }
        Ok(())
    }

    fn patch(&self, rewrite: &Rewrite) -> Result<String> {
        let mut patch = String::new();
        for (path, after) in self.advice.apply(&[rewrite])? {
            let before = self.project.files.get(&path).map_or("", String::as_str);
            let name = path.display().to_string();
            let diff = TextDiff::from_lines(before, after.as_str());
            patch += &diff.unified_diff().context_radius(1).header(&name, &name).to_string();
        }
        Ok(patch)
    }
}
