//! The stored records. Internal to Advisor, with no stable interface.
//!
//! The serialised form of these types is the stored format, and every released format must keep
//! opening: add fields with `#[serde(default)]`, and never rename or remove one.

pub mod advise;
pub mod dependencies;
mod patch;
mod store;
pub mod suitability;
pub mod survey;
pub mod verify;
pub mod waits;

use serde::{Deserialize, Serialize};

pub use store::{Project, load, save};

/// All that one run of a collecting verb found. Its reports need nothing else.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub invocation: Invocation,
    /// 128+N after signal N; absent when Advisor did not see the program end.
    pub program_exit: Option<i32>,
    pub warnings: Vec<Warning>,
    pub findings: Findings,
}

/// How the user ran the program, so that a report can print the next command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Invocation {
    pub command: Vec<String>,
    pub build: Option<String>,
    pub working_dir: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Findings {
    Survey(survey::Survey),
    Suitability(suitability::Suitability),
    Dependencies(dependencies::Dependencies),
    Advise(advise::Advice),
    Waits(waits::Waits),
    Verify(Box<verify::Verification>),
}

impl Findings {
    /// The verb that collects these findings.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Survey(_) => "survey",
            Self::Suitability(_) => "suitability",
            Self::Dependencies(_) => "dependencies",
            Self::Advise(_) => "advise",
            Self::Waits(_) => "waits",
            Self::Verify(_) => "verify",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Rust,
    C,
    Cpp,
}

/// A use of one of Advisor's macros in the source. This is listed, and never stored.
#[derive(Debug, Clone, Serialize)]
pub struct Annotation {
    /// The macro, as it is written.
    pub kind: String,
    pub name: String,
    pub file: String,
    pub line: u32,
}

/// Something that limits how far a result can be trusted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), file: None, line: None }
    }

    #[must_use]
    pub fn at(self, file: impl Into<String>, line: u32) -> Self {
        Self { file: Some(file.into()), line: Some(line), ..self }
    }
}
