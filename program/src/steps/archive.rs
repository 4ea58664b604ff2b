//! Static libraries.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{CompiledUnit, Logged, Product, Recipe, Replay, Step};
use crate::Variant;
use crate::words::{Word, resolve};

/// What has been put into each archive so far: builds often fill one in several commands.
#[derive(Default)]
pub(super) struct Members(HashMap<PathBuf, Vec<PathBuf>>);

struct Archive {
    tool: Logged,
    path: PathBuf,
    members: Vec<PathBuf>,
}

impl Members {
    pub fn step(&mut self, tool: Logged, args: &[OsString]) -> Option<Step> {
        let (keys, files): (Vec<_>, Vec<_>) =
            args.iter().enumerate().partition(|(at, word)| *at == 0 || word.is_any(&["-*"]));
        let adds =
            |key: &OsStr| !key.is_any(&["--*"]) && key.to_string_lossy().contains(['r', 'q']);
        keys.iter().find(|(_, key)| adds(key))?;
        let mut files = files.into_iter().map(|(_, file)| resolve(&tool.dir, file));
        let path = files.next()?;
        let members = self.0.entry(path.clone()).or_default();
        for file in files {
            if !members.contains(&file) {
                members.push(file);
            }
        }
        Some(Step {
            inputs: members.clone(),
            outputs: vec![path.clone()],
            product: Product::Intermediate,
            units: Vec::new(),
            recipe: Some(Box::new(Archive { tool, path, members: members.clone() })),
        })
    }
}

impl Recipe for Archive {
    fn units(&self) -> Vec<CompiledUnit> {
        Vec::new()
    }

    fn is_changed_by(&self, _: &Variant) -> bool {
        false
    }

    fn command(&self, replay: &Replay) -> Result<Command> {
        let output = replay.out_dir.join(self.path.file_name().context("an archive has a name")?);
        let listing = self.tool.command().arg("t").arg(&self.path).output()?.stdout;
        let listed: Vec<_> = listing
            .split(|&byte| byte == b'\n')
            .filter_map(|line| Path::new(OsStr::from_bytes(line)).file_name())
            .collect();
        let members: Vec<_> = (self.members.iter())
            .filter(|member| {
                listed.is_empty() || member.file_name().is_some_and(|name| listed.contains(&name))
            })
            .map(|member| replay.rebuilt.get(member).unwrap_or(member))
            .collect();
        // Starting afresh keeps members of the same name apart, but needs them all to be known.
        let is_partial = listed.len() > members.len();
        if is_partial {
            fs::copy(&self.path, &output)?;
        }
        let mut command = self.tool.command();
        command.arg(if is_partial { "rs" } else { "qcs" }).arg(output).args(members);
        Ok(command)
    }
}
