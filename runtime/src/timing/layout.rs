//! What a thread records. Every field is an integer, so any bytes are a value, and zeroes are the
//! empty recording. Times are clock ticks, without the markers' own cost.

use std::ops::{Deref, DerefMut};

pub const MAX_SITES: usize = 1024;
pub const MAX_DEPTH: usize = 4096;
const MAX_ENTRIES: usize = 1 << 19;
pub const KEY_SAMPLES: usize = 256;
/// The identity of holds whose keys were too many to list. [`Site::keys`] has a sample of them.
pub const SCATTERED: u64 = u64::MAX;

/// A vector of fixed capacity.
#[repr(C)]
pub struct List<T, const CAPACITY: usize> {
    length: usize,
    items: [T; CAPACITY],
}

impl<T, const CAPACITY: usize> List<T, CAPACITY> {
    pub fn room(&self) -> usize {
        CAPACITY.saturating_sub(self.length)
    }

    /// Adds an item that holds whatever was last in its place.
    pub(super) fn grow(&mut self) -> Option<&mut T> {
        let item = self.items.get_mut(self.length)?;
        self.length += 1;
        Some(item)
    }

    /// Does nothing when full.
    pub(super) fn push(&mut self, item: T) {
        if let Some(place) = self.items.get_mut(self.length) {
            *place = item;
            self.length += 1;
        }
    }

    /// An item that was truncated away and has not been overwritten.
    pub(super) fn beyond_end(&self, index: usize) -> T
    where
        T: Copy,
    {
        self.items[index]
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}

impl<T, const CAPACITY: usize> Deref for List<T, CAPACITY> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.length.min(CAPACITY)]
    }
}

impl<T, const CAPACITY: usize> DerefMut for List<T, CAPACITY> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.length.min(CAPACITY)]
    }
}

impl<const CAPACITY: usize> List<u8, CAPACITY> {
    /// Keeps as much of `text` as fits.
    pub(super) fn set(&mut self, text: &[u8]) {
        self.length = text.len().min(CAPACITY);
        self.items[..self.length].copy_from_slice(&text[..self.length]);
    }

    pub(super) fn holds(&self, text: &[u8]) -> bool {
        **self == text[..text.len().min(CAPACITY)]
    }
}

#[repr(C)]
pub struct Recording {
    pub totals: Totals,
    /// What is left of the stride, when iterations are marked with no guard.
    pub(super) countdown: u64,
    pub(super) longest_stride: u64,
    pub(super) random: u64,
    pub(super) frames: List<Frame, MAX_DEPTH>,
    /// The entries of the open instances, innermost last.
    pub(super) open: List<Entry, MAX_ENTRIES>,
    /// Kept instances: each an [`Entry::INSTANCE`], then its batches.
    pub kept: List<Entry, MAX_ENTRIES>,
    pub sites: List<Site, MAX_SITES>,
}

#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    /// The clock itself, when the first site began and the last ended.
    pub first: u64,
    pub last: u64,
    pub marker_ticks: u64,
    pub paused_ticks: u64,
    pub preempted_ticks: u64,
    /// The clock when collection was disabled, or 0.
    pub paused_since: u64,
    /// The process's peak resident memory when the thread ended, or 0 if it was killed.
    pub peak_kilobytes: u64,
    /// Ends with no beginning, and beginnings with no end.
    pub unbalanced: u64,
    /// Tasks outside any site of their thread.
    pub stray_tasks: u64,
    /// Instances beyond [`MAX_SITES`], [`MAX_DEPTH`] or the room for entries.
    pub dropped: u64,
}

impl Totals {
    /// The time that was not the program's.
    pub fn excluded_ticks(&self) -> u64 {
        self.marker_ticks + self.paused_ticks + self.preempted_ticks
    }
}

#[repr(C)]
pub struct Place {
    pub line: u64,
    pub file: List<u8, 1024>,
}

#[repr(C)]
pub struct Site {
    pub name: List<u8, 256>,
    pub place: Place,
    /// Of the longest hold.
    pub lock_place: Place,
    pub(super) longest_hold: u64,
    /// In all its instances, recursive ones too.
    pub tasks: u64,
    pub task_ticks: u64,
    pub longest_task: u64,
    /// Of strides that took far longer than foreseen, and are counted as one long task.
    pub guessed_ticks: u64,
    /// Instances within another of this site.
    pub recursive_instances: u64,
    pub(super) open_instances: u64,
    pub(super) stride: u64,
    /// How the latest instance marked its iterations, if it was shorter than a stride should be.
    pub(super) short_loop: u32,
    pub(super) keys_seen: u64,
    pub keys: List<u64, KEY_SAMPLES>,
    /// By the binary logarithm of their time: instances in no other of this site, then the rest.
    pub classes: [[Class; 64]; 2],
}

#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub struct Class {
    pub instances: u64,
    pub ticks: u64,
    /// The part of `ticks` that is in no other site.
    pub top_level_ticks: u64,
    pub(super) next_kept: u64,
    pub(super) ticks_when_kept: u64,
}

/// An open instance. Its *piece* is the stride, the task or the parent's work that is running.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Frame {
    pub site: usize,
    pub flags: u32,
    pub running: u32,
    pub start: u64,
    pub piece_start: u64,
    /// The parent's work before the running explicit task.
    pub gap: u64,
    pub stride: u64,
    pub tasks: u64,
    /// The jobs of the instances of this site within this one.
    pub recursive_forks: u64,
    pub task_place: u64,
    pub outer_countdown: u64,
    /// Instances within this one that have begun and are not timed.
    pub skipped: u64,
    /// Indices into the open entries.
    pub first_entry: usize,
    pub batch_entry: usize,
    pub piece_entry: usize,
}

impl Frame {
    pub const PARENT: u32 = 0;
    pub const EXPLICIT_TASK: u32 = 1;
    pub const GUARDED_STRIDE: u32 = 2;
    pub const MARKED_STRIDE: u32 = 3;
}

#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Entry {
    pub kind: u32,
    pub flags: u32,
    pub id: u64,
    pub count: u64,
    pub ticks: u64,
    pub extra: u64,
    /// Where in its piece the first hold or nested instance began.
    pub offset: u64,
}

impl Entry {
    /// `id`: the site. `extra`: the time of the instances that it stands for.
    pub const INSTANCE: u32 = 1;
    /// `count` tasks in `ticks`, and `extra` of the parent's work before them. The holds and nested
    /// instances in it follow.
    pub const BATCH: u32 = 2;
    /// `id`: the lock. `extra`: the part of `ticks` that is in no inner hold.
    pub const HOLDS: u32 = 3;
    /// `id`: the site. `extra`: the jobs that they would fork, at any depth of recursion.
    pub const NESTED: u32 = 4;

    /// On an instance: it is within another of its site.
    pub const RECURSIVE: u32 = 1;
    /// On an instance: it is made of the tasks that a task began, with no site of their own.
    pub const IMPLICIT: u32 = 2;
    pub const HAS_EXPLICIT_TASKS: u32 = 4;
    /// On an instance: its explicit tasks begin at more than one place.
    pub const HAS_UNLIKE_TASKS: u32 = 8;
    /// On holds and nested instances: they are in the parent's work.
    pub const IN_PARENT: u32 = 16;
    /// On holds: they are in nested instances.
    pub const IN_NESTED: u32 = 32;
}

impl Recording {
    /// Whether the indices and times can be used: the program may have written anywhere.
    pub fn is_sound(&self) -> bool {
        const HUGE: u64 = 1 << 56;
        let small = |numbers: &[u64]| numbers.iter().all(|&number| number < HUGE);
        let mut entries = 0;
        let frame_is_sound = |frame: &Frame| {
            let indices =
                [entries, frame.first_entry, frame.batch_entry, frame.piece_entry, self.open.len()];
            entries = frame.piece_entry;
            frame.site < self.sites.len()
                && indices.is_sorted()
                && small(&[frame.stride, frame.tasks, frame.recursive_forks, frame.gap])
        };
        let site_is_sound = |site: &Site| {
            let class =
                |class: &Class| small(&[class.instances, class.ticks, class.top_level_ticks]);
            small(&[
                site.tasks,
                site.task_ticks,
                site.guessed_ticks,
                site.recursive_instances,
                site.keys_seen,
            ]) && site.classes.as_flattened().iter().all(class)
        };
        let entry_is_sound = |entry: &Entry| small(&[entry.count, entry.ticks, entry.extra]);
        let totals = self.totals;
        self.frames.iter().all(frame_is_sound)
            && self.sites.iter().all(site_is_sound)
            && self.open.iter().chain(self.kept.iter()).all(entry_is_sound)
            && small(&[
                totals.marker_ticks,
                totals.paused_ticks,
                totals.preempted_ticks,
                totals.unbalanced,
                totals.stray_tasks,
                totals.dropped,
            ])
    }

    /// The next of a sequence that is the same on every run.
    pub(super) fn random_below(&mut self, bound: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ((u128::from(self.random) * u128::from(bound)) >> 64) as u64
    }
}
