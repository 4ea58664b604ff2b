//! What each logged command read and wrote, and how to run it again with other inputs.

mod archive;
mod copy;
mod dep_info;
mod driver;
mod driver_args;
mod graph;
mod rustc;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use advisor_results::Language;
use advisor_runtime::build::log::Invocation;
use advisor_runtime::build::tool::{Tool, recognise};
use anyhow::Result;

pub(crate) use graph::Graph;

use crate::{Variant, run};

/// One C or C++ translation unit, or one Rust crate.
#[derive(Debug, Clone)]
pub struct CompiledUnit {
    pub language: Language,
    /// A full path with no symbolic links, as are `files`.
    pub main_file: PathBuf,
    /// Where the compiler ran.
    pub dir: PathBuf,
    pub compiler: PathBuf,
    /// The compiler's options, without the sources, the outputs and the libraries to link.
    pub args: Vec<OsString>,
    /// Every source and header that it read, but for the system's.
    pub files: Vec<PathBuf>,
}

/// A command that makes `outputs` from `inputs` and from the sources of its `units`.
pub(crate) struct Step {
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    pub product: Product,
    pub units: Vec<CompiledUnit>,
    /// Absent for a copy, whose variant is that of its input.
    pub recipe: Option<Box<dyn Recipe>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Product {
    Intermediate,
    Executable,
    SharedLibrary { soname: Option<OsString> },
}

pub(crate) trait Recipe: Send + Sync {
    /// The units that it compiles. This may run the compiler.
    fn units(&self) -> Vec<CompiledUnit>;
    /// Whether `variant` needs other options than the user's, whatever it edits.
    fn is_changed_by(&self, variant: &Variant) -> bool;
    /// A command that writes the step's outputs, under the same names, into `replay.out_dir`.
    fn command(&self, replay: &Replay) -> Result<Command>;
}

/// What a step is run again with.
pub(crate) struct Replay<'a> {
    pub variant: &'a Variant,
    /// The user's files, and the rebuilt ones to use instead.
    pub rebuilt: &'a BTreeMap<PathBuf, PathBuf>,
    pub reads_edits: bool,
    /// For what several steps share.
    pub shared_dir: &'a Path,
    pub out_dir: &'a Path,
}

/// A tool, with the folder and environment that the build gave it.
#[derive(Clone)]
struct Logged {
    program: OsString,
    dir: PathBuf,
    env: Vec<OsString>,
}

impl Logged {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.dir).stdin(Stdio::null());
        run::change_env(&mut command, &self.env);
        // ccache may be standing in under a compiler's name.
        command.env("CCACHE_DISABLE", "1");
        command
    }
}

/// Turns the log into steps, in order. Commands that make no code give none.
fn parse(invocations: &[Invocation]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut archives = archive::Members::default();
    for invocation in invocations {
        let Some((tool, [program, args @ ..])) = recognise(&invocation.words) else { continue };
        let Invocation { dir, env, response_files, .. } = invocation;
        let logged = Logged { program: program.clone(), dir: dir.clone(), env: env.clone() };
        let args: Vec<_> =
            args.iter().flat_map(|word| expand(word, tool, response_files)).collect();
        match tool {
            Tool::Driver | Tool::Linker => steps.extend(driver::steps(&logged, tool, &args)),
            Tool::Rustc => steps.extend(rustc::step(logged, &args)),
            Tool::Archiver => steps.extend(archives.step(logged, &args)),
            Tool::Copier => steps.extend(copy::copied(dir, &args)),
            Tool::Stripper => steps.extend(copy::stripped(&logged, &args)),
            Tool::Launch => {}
        }
    }
    steps
}

/// The words of a response file, or else `word` itself.
fn expand(word: &OsString, tool: Tool, response_files: &[OsString]) -> Vec<OsString> {
    let Some([_, contents]) = response_files.chunks(2).find(|pair| pair[0] == *word) else {
        return vec![word.clone()];
    };
    if tool == Tool::Rustc {
        let lines = contents.as_bytes().split(|&byte| byte == b'\n');
        lines.filter(|line| !line.is_empty()).map(|line| OsStr::from_bytes(line).into()).collect()
    } else {
        shlex::bytes::Shlex::new(contents.as_bytes()).map(OsString::from_vec).collect()
    }
}
