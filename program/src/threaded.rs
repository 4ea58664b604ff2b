//! What a build needs for its sources to use rayon or OpenMP, and how a run of it gets its threads.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use advisor_results::Language;
use toml_edit::{Document, DocumentMut, Item};

use crate::CompiledUnit;
use crate::words::Word;

pub const OPENMP_FLAG: &str = "-fopenmp";
const RAYON_LINE: &str = "rayon = \"1\"";

/// What must be added to the build of one unit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Threading {
    Ready,
    Flag(&'static str),
    /// A `Cargo.toml`, and its new contents.
    Manifest(PathBuf, Vec<u8>),
    /// Cargo does not build it.
    Unavailable,
}

/// Makes rayon and OpenMP use this many threads.
pub fn use_threads(command: &mut Command, threads: u32, cores: u32) {
    command
        .env("RAYON_NUM_THREADS", threads.to_string())
        .env("OMP_NUM_THREADS", threads.to_string());
    if threads > cores {
        // Threads that spin would keep those that they wait for off the cores.
        command.env("OMP_WAIT_POLICY", "passive");
    }
}

/// The same build, which runs on one thread.
pub fn on_one_thread(built: &crate::Built) -> crate::Built {
    let mut alone = built.clone();
    for launch in &mut alone.launches {
        launch.env.extend(["RAYON_NUM_THREADS=1", "OMP_NUM_THREADS=1"].map(OsString::from));
    }
    alone
}

impl CompiledUnit {
    pub fn threading(&self) -> Threading {
        if self.language != Language::Rust {
            let is_ready = self.args.iter().any(|arg| arg.is_any(&[OPENMP_FLAG, "-fopenmp=*"]));
            return if is_ready { Threading::Ready } else { Threading::Flag(OPENMP_FLAG) };
        }
        let is_from_cargo = self.args.iter().any(|arg| arg.to_string_lossy().contains("metadata="));
        let manifest = self
            .main_file
            .ancestors()
            .map(|dir| dir.join("Cargo.toml"))
            .find(|path| path.is_file());
        let edit = |path: PathBuf| match with_rayon(&std::fs::read_to_string(&path).ok()?)? {
            Some(text) => Some(Threading::Manifest(path, text.into_bytes())),
            None => Some(Threading::Ready),
        };
        manifest.filter(|_| is_from_cargo).and_then(edit).unwrap_or(Threading::Unavailable)
    }

    /// A C or C++ unit as its compiler reads it with OpenMP on, with macros and headers expanded.
    pub fn expanded_for_openmp(&self) -> anyhow::Result<Vec<u8>> {
        let mut compiler = Command::new(&self.compiler);
        compiler.current_dir(&self.dir).env("CCACHE_DISABLE", "1").args(&self.args);
        compiler.args((self.threading() != Threading::Ready).then_some(OPENMP_FLAG));
        let language = if self.language == Language::Cpp { "-xc++" } else { "-xc" };
        let output = compiler.args(["-w", "-E", language]).arg(&self.main_file).output()?;
        anyhow::ensure!(
            output.status.success(),
            "{} cannot preprocess {} with {OPENMP_FLAG}; fix what it reports:\n{}",
            self.compiler.display(),
            self.main_file.display(),
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(output.stdout)
    }

    /// `contents` as rustfmt would have them in place of `file`, unless it cannot tell.
    pub fn formatted(&self, file: &Path, contents: &[u8]) -> Option<Vec<u8>> {
        let edition: Vec<&OsString> =
            self.args.iter().filter(|arg| arg.after("--edition=").is_some()).collect();
        let mut rustfmt = Command::new("rustfmt");
        rustfmt
            .args(edition)
            .current_dir(file.parent()?)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = rustfmt.stderr(Stdio::null()).spawn().ok()?;
        // It reads all of its input before it writes.
        let written = child.stdin.take()?.write_all(contents);
        let output = child.wait_with_output().ok()?;
        (written.is_ok() && output.status.success()).then_some(output.stdout)
    }
}

/// The manifest with one more line, or `Some(None)` if it needs none.
fn with_rayon(manifest: &str) -> Option<Option<String>> {
    let document = Document::parse(manifest).ok()?;
    let newline = if manifest.contains("\r\n") { "\r\n" } else { "\n" };
    let dependencies = document.get("dependencies");
    if let Some(rayon) = dependencies.and_then(|table| table.get("rayon")) {
        let is_optional = rayon.get("optional").and_then(Item::as_bool) == Some(true);
        return if is_optional { with_rayon_required(manifest).map(Some) } else { Some(None) };
    }
    let Some(table) = dependencies.and_then(Item::as_table).filter(|table| !table.is_implicit())
    else {
        let end = if manifest.ends_with('\n') { "" } else { newline };
        return dependencies.is_none_or(Item::is_table).then(|| {
            Some(format!("{manifest}{end}{newline}[dependencies]{newline}{RAYON_LINE}{newline}"))
        });
    };
    let earlier = table.get_values().into_iter().filter(|(keys, _)| keys[0].get() < "rayon");
    let header = table.span()?.start;
    let after = earlier.filter_map(|(_, value)| Some(value.span()?.end)).max().unwrap_or(header);
    let at = after + manifest[after..].find(['\r', '\n']).unwrap_or(manifest.len() - after);
    Some(Some(format!("{}{newline}{RAYON_LINE}{}", &manifest[..at], &manifest[at..])))
}

/// The manifest with its optional rayon always there, and the features that named it still valid.
fn with_rayon_required(manifest: &str) -> Option<String> {
    let mut document: DocumentMut = manifest.parse().ok()?;
    let rayon = &mut document["dependencies"]["rayon"];
    rayon.as_table_like_mut()?.remove("optional");
    rayon.as_inline_table_mut().into_iter().for_each(|table| table.fmt());
    let features = document.entry("features").or_insert(toml_edit::table()).as_table_like_mut()?;
    let mut is_a_feature = true;
    for list in features.iter_mut().filter_map(|(_, list)| list.as_array_mut()) {
        let count = list.len();
        list.retain(|entry| entry.as_str() != Some("dep:rayon"));
        is_a_feature &= list.len() == count;
        for entry in list.iter_mut() {
            if let Some(feature) = entry.as_str().and_then(|name| name.strip_prefix("rayon?/")) {
                *entry = format!("rayon/{feature}").into();
            }
        }
    }
    // An optional dependency is a feature too, unless `dep:` names it.
    if is_a_feature {
        features.entry("rayon").or_insert(toml_edit::value(toml_edit::Array::new()));
    }
    let newline = if manifest.contains("\r\n") { "\r\n" } else { "\n" };
    Some(document.to_string().lines().flat_map(|line| [line, newline]).collect())
}

#[cfg(test)]
mod tests {
    use super::with_rayon;

    #[test]
    fn rayon_takes_one_line_in_its_sorted_place() {
        let with = |manifest| with_rayon(manifest).flatten().unwrap();
        assert_eq!(
            with("[dependencies]\r\nlog = \"1\" # why\r\nserde = \"1\"\r\n"),
            "[dependencies]\r\nlog = \"1\" # why\r\nrayon = \"1\"\r\nserde = \"1\"\r\n"
        );
        assert_eq!(
            with("[dependencies]\n\n[workspace]\n"),
            "[dependencies]\nrayon = \"1\"\n\n[workspace]\n"
        );
        assert_eq!(
            with("[dependencies.log]\nversion = \"1\""),
            "[dependencies.log]\nversion = \"1\"\n\n[dependencies]\nrayon = \"1\"\n"
        );
        assert_eq!(with_rayon("[dependencies]\nrayon.workspace = true"), Some(None));
        assert_eq!(
            with("[dependencies]\nrayon = { version = \"1\", optional = true }\n"),
            "[dependencies]\nrayon = { version = \"1\" }\n\n[features]\nrayon = []\n"
        );
        assert_eq!(
            with(
                "[features]\nthreads = [\"dep:rayon\"]\n[dependencies.rayon]\noptional = true\nversion = \"1\"\n"
            ),
            "[features]\nthreads = []\n[dependencies.rayon]\nversion = \"1\"\n"
        );
    }
}
