//! Runs the loops of a built program.

use std::fmt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

use crate::inputs::Input;

/// A loop that takes this long hangs.
const SECONDS_FOR_A_LOOP: usize = 20;

/// All that can be seen of one run of a loop.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Behaviour {
    /// Its last line is the digest, if the loop did not fail.
    pub printed: Vec<String>,
    pub failure: Option<ExitStatus>,
}

impl fmt::Display for Behaviour {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let failure = self.failure.map(|status| status.to_string());
        write!(
            out,
            "{}",
            self.printed.iter().cloned().chain(failure).collect::<Vec<_>>().join(" | ")
        )
    }
}

/// The behaviour of each of `loops`. After one that ends the process, another runs the rest.
pub fn run(
    program: &Path,
    input: &Input,
    threads: usize,
    loops: &[usize],
) -> Result<Vec<Behaviour>> {
    let mut seen = Vec::new();
    while seen.len() < loops.len() {
        let output = Command::new(program)
            .args(input.arguments(SECONDS_FOR_A_LOOP, &loops[seen.len()..]))
            .envs(["OMP_NUM_THREADS", "RAYON_NUM_THREADS"].map(|name| (name, threads.to_string())))
            // There may be more threads than cores.
            .env("OMP_WAIT_POLICY", "passive")
            .env("RUST_BACKTRACE", "0")
            .stderr(Stdio::null())
            .output()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let mut current = Behaviour::default();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            current.printed.push(line.to_owned());
            if line.starts_with("digest ") {
                seen.push(std::mem::take(&mut current));
            }
        }
        if seen.len() < loops.len() {
            seen.push(Behaviour { failure: Some(output.status), ..current });
        }
    }
    Ok(seen)
}
