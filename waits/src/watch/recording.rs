//! One process's recording: read while it runs, and entered in the ledger when it has ended.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use advisor_runtime::waits::MAPS_SUFFIX;
use advisor_runtime::waits::layout::{self, Hook, Key, Recording};
use advisor_stacks::live::RemoteMemory;
use advisor_stacks::{AddressSpace, Memory, Modules};
use memmap2::Mmap;
use rustc_hash::FxHashMap;

use crate::ledger::{Address, Amount, Figures, Ledger, OpenWait, Samples, Seen, Subject};

const MOST_OPEN_WAITS: usize = 5000;

pub struct Recorded {
    pub pid: i32,
    pub started_at: u64,
    maps_file: PathBuf,
    bytes: Mmap,
    /// By tally.
    pub samples: FxHashMap<u32, Samples>,
    /// By the waiting thread: its tally, and who held that lock.
    holders: FxHashMap<i32, (u32, i32)>,
}

/// What the runtime says of a thread.
#[derive(Clone, Copy)]
pub enum Said {
    Nothing,
    Waiting {
        tally: u32,
        hook: Hook,
        is_asleep: bool,
    },
    /// An OpenMP worker between regions.
    Idle,
}

impl Recorded {
    /// The recordings that are new in `dir`, oldest first. Their files are removed.
    pub fn discover(dir: &Path) -> Vec<Self> {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        let mut found: Vec<_> = entries.filter_map(|entry| Self::open(&entry.path())).collect();
        found.sort_by_key(|recorded| recorded.started_at);
        found
    }

    fn open(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let (pid, started_at) = name.split_once('-')?;
        let (pid, started_at) = (pid.parse().ok()?, started_at.parse().ok()?);
        // SAFETY: the file is in a private folder, never shrinks, and is read only through atomics.
        let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
        // It is empty for a moment after it is made.
        if bytes.len() != size_of::<Recording>() {
            return None;
        }
        fs::remove_file(path).ok()?;
        let maps_file = path.with_file_name(format!("{name}{MAPS_SUFFIX}"));
        let (samples, holders) = Default::default();
        Some(Self { pid, started_at, maps_file, bytes, samples, holders })
    }

    pub fn recording(&self) -> &Recording {
        // SAFETY: the mapping has the right size, is aligned to a page, and any bytes will do.
        unsafe { &*self.bytes.as_ptr().cast() }
    }

    /// Each thread that has a place, by its id.
    pub fn threads(&self) -> impl Iterator<Item = (i32, &layout::Thread)> {
        let threads = self.recording().threads().iter();
        threads.map(|thread| (thread.tid.load(Relaxed), thread)).filter(|&(tid, _)| tid != 0)
    }

    pub fn said(&self, thread: &layout::Thread) -> Said {
        let tally = thread.tally.load(Acquire);
        match self.key(tally) {
            None => Said::Nothing,
            Some(_) if thread.cut_at.load(Relaxed) != 0 => Said::Idle,
            Some(Key { hook, .. }) => {
                Said::Waiting { tally, hook, is_asleep: thread.is_asleep.load(Relaxed) != 0 }
            }
        }
    }

    fn key(&self, tally: u32) -> Option<Key> {
        self.recording().tallies.get(tally)?.key()
    }

    pub fn text(&self, id: u32) -> Option<String> {
        let bytes: Vec<_> = self.recording().texts.get(id)?.bytes().collect();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Reads who holds the awaited locks, which cannot be done once the process has died.
    pub fn note_holders(&mut self, buffer: &mut Vec<u8>) {
        // glibc's `__owner` and `__cur_writer`.
        let owner_offset = |hook| match hook {
            Hook::Mutex => Some(8),
            Hook::Rwlock => Some(24),
            _ => None,
        };
        let mut read = FxHashMap::default();
        let holders = self.threads().filter_map(|(tid, thread)| {
            let tally = thread.tally.load(Acquire);
            let key = self.key(tally)?;
            let address = key.address.checked_add(owner_offset(key.hook)?)?;
            let word =
                read.entry(address).or_insert_with(|| RemoteMemory::new(tid, buffer).word(address));
            Some((tid, (tally, (*word)? as i32)))
        });
        let holders: Vec<_> = holders.collect();
        self.holders.extend(holders);
        if self.holders.len() > MOST_OPEN_WAITS {
            self.holders.clear();
        }
    }

    /// `ticks` is when the process ended.
    pub fn close(self, ticks: u64, tick_s: f64, modules: &mut Modules, ledger: &mut Ledger) {
        let maps = fs::read(&self.maps_file).unwrap_or_default();
        fs::remove_file(&self.maps_file).ok();
        let space = AddressSpace::from_maps(self.pid, &maps, modules);
        let (recording, now) = (self.recording(), self.recording().clock.at(ticks));
        let seconds = |ticks: &AtomicU64| ticks.load(Relaxed) as f64 * tick_s;
        let stack = |ledger: &mut Ledger, id| {
            let returns = recording.stacks.get(id).into_iter().flat_map(|it| it.return_addresses());
            ledger
                .stack(returns.map(|address| space.locate(address - 1).unwrap_or(Modules::UNKNOWN)))
        };
        let open: FxHashMap<_, _> = self
            .threads()
            .map(|(tid, thread)| (thread.tally.load(Acquire), (tid, thread)))
            .collect();

        for (id, tally) in recording.tallies.iter() {
            let Some(key) = tally.key() else { continue };
            let open = open.get(&id);
            let open_s = open.map_or(0.0, |(_, thread)| thread.waited(now) as f64 * tick_s);
            let amount =
                Amount { waits: tally.waits.load(Relaxed), wait_s: seconds(&tally.ticks) + open_s };
            if amount.wait_s == 0.0 {
                continue;
            }
            if matches!(key.hook, Hook::Task | Hook::Frame) {
                let task =
                    (key.hook == Hook::Task).then(|| self.text(key.name).unwrap_or_default());
                let name = (self.text(key.origin).unwrap_or_default(), task);
                let (total, longest_s) = ledger.spans.entry(name).or_default();
                *total += amount;
                *longest_s = longest_s.max(seconds(&tally.longest_ticks));
                continue;
            }
            let is_asleep = open.is_some_and(|(_, thread)| thread.is_asleep.load(Relaxed) != 0);
            let asleep_s = seconds(&tally.asleep_ticks) + if is_asleep { open_s } else { 0.0 };
            let releases =
                tally.releases.iter().filter(|it| it.stack.load(Relaxed) != 0).map(|it| {
                    let amount =
                        Amount { waits: it.waits.load(Relaxed).into(), wait_s: seconds(&it.ticks) };
                    (stack(ledger, it.stack.load(Relaxed)), amount)
                });
            let place = recording.threads.get(usize::from(key.thread));
            let is_first = place.is_some_and(|thread| thread.tid.load(Relaxed) == self.pid);
            let figures = Figures {
                amount,
                awake_s: if key.hook.sleeps() { 0.0 } else { (amount.wait_s - asleep_s).max(0.0) },
                open_s,
                samples: self.samples.get(&id).copied().unwrap_or_default(),
                waiters: [(!is_first).then_some((self.pid, key.thread.into()))].into(),
                releases: releases.collect(),
            };
            let subject = Subject {
                seen: Seen::Timed(key.hook),
                address: match key.address {
                    0 => None,
                    Key::MANY => Some(Address::MANY),
                    address => Some(Address {
                        pid: self.pid,
                        address,
                        in_module: space.locate_data(address),
                    }),
                },
                stack: stack(ledger, key.stack),
                origin: (key.origin != 0).then(|| stack(ledger, key.origin)),
                label: self.text(key.name),
            };
            let row = ledger.add(subject, &figures);
            if let Some(&(tid, thread)) = open
                && !matches!(self.said(thread), Said::Idle)
                && ledger.open.len() < MOST_OPEN_WAITS
            {
                let noted =
                    self.holders.get(&tid).filter(|&&(tally, holder)| tally == id && holder > 0);
                ledger.open.push(OpenWait {
                    tid,
                    row,
                    wait_s: open_s,
                    holder: noted.map(|it| it.1),
                });
            }
        }
        ledger.recording_s +=
            recording.threads().iter().map(|it| seconds(&it.overhead_ticks)).sum::<f64>();
        ledger.dropped = ledger.dropped.saturating_add(recording.dropped.load(Relaxed));
    }
}
