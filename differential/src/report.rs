//! What the tester found, and its wording.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use crate::inputs::TRACED;

const REASONS_SHOWN: usize = 12;

/// A patch that did not behave as its serial loop, with no assumption to excuse it.
pub struct Difference {
    pub source: String,
    pub patch: String,
    pub assumptions: Vec<String>,
    pub compiler: &'static str,
    pub threads: usize,
    pub input: &'static str,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub serial: String,
    pub patched: String,
}

/// What became of one loop.
#[derive(Default)]
pub struct Tested {
    pub is_safe: bool,
    /// One of its rewrites compiled.
    pub is_patched: bool,
    /// Advisor's reason, or else the first complaint of a compiler.
    pub refusal: Option<String>,
    pub was_excused: bool,
    pub difference: Option<Difference>,
}

#[derive(Default)]
pub struct Report {
    pub loops: Vec<Tested>,
}

impl Report {
    pub fn count(&self, holds: impl Fn(&Tested) -> bool) -> usize {
        self.loops.iter().filter(|tested| holds(tested)).count()
    }

    pub fn differences(&self) -> impl Iterator<Item = &Difference> {
        self.loops.iter().filter_map(|tested| tested.difference.as_ref())
    }

    /// Why safe loops got no patch, commonest first.
    fn refusals(&self) -> Vec<(String, usize)> {
        let mut counts = BTreeMap::new();
        for tested in self.loops.iter().filter(|tested| tested.is_safe && !tested.is_patched) {
            // Reasons that differ only in the code that they quote, or in a number, count as one.
            let parts = tested.refusal.as_deref().unwrap_or("no rewrite").split('`').step_by(2);
            let reason = parts.collect::<Vec<_>>().join("`…`").replace(char::is_numeric, "");
            *counts.entry(reason).or_insert(0) += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { source, patch, compiler, threads, input, serial, patched, .. } = self;
        writeln!(out, "differs on the input \"{input}\", with {compiler} and {threads} thread(s)")?;
        writeln!(out, "  command: {} {}", self.program.display(), self.arguments.join(" "))?;
        writeln!(out, "  serial:  {serial}\n  patched: {patched}")?;
        for assumption in &self.assumptions {
            writeln!(out, "  assumes: {assumption}")?;
        }
        write!(out, "\n{source}{patch}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.differences().try_for_each(|difference| writeln!(out, "{difference}"))?;
        let on_traced = self.differences().filter(|found| found.input == TRACED.name).count();
        let rows = [
            (self.loops.len(), "loops"),
            (self.count(|it| it.is_safe), "safe loops"),
            (self.count(|it| it.is_safe && it.is_patched), "safe loops patched"),
            (self.count(|it| !it.is_safe && it.is_patched), "other loops patched"),
            (self.count(|it| it.was_excused), "patches that differ within an assumption"),
            (self.differences().count(), "patches that differ outside an assumption"),
            (on_traced, "of those on the traced input, which `advise` compares too"),
        ];
        rows.iter().try_for_each(|(count, what)| writeln!(out, "{count:>6}  {what}"))?;
        writeln!(out, "\nWhy safe loops got no patch:")?;
        (self.refusals().iter().take(REASONS_SHOWN))
            .try_for_each(|(reason, count)| writeln!(out, "{count:>6}  {reason}"))
    }
}
