//! Runs several copies of the program at once, to see how much they slow each other down.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Launch, Running, Runs, children_cpu_s};

/// The copies may take this part of the memory that is free.
const MEMORY_SHARE: f64 = 0.5;

fn free_bytes() -> f64 {
    // SAFETY: `sysconf` only reads a figure of the system.
    let [pages, size] =
        [libc::_SC_AVPHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages as f64 * size as f64
}

/// One run of the program, as it went alone.
pub struct Alone {
    pub status: i32,
    pub cpu_s: f64,
    pub peak_bytes: u64,
}

impl Runs {
    /// How many times as much CPU time a run takes beside `copies - 1` others. `None` if they cannot
    /// be kept apart, would not fit in memory, or do not all end as the run alone did.
    pub fn slowdown_in_company(
        &mut self,
        launch: &Launch,
        copies: u32,
        alone: &Alone,
    ) -> Result<Option<f64>> {
        if alone.peak_bytes as f64 * f64::from(copies) > MEMORY_SHARE * free_bytes() {
            return Ok(None);
        }
        let (cpu_before, start) = (children_cpu_s(), Instant::now());
        let mut commands = Vec::new();
        for _ in 0..copies {
            let mut command = launch.command();
            command.stdout(Stdio::null()).stderr(Stdio::null());
            let Some(copies) = self.connect_beside(&mut command)? else { return Ok(None) };
            commands.push((command, copies));
        }
        let limit = Duration::from_secs_f64(4.0 * alone.cpu_s + 1.0);
        let running: Vec<_> = commands
            .into_iter()
            .map(|(command, copies)| (Running::spawn(command), copies))
            .collect();
        // Each is waited for, whatever became of those before it.
        let statuses: Vec<_> = (running.into_iter())
            .map(|(running, _copies)| {
                running.and_then(|it| it.wait_until(|| start.elapsed() > limit))
            })
            .collect();
        let is_alike = statuses
            .iter()
            .all(|status| matches!(status, Ok(Some(status)) if *status == alone.status));
        Ok(is_alike.then(|| (children_cpu_s() - cpu_before) / f64::from(copies) / alone.cpu_s))
    }
}
