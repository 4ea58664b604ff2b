//! Runs a build with the build runtime preloaded, and collects the commands that it logged.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use advisor_runtime::build::{LOG, log::Invocation};
use anyhow::{Context, Result};

use crate::words::Word;
use crate::{Role, Running, run, runtime};

/// These name a job server that ends with the build.
const JOB_SERVER: [&str; 3] = ["MAKEFLAGS=*", "MFLAGS=*", "CARGO_MAKEFLAGS=*"];

/// Returns the build's exit code and its commands, after any that a killed Advisor left in `log`.
///
/// A command's environment is reduced to what the build itself changed.
pub(crate) fn record(mut build: Command, log: &Path) -> Result<(i32, Vec<Invocation>)> {
    // The log holds whole environments, and so perhaps secrets.
    let created = OpenOptions::new().create(true).append(true).mode(0o600).open(log);
    created.with_context(|| format!("cannot write {}", log.display()))?;
    run::preload(&mut build, &runtime(Role::Build)?);
    // Standard input belongs to the program.
    build.env(LOG, log).stdin(Stdio::null());

    let mut given: HashMap<OsString, OsString> = std::env::vars_os().collect();
    given.extend(build.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))));
    let status = Running::spawn(build)?.wait()?;

    let mut invocations = Invocation::decode_all(&fs::read(log)?);
    fs::remove_file(log)?;
    for invocation in &mut invocations {
        invocation.env = changes(&given, &invocation.env);
    }
    Ok((status, invocations))
}

fn changes(given: &HashMap<OsString, OsString>, found: &[OsString]) -> Vec<OsString> {
    let names: HashSet<&OsStr> =
        found.iter().filter_map(|entry| Some(entry.split_at_first(b'=')?.0)).collect();
    let is_changed = |entry: &&OsString| {
        let differs =
            |(name, value): (&OsStr, &OsStr)| given.get(name).is_none_or(|old| old != value);
        entry.split_at_first(b'=').is_some_and(differs) && !entry.is_any(&JOB_SERVER)
    };
    let removed = given.keys().filter(|name| !names.contains(name.as_os_str()));
    let mut changes: Vec<_> = found.iter().filter(is_changed).chain(removed).cloned().collect();
    changes.sort();
    changes
}
