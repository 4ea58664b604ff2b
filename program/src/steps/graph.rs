//! Which step made the files that each other step read.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use advisor_runtime::build::log::Invocation;
use rayon::prelude::*;

use super::{CompiledUnit, Product, Step};
use crate::words::resolve;

/// Steps are named by their index, and come after those that they depend on.
#[derive(Default)]
pub(crate) struct Graph {
    pub steps: Vec<Step>,
    /// For each step, the steps that made its inputs.
    pub producers: Vec<Vec<usize>>,
    /// The programs and shared libraries that the build left: each file and the step that linked it.
    pub products: Vec<(PathBuf, usize)>,
    last_writers: HashMap<PathBuf, usize>,
}

impl Graph {
    /// With `only`, other executables are no part of the program.
    pub fn new(invocations: &[Invocation], only: Option<&[PathBuf]>) -> Self {
        let mut graph = Self { steps: super::parse(invocations), ..Self::default() };
        for (index, step) in graph.steps.iter().enumerate() {
            let producers = step.inputs.iter().filter_map(|input| graph.last_writers.get(input));
            graph.producers.push(producers.copied().collect());
            graph.last_writers.extend(step.outputs.iter().map(|output| (output.clone(), index)));
        }
        let files =
            only.map_or_else(|| graph.last_writers.keys().cloned().collect(), <[_]>::to_vec);
        let products =
            files.into_iter().filter_map(|file| Some((file.clone(), graph.linker_of(&file)?)));
        graph.products = products.collect();
        graph.products.sort();

        // This leaves out configure tests, build scripts and what cargo built for other commands.
        let mut is_used = vec![false; graph.steps.len()];
        graph.products.iter().for_each(|(_, step)| is_used[*step] = true);
        for index in (0..is_used.len()).rev() {
            if is_used[index] {
                graph.producers[index].iter().for_each(|&producer| is_used[producer] = true);
            }
        }
        graph.steps.par_iter_mut().zip(is_used).filter(|(_, is_used)| *is_used).for_each(
            |(step, _)| {
                step.units = step.recipe.iter().flat_map(|recipe| recipe.units()).collect();
            },
        );
        graph
    }

    pub fn units(&self) -> Vec<CompiledUnit> {
        self.steps.iter().flat_map(|step| step.units.clone()).collect()
    }

    /// The step that linked the program or shared library at `path`, or the one it is a copy of.
    pub fn linker_of(&self, path: &Path) -> Option<usize> {
        let path = resolve(Path::new(""), path);
        let length = fs::metadata(&path).ok()?.len();
        let is_linked = |step: usize| self.steps[step].product != Product::Intermediate;
        let Some(mut step) = self.last_writers.get(&path).copied() else {
            // cargo and `cmake --install` copy without running a tool.
            return (0..self.steps.len()).rev().filter(|&step| is_linked(step)).find(|&step| {
                let output = &self.steps[step].outputs[0];
                fs::metadata(output).is_ok_and(|output| output.len() == length)
                    && fs::read(output).ok() == fs::read(&path).ok()
            });
        };
        while self.steps[step].recipe.is_none() {
            match self.producers[step].first() {
                Some(&producer) => step = producer,
                None => return None,
            }
        }
        Some(step).filter(|&step| is_linked(step))
    }

    /// Whether the step's outputs are still where it put them.
    pub fn is_intact(&self, step: usize) -> bool {
        let outputs = &self.steps[step].outputs;
        outputs.iter().all(|output| self.last_writers[output] == step && output.exists())
    }
}
