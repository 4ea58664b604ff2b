//! The pauses and thread names that the program gives through ITT.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use advisor_program::Scratch;
use advisor_runtime::itt::log::{self, Entry};
use anyhow::{Context, Result};

const NAME: &str = "itt";

pub struct IttLog {
    /// The file is in a folder of Advisor's, so that it is not taken for one of the program's.
    dir: Scratch,
    file: File,
    /// The start of an entry whose end has not been read.
    pending: Vec<u8>,
}

impl IttLog {
    pub fn new() -> Result<Self> {
        let dir = advisor_program::temp_dir_even_if_full()?;
        let file = File::create_new(dir.path().join(NAME))
            .context("cannot make a temporary file; check TMPDIR")?;
        Ok(Self { dir, file, pending: Vec::new() })
    }

    pub fn connect(&self, command: &mut Command) -> Result<()> {
        advisor_program::collect_itt(command.env(log::PATH, self.dir.path().join(NAME)))
    }

    /// The entries since the last call.
    pub fn take(&mut self) -> Vec<Entry> {
        self.file.read_to_end(&mut self.pending).ok();
        let whole =
            self.pending.iter().rposition(|&byte| byte == Entry::END).map_or(0, |end| end + 1);
        let bytes: Vec<_> = self.pending.drain(..whole).collect();
        bytes.split(|&byte| byte == Entry::END).filter_map(Entry::parse).collect()
    }
}
