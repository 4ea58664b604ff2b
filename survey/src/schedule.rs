//! When samples count: pausing, resuming and the time limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use crate::options::Options;

pub struct Schedule {
    paused: bool,
    is_detached: bool,
    toggled: Arc<AtomicBool>,
    /// What is left of the wait before collection resumes by itself.
    resume_in: Option<Duration>,
    limit: Option<Duration>,
    pub collected: Duration,
    /// Whether any time has passed without collecting.
    pub has_gaps: bool,
}

impl Schedule {
    pub fn new(options: &Options) -> Result<Self> {
        let toggled = Arc::default();
        if options.start_paused {
            signal_hook::flag::register(libc::SIGUSR1, Arc::clone(&toggled))?;
        }
        Ok(Self {
            paused: options.start_paused || options.resume_after.is_some(),
            is_detached: false,
            toggled,
            resume_in: options.resume_after,
            limit: options.duration,
            collected: Duration::ZERO,
            has_gaps: false,
        })
    }

    pub fn advance(&mut self, elapsed: Duration) {
        if self.is_collecting() {
            self.collected += elapsed;
        }
        self.resume_in = self.resume_in.map(|wait| wait.saturating_sub(elapsed));
        if self.resume_in.take_if(|wait| wait.is_zero()).is_some() {
            self.paused = false;
        }
        self.has_gaps |= !self.is_collecting();
        self.paused ^= self.toggled.swap(false, Ordering::Relaxed);
    }

    /// As the program asks through ITT, which overrides a wait for resuming.
    pub fn set_paused(&mut self, is_paused: bool) {
        (self.paused, self.resume_in) = (is_paused, None);
        self.has_gaps |= is_paused;
    }

    pub fn detach(&mut self) {
        (self.is_detached, self.has_gaps) = (true, true);
    }

    pub fn is_collecting(&self) -> bool {
        !self.paused && !self.is_over()
    }

    pub fn is_over(&self) -> bool {
        self.is_detached || self.limit.is_some_and(|limit| self.collected >= limit)
    }
}
