//! Looks at every thread, again and again, for as long as the program runs.

mod blocked;
mod look;
mod recording;
mod timeline;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use advisor_program::Running;
use advisor_results::waits::Timeline;
use advisor_runtime::clock;
use advisor_stacks::Modules;
use advisor_stacks::live::procfs::{self, Task};
use advisor_stacks::live::{self, Census};
use anyhow::{Result, anyhow};
use nix::time::ClockId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::{Ledger, OpenWait};
use blocked::{Blockage, Inspector};
use recording::Recorded;
use timeline::Chronicle;

const SHORTEST_GAP: Duration = Duration::from_millis(1);
const LONGEST_GAP: Duration = Duration::from_millis(200);
/// Looks are spread out until they take one part in this many of a core.
const TIME_PER_LOOK: u32 = 60;
/// A run may turn out short, so it starts with looks that are this many times as frequent.
const EARLY_HASTE: u32 = 3;
const EARLY_LOOKS: u64 = 100;
/// Names and lock holders are read once in this many looks.
const LOOKS_PER_REVIEW: u64 = 16;

/// All that was seen, before anything has a name.
pub struct Watched {
    pub ledger: Ledger,
    pub modules: Modules,
    pub timeline: Timeline,
    pub concurrency_s: Vec<f64>,
    pub cores: u32,
    pub elapsed_s: f64,
    pub watching_s: f64,
    pub looks: u64,
    pub was_paused: bool,
    /// Whether a process had several threads and no runtime in it.
    pub missed_runtime: bool,
}

struct Thread {
    row: Option<usize>,
    blockage: Option<Blockage>,
    looks: u64,
}

pub struct Watcher {
    dir: PathBuf,
    cores: usize,
    recordings: Vec<Recorded>,
    threads: FxHashMap<Task, Thread>,
    inspector: Inspector,
    ledger: Ledger,
    chronicle: Chronicle,
    concurrency_s: Vec<f64>,
    elapsed: Duration,
    watching: Duration,
    looks: u64,
    was_paused: bool,
    missed_runtime: bool,
    /// The sampled waits of the threads that were last to end.
    last_blockages: Vec<OpenWait>,
    /// One moment by both clocks, to learn the rate of the runtime's.
    epoch: (Instant, u64),
}

impl Watcher {
    pub fn new(dir: &Path, search_dirs: &[PathBuf]) -> Self {
        live::ask_for_prompt_wakeups();
        Self {
            dir: dir.to_owned(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            recordings: Vec::new(),
            threads: FxHashMap::default(),
            inspector: Inspector::new(search_dirs),
            ledger: Ledger::default(),
            chronicle: Chronicle::new(),
            concurrency_s: Vec::new(),
            elapsed: Duration::ZERO,
            watching: Duration::ZERO,
            looks: 0,
            was_paused: false,
            missed_runtime: false,
            last_blockages: Vec::new(),
            epoch: (Instant::now(), clock::ticks()),
        }
    }

    /// Returns the program's exit status.
    pub fn follow(&mut self, running: Running) -> Result<i32> {
        let (mut previous, mut census) = (Instant::now(), Census::of(running.id().cast_signed()));
        let (sender, ending) = channel();
        std::thread::spawn(move || sender.send((running.wait(), Instant::now(), clock::ticks())));
        let (mut mean_cost, mut used) = (Duration::ZERO, own_cpu());
        let (status, end, ticks) = loop {
            let haste = if self.looks < EARLY_LOOKS { EARLY_HASTE } else { 1 };
            let gap = (mean_cost * TIME_PER_LOOK / haste).clamp(SHORTEST_GAP, LONGEST_GAP);
            // Jitter keeps the looks from locking on to a rhythm of the program.
            match ending.recv_timeout(gap.mul_f64(0.5 + fastrand::f64())) {
                Ok(ended) => break ended,
                Err(RecvTimeoutError::Timeout) => {}
                Err(lost) => return Err(anyhow!(lost).context("cannot wait for the program")),
            }
            let now = Instant::now();
            self.look(now - std::mem::replace(&mut previous, now), &mut census);
            self.tend_recordings();
            let cost = own_cpu().saturating_sub(used);
            (used, self.watching) = (used + cost, self.watching + cost);
            // The first sight of a library is slow, and says nothing about later looks.
            mean_cost = (mean_cost * 7 + cost.min(mean_cost * 4 + SHORTEST_GAP / 10)) / 8;
        };
        self.recordings.extend(Recorded::discover(&self.dir));
        if !self.is_paused() {
            self.elapsed += end.saturating_duration_since(previous);
        }
        self.last_blockages
            .extend(self.threads.drain().filter_map(|(task, it)| it.open_wait(task)));
        self.ledger.open.append(&mut self.last_blockages);
        for recorded in std::mem::take(&mut self.recordings) {
            self.close(recorded, ticks);
        }
        status
    }

    fn is_paused(&mut self) -> bool {
        let is_paused = self.recordings.iter().any(|it| it.recording().clock.is_paused());
        self.was_paused |= is_paused;
        is_paused
    }

    /// Opens new recordings, and closes those whose process has ended or runs another program.
    fn tend_recordings(&mut self) {
        let new = Recorded::discover(&self.dir);
        let watched: FxHashSet<_> = self.threads.keys().map(|task| task.pid).collect();
        let is_over = |old: &mut Recorded| {
            new.iter().any(|new| new.pid == old.pid)
                || !watched.contains(&old.pid) && !procfs::has_live_thread(old.pid)
        };
        for recorded in self.recordings.extract_if(.., is_over).collect::<Vec<_>>() {
            self.close(recorded, clock::ticks());
        }
        self.recordings.extend(new);
        if self.looks.is_multiple_of(LOOKS_PER_REVIEW) {
            self.recordings.iter_mut().for_each(|it| it.note_holders(&mut self.inspector.buffer));
            self.inspector.keep_processes(|pid| watched.contains(&pid));
        }
    }

    fn close(&mut self, recorded: Recorded, ticks: u64) {
        let (start, first_tick) = self.epoch;
        let tick_s =
            start.elapsed().as_secs_f64() / clock::ticks().saturating_sub(first_tick).max(1) as f64;
        recorded.close(ticks, tick_s, &mut self.inspector.modules, &mut self.ledger);
    }

    pub fn finish(self) -> Watched {
        Watched {
            ledger: self.ledger,
            modules: self.inspector.modules,
            timeline: self.chronicle.finish(),
            concurrency_s: self.concurrency_s,
            cores: self.cores as u32,
            elapsed_s: self.elapsed.as_secs_f64(),
            watching_s: self.watching.as_secs_f64(),
            looks: self.looks,
            was_paused: self.was_paused,
            missed_runtime: self.missed_runtime,
        }
    }
}

impl Thread {
    fn open_wait(&self, task: Task) -> Option<OpenWait> {
        let Blockage { row, wait_s, .. } = self.blockage?;
        Some(OpenWait { tid: task.tid, row, wait_s, holder: None })
    }
}

fn own_cpu() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map_or(Duration::ZERO, Duration::from)
}
