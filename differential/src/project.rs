//! The files of a program with many loops.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::Language;
use crate::functions::{self, MARKER};
use crate::grammar::Loop;

/// Contents by path within the project's folder.
pub type Files = BTreeMap<PathBuf, String>;

pub struct Project {
    pub language: Language,
    pub files: Files,
    /// The file and line of each loop.
    pub places: Vec<(PathBuf, u32)>,
    /// The code of each loop.
    pub sources: Vec<String>,
}

const RUST_IMPORTS: &str =
    "use crate::callees::*;\nuse crate::support::*;\nuse crate::work::*;\n\n";

impl Project {
    pub fn new(language: Language, loops: &[Loop]) -> Self {
        let mut project =
            Self { language, files: Files::new(), places: Vec::new(), sources: Vec::new() };
        let numbers = || 0..loops.len();
        if language == Language::Rust {
            project.add("main", include_str!("../support/rust/main.rs"));
            project.add("support", include_str!("../support/rust/support.rs"));
            project.add("callees", include_str!("../support/rust/callees.rs"));
            project.add("work", include_str!("../support/rust/work.rs"));
            for (number, drawn) in loops.iter().enumerate() {
                let module = format!("loops/loop_{number}");
                project.add(&module, RUST_IMPORTS);
                project.add_loop(&module, drawn);
                project.add("loops", &format!("mod loop_{number};\n"));
            }
            let table: String = numbers().map(|n| format!("    loop_{n}::run_{n},\n")).collect();
            let table =
                format!("\npub const LOOPS: &[fn(&crate::support::Input)] = &[\n{table}];\n");
            project.add("loops", &table);
        } else {
            project.files.insert("support.h".into(), include_str!("../support/c/support.h").into());
            project.add("main", include_str!("../support/c/main.c"));
            project.add("callees", include_str!("../support/c/callees.c"));
            project.add("work", include_str!("../support/c/work.c"));
            project.add("loops", include_str!("../support/c/includes.h"));
            loops.iter().for_each(|drawn| project.add_loop("loops", drawn));
            let table: String = numbers().map(|n| format!("    run_{n},\n")).collect();
            let table = format!("void (*const loops[])(const struct input *) = {{\n{table}}};\n");
            project.add("loops", &table);
        }
        project
    }

    /// Appends to a file, and gives the number of lines that it had.
    fn add(&mut self, stem: &str, text: &str) -> usize {
        let file = self.files.entry(self.language.file(stem)).or_default();
        let lines = file.lines().count();
        *file += text;
        lines
    }

    fn add_loop(&mut self, stem: &str, drawn: &Loop) {
        let (code, line) = functions::print(drawn, self.sources.len(), self.language);
        let line = self.add(stem, &code) + line;
        self.places.push((self.language.file(stem), line as u32));
        self.sources.push(code);
    }

    /// The program with these changes, and with a `work` that gives the same values but pauses.
    /// Advisor never sees the pauses, which would be a reason to refuse every loop.
    pub fn patched(&self, changes: Files) -> Files {
        let uneven = match self.language {
            Language::Rust => include_str!("../support/rust/uneven_work.rs"),
            Language::C | Language::Cpp => include_str!("../support/c/uneven_work.c"),
        };
        let work = (self.language.file("work"), uneven.to_owned());
        self.files.clone().into_iter().chain(changes).chain([work]).collect()
    }
}

/// The loop whose code holds this line, in a file that may have been patched.
pub fn loop_at(contents: &str, line: usize) -> Option<usize> {
    let heading =
        contents.lines().take(line).filter_map(|line| line.strip_prefix(MARKER)).last()?;
    heading.split(':').next()?.parse().ok()
}

pub fn write(files: &Files, folder: &Path) -> Result<()> {
    for (name, contents) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, contents))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
