//! What a patched run must give, as learnt from runs without the patch.

use std::collections::{BTreeMap, BTreeSet};

use advisor_results::advise::{Evidence, Failure};

use super::banner::changed_result;
use super::expected::{Difference, Expected};
use super::outputs::{Output, Outputs};
use super::rules::Tolerance;

pub(super) struct Reference {
    /// `None` for a file that is removed.
    expected: BTreeMap<Output, Option<Expected>>,
    /// The files that the user did not name, and that differ from run to run anyway.
    varying: BTreeSet<Output>,
    /// Whether some runs write files that others do not, as under random names.
    names_vary: bool,
}

fn failure(output: &Output, threads: u32, difference: Difference) -> Failure {
    let Difference { serial, parallel } = difference;
    Failure::Output { threads, file: output.file().map(str::to_owned), serial, parallel }
}

impl Reference {
    pub fn new(outputs: Outputs, seconds: f64) -> Self {
        let expect =
            |(output, bytes): (_, Option<_>)| (output, bytes.map(|it| Expected::new(it, seconds)));
        let expected = outputs.into_iter().map(expect).collect();
        Self { expected, varying: BTreeSet::new(), names_vary: false }
    }

    /// Notes where another run without the patch differs by more than `tolerance`.
    pub fn learn(&mut self, outputs: &Outputs, tolerance: Tolerance) {
        self.names_vary |= outputs.keys().any(|output| self.is_new(output));
        self.expected.retain(|output, expected| {
            let is_steady = match (expected, outputs.get(output)) {
                (Some(expected), Some(Some(bytes))) if matches!(output, Output::Noticed(_)) => {
                    expected.difference(bytes, tolerance).is_none()
                }
                (Some(expected), Some(Some(bytes))) => {
                    expected.learn(bytes, tolerance);
                    true
                }
                (None, Some(None)) => true,
                _ => false,
            };
            self.varying.extend((!is_steady).then(|| output.clone()));
            is_steady
        });
    }

    /// Whether any two runs have differed.
    pub fn has_varied(&self) -> bool {
        !self.varying.is_empty() || self.expected.values().flatten().any(Expected::has_varied)
    }

    pub fn fault(&self, outputs: &Outputs, threads: u32, tolerance: Tolerance) -> Option<Failure> {
        self.first_fault(outputs, threads, |expected, bytes| expected.difference(bytes, tolerance))
    }

    /// As [`Self::fault`], for a build whose flags may switch on more output.
    pub fn fault_beyond_banners(
        &self,
        outputs: &Outputs,
        threads: u32,
        tolerance: Tolerance,
    ) -> Option<Failure> {
        self.first_fault(outputs, threads, |expected, bytes| {
            changed_result(expected, bytes, threads, tolerance)
        })
    }

    fn first_fault(
        &self,
        outputs: &Outputs,
        threads: u32,
        difference: impl Fn(&Expected, &[u8]) -> Option<Difference>,
    ) -> Option<Failure> {
        let wrong = self.expected.iter().find_map(|(output, expected)| {
            let file = || output.file().unwrap_or_default().to_owned();
            match (expected, outputs.get(output)) {
                (Some(expected), Some(Some(bytes))) => {
                    Some(failure(output, threads, difference(expected, bytes)?))
                }
                (Some(_), _) => Some(Failure::NotWritten { file: file() }),
                (None, Some(None)) => None,
                (None, _) => Some(Failure::NotRemoved { file: file() }),
            }
        });
        let unexpected = outputs.keys().find(|output| !self.names_vary && self.is_new(output));
        wrong.or_else(|| Some(Failure::AlsoChanged { file: unexpected?.file()?.into() }))
    }

    fn is_new(&self, output: &Output) -> bool {
        !self.expected.contains_key(output) && !self.varying.contains(output)
    }

    /// The parts of the evidence that say what is compared.
    pub fn evidence(&self) -> Evidence {
        let written =
            || self.expected.iter().filter_map(|(output, it)| Some((output, it.as_ref()?)));
        let telling: Vec<_> =
            written().filter(|(_, it)| it.shows_result()).map(|(output, _)| output).collect();
        let names = |output: &Output| output.file().map(str::to_owned);
        Evidence {
            compared_stdout: telling.contains(&&Output::Stdout),
            files: telling.into_iter().filter_map(names).collect(),
            varying_files: self.varying.iter().filter_map(names).collect(),
            varying_lines: written()
                .flat_map(|(_, it)| it.varying_lines())
                .take(super::expected::SHOWN_LINES)
                .collect(),
            ..Evidence::default()
        }
    }
}
