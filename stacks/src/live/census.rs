//! Finds the threads of a family of processes as they start.

use std::time::{Duration, Instant};

use super::procfs::{self, Family, Task};

/// New threads are looked for this often even if none seems to have started.
const RESCAN: Duration = Duration::from_millis(100);

pub struct Census {
    family: Family,
    newest_id: Option<i32>,
    due: Instant,
}

impl Census {
    pub fn of(pid: i32) -> Self {
        Self { family: Family::of(pid), newest_id: None, due: Instant::now() }
    }

    /// All the threads, or none if there can be no new one.
    pub fn take(&mut self) -> Vec<Task> {
        let (now, newest_id) = (Instant::now(), procfs::newest_id());
        let has_grown = std::mem::replace(&mut self.newest_id, newest_id) != newest_id;
        if !has_grown && now < self.due {
            return Vec::new();
        }
        // An id is given out a little before `/proc` lists it.
        self.due = if has_grown { now } else { now + RESCAN };
        self.family.tasks()
    }
}
