//! Estimates a site's traffic to and from memory, with a model of the last cache level.

use rustc_hash::FxHashMap;

const LINE_BYTES: u64 = 64;
const WAYS: usize = 8;

/// Totals over all tasks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Traffic {
    /// Lines filled and written back.
    pub memory_bytes: u64,
    pub distinct_bytes: u64,
    /// Writes to a line that the task before had written.
    pub shared_line_writes: u64,
    pub allocations: u64,
}

impl Traffic {
    pub fn per_task(self, tasks: u64) -> advisor_results::suitability::Traffic {
        let mean = |total: u64| total as f64 / tasks as f64;
        advisor_results::suitability::Traffic {
            memory_bytes: mean(self.memory_bytes),
            distinct_bytes: mean(self.distinct_bytes),
            shared_lines: mean(self.shared_line_writes),
            allocations: mean(self.allocations),
        }
    }
}

impl std::ops::AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.memory_bytes += other.memory_bytes;
        self.distinct_bytes += other.distinct_bytes;
        self.shared_line_writes += other.shared_line_writes;
        self.allocations += other.allocations;
    }
}

#[derive(Clone, Copy, Default)]
struct Line {
    number: u64,
    /// The stamp of the task that wrote it last, or 0 if it is clean.
    writer: u32,
}

pub struct CacheModel {
    /// Each with its most recently used line first.
    sets: Vec<[Line; WAYS]>,
    /// A bit for each line of each page that was touched.
    touched: FxHashMap<u64, u64>,
    pub traffic: Traffic,
}

impl CacheModel {
    pub fn new(cache_bytes: u64) -> Self {
        let sets = (cache_bytes / LINE_BYTES) as usize / WAYS;
        Self {
            sets: vec![[Line::default(); WAYS]; sets.max(1)],
            touched: FxHashMap::default(),
            traffic: Traffic::default(),
        }
    }

    pub fn access(&mut self, address: u64, size: u64, is_write: bool, task: u32) {
        for number in address / LINE_BYTES..(address + size).div_ceil(LINE_BYTES) {
            let index = number as usize % self.sets.len();
            let set = &mut self.sets[index];
            let way = set.iter().position(|line| line.number == number).unwrap_or_else(|| {
                set[WAYS - 1] = Line { number, writer: 0 };
                let page = self.touched.entry(number / 64).or_default();
                self.traffic.distinct_bytes += LINE_BYTES * (!*page >> (number % 64) & 1);
                *page |= 1 << (number % 64);
                self.traffic.memory_bytes += LINE_BYTES;
                WAYS - 1
            });
            set[..=way].rotate_right(1);
            if is_write {
                // A line that is dirtied will be written back once.
                self.traffic.memory_bytes += if set[0].writer == 0 { LINE_BYTES } else { 0 };
                self.traffic.shared_line_writes += u64::from(set[0].writer + 2 == task);
                set[0].writer = task;
            }
        }
    }
}
