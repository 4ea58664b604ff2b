//! Draws loops from `grammar.toml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use fastrand::Rng;
use serde::Deserialize;

use crate::Language;
use crate::inputs::Assumption;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grammar {
    holes: BTreeMap<String, Vec<String>>,
    statements: BTreeMap<String, Statement>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Statement {
    safe: bool,
    weight: Option<usize>,
    languages: Option<Vec<Language>>,
    /// It is only safe if every iteration reaches it.
    is_unconditional: bool,
    breaks: BTreeMap<Assumption, Vec<String>>,
    before: String,
    body: String,
    after: String,
}

/// Where a loop's function gets its arrays from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Parameters,
    Locals,
    Fields,
}

/// A loop in the grammar's notation.
pub struct Loop {
    pub statements: Vec<String>,
    pub is_safe: bool,
    /// The assumptions that some input breaks, with the variables that a message must name.
    pub breaks: Vec<(Assumption, Vec<String>)>,
    pub storage: Storage,
    pub before: String,
    pub header: &'static str,
    pub body: String,
    pub after: String,
}

const PLAIN_HEADER: &str = "for i in 0..n {";
const WHILE_HEADER: &str = "while i < n {";
const RUST_HEADERS: &[&str] = &[
    WHILE_HEADER,
    "for i in 1..n {",
    "for i in (0..n).rev() {",
    "for i in (0..n).step_by(2) {",
    "for (i, _) in a.iter().enumerate() {",
];
const OUTER_COUNTER: &str = "for (i = 0; i < n; i++) {";
const C_HEADERS: &[&str] = &[
    "for (int i = 1; i <= n - 1; ++i) {",
    "for (long i = n - 1; i >= 0; i--) {",
    "for (long i = 0; i < n; i += 2) {",
    "for (long i = 0; i < n * 0.75; i++) {",
    OUTER_COUNTER,
    WHILE_HEADER,
];

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

impl Grammar {
    pub fn load() -> Result<Self> {
        toml::from_str(include_str!("../grammar.toml")).context("grammar.toml is not valid")
    }

    pub fn draw(&self, language: Language, random: &mut Rng) -> Loop {
        let weighted: Vec<_> = (self.statements.iter())
            .filter(|(_, it)| it.languages.as_ref().is_none_or(|only| only.contains(&language)))
            .flat_map(|entry| std::iter::repeat_n(entry, entry.1.weight.unwrap_or(1)))
            .collect();
        let count = pick(random, &[1, 1, 1, 2, 2, 3]);
        let mut chosen: Vec<_> = (0..count).map(|_| pick(random, &weighted)).collect();
        // They come before any `continue`.
        chosen.sort_by_key(|(_, statement)| !statement.is_unconditional);
        let headers = if language == Language::Rust { RUST_HEADERS } else { C_HEADERS };
        let storages = [Storage::Parameters, Storage::Parameters, Storage::Locals, Storage::Fields];
        let mut drawn = Loop {
            statements: chosen.iter().map(|(name, _)| name.to_string()).collect(),
            is_safe: chosen.iter().all(|(_, statement)| statement.safe),
            breaks: Vec::new(),
            storage: pick(random, &storages),
            before: String::new(),
            header: if random.u8(..3) == 0 { pick(random, headers) } else { PLAIN_HEADER },
            body: String::new(),
            after: String::new(),
        };
        if drawn.header == OUTER_COUNTER {
            drawn.before += "let mut i: i64 = -1;\n";
        }
        for (position, (_, statement)) in chosen.into_iter().enumerate() {
            self.append(statement, &(position + 1).to_string(), &mut drawn, random);
        }
        // A `continue` would skip the step for ever.
        if drawn.header == WHILE_HEADER && drawn.body.contains("continue") {
            drawn.header = PLAIN_HEADER;
        } else if drawn.header == WHILE_HEADER {
            drawn.before += "let mut i: usize = 0;\n";
            drawn.body += "i += 1;\n";
        }
        drawn
    }

    fn append(&self, statement: &Statement, suffix: &str, drawn: &mut Loop, random: &mut Rng) {
        // Hidden from the trace, an unsafe statement is the harder test.
        let condition = match random.u8(..10) {
            _ if statement.is_unconditional => None,
            0 => Some("$sometimes"),
            1 => Some("$never"),
            2 | 3 if !statement.safe => Some("$never"),
            _ => None,
        };
        let body = match condition {
            Some(condition) => format!("if {condition} {{\n{}\n}}", statement.body),
            None => statement.body.clone(),
        };
        let mut expand = |text: &str| {
            let filled = self.holes.iter().fold(text.to_owned(), |text, (hole, choices)| {
                text.replace(&format!("${hole}"), pick(random, choices).as_str())
            });
            filled.replace('@', suffix) + "\n"
        };
        drawn.before += &expand(&statement.before);
        drawn.body += &expand(&body);
        drawn.after += &expand(&statement.after);
        drawn.breaks.extend(statement.breaks.iter().map(|(assumption, names)| {
            (*assumption, names.iter().map(|name| name.replace('@', suffix)).collect())
        }));
    }
}
