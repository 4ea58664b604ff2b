//! The state of one traced thread, and what keeps it consistent.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use advisor_runtime::tracing::protocol::Skip;
use anyhow::Result;
use rustc_hash::FxHashMap;

use super::code_cache::CodeCache;
use super::contexts::{ContextId, Contexts, ROOT};
use super::hot_block::{CachedVisit, HotBlock, RECENT_VISITS};
use super::mark_state::Marks;
use super::plan::Plan;
use super::process::Process;
use super::region::Region;
use super::repeats::Pass;
use super::windows::{Instance, Progress, Sampler};
use crate::conflicts::Tracker;
use crate::conflicts::links::Point;
use crate::observation::MarkPlace;
use crate::x86_64::system_calls::Call;

/// The C library's own record of a thread lies above the thread pointer.
const THREAD_RECORD_BYTES: u64 = 0x900;

pub(super) struct Site {
    pub place: usize,
    pub tracker: Tracker,
    /// Codes and descriptions of what could not be seen, with where that was.
    pub unobserved: BTreeSet<(&'static str, String, Option<Point>)>,
    pub iterator_types: BTreeSet<String>,
    pub vouched: bool,
    pub is_truncated: bool,
    pub progress: Progress,
}

pub(super) struct Thread<'a> {
    pub plan: &'a Plan,
    pub process: Process,
    pub skip: &'a Skip,
    pub sampler: Sampler,
    pub cache: CodeCache,
    pub hot: Vec<HotBlock>,
    /// For blocks that run in several situations in turn.
    pub recent_visits: Box<[(usize, CachedVisit); RECENT_VISITS]>,
    pub pass: Pass,
    pub contexts: Contexts,
    pub context: ContextId,
    /// For each call in progress: the top of its frame, and the caller's context.
    pub calls: Vec<(u64, ContextId)>,
    /// While `longjmp` runs, how many calls were in progress as it began.
    pub long_jump_depth: Option<usize>,
    pub effect_point: Option<Point>,
    pub request: Option<(u64, u64)>,
    pub system_call: Call,
    pub sites: Vec<Site>,
    pub places: Vec<MarkPlace>,
    pub marks: Marks,
    /// Outermost first.
    pub open: Vec<Instance>,
    /// The sites that are open, unless observation is off.
    pub observed: Vec<usize>,
    /// Stands for `observed`, in less room.
    pub epoch: u32,
    epochs: FxHashMap<Vec<usize>, u32>,
    /// The sites that are open or following, and the same unless observation is off.
    pub active: Vec<usize>,
    pub listening: Vec<usize>,
    pub mutes: u32,
    pub lowest_frame_top: u64,
    pub stack: Option<Range<u64>>,
    pub thread_pointer: u64,
    pub library_locals: Vec<Range<u64>>,
}

impl<'a> Thread<'a> {
    pub fn new(region: &'a Region, process: Process, plan: &'a Plan) -> Result<Self> {
        let hello = &region.control().hello;
        let thread_pointer = hello.thread_pointer.load(Relaxed);
        let locals =
            hello.library_locals.iter().map(|[start, end]| start.load(Relaxed)..end.load(Relaxed));
        let record = thread_pointer..thread_pointer + THREAD_RECORD_BYTES;
        Ok(Self {
            plan,
            process,
            skip: &region.control().skip,
            sampler: Sampler::default(),
            cache: CodeCache::new(region)?,
            hot: Vec::new(),
            recent_visits: Box::new([(0, CachedVisit::NEVER); RECENT_VISITS]),
            pass: Pass::default(),
            contexts: Contexts::default(),
            context: ROOT,
            calls: Vec::new(),
            long_jump_depth: None,
            effect_point: None,
            request: None,
            system_call: Call::default(),
            sites: Vec::new(),
            places: Vec::new(),
            marks: Marks::default(),
            open: Vec::new(),
            observed: Vec::new(),
            epoch: 0,
            epochs: [(Vec::new(), 0)].into_iter().collect(),
            active: Vec::new(),
            listening: Vec::new(),
            mutes: 0,
            lowest_frame_top: u64::MAX,
            stack: None,
            thread_pointer,
            library_locals: locals.chain([record]).filter(|range| !range.is_empty()).collect(),
        })
    }

    pub fn string(&mut self, address: u64) -> Arc<str> {
        self.marks
            .strings
            .entry(address)
            .or_insert_with(|| self.process.string(address).into())
            .clone()
    }

    pub fn place(&mut self, name: u64, file: u64, line: u64) -> usize {
        if let Some(&id) = self.marks.place_ids.get(&[name, file, line]) {
            return id;
        }
        let name_text = if name == 0 { String::new() } else { self.process.string(name) };
        let place = self.plan.locate(MarkPlace {
            name: name_text,
            file: self.process.string(file),
            line: line as u32,
        });
        let id = self.places.iter().position(|known| *known == place).unwrap_or_else(|| {
            self.places.push(place);
            self.places.len() - 1
        });
        self.marks.place_ids.insert([name, file, line], id);
        id
    }

    /// Gives up the open instances, because the thread goes on unseen.
    pub fn abandon(&mut self, code: &'static str, reason: &str) {
        for site in &mut self.sites {
            if site.tracker.is_open() {
                site.unobserved.insert((code, reason.to_owned(), None));
                site.is_truncated = true;
                site.tracker.abandon();
            }
            site.tracker.stop_following();
        }
        self.open.clear();
        self.marks.abandon();
        self.refresh();
    }

    pub fn entered(&mut self) {
        (self.context, self.effect_point, self.long_jump_depth) = (ROOT, None, None);
        self.calls.clear();
    }

    pub fn mute(&mut self, is_on: bool) {
        self.mutes = if is_on { self.mutes + 1 } else { self.mutes.saturating_sub(1) };
        self.refresh();
    }

    /// Brings up to date what is derived from the state of the sites.
    pub fn refresh(&mut self) {
        self.active.clear();
        self.observed.clear();
        for (index, Site { tracker, .. }) in self.sites.iter().enumerate() {
            if tracker.is_open() || tracker.is_following() {
                self.active.push(index);
            }
            if tracker.is_open() && self.mutes == 0 {
                self.observed.push(index);
            }
        }
        self.listening.clear();
        self.listening.extend(self.active.iter().filter(|_| self.mutes == 0));
        self.epoch = self.epochs.get(&self.observed).copied().unwrap_or_else(|| {
            let next = self.epochs.len() as u32;
            self.epochs.insert(self.observed.clone(), next);
            next
        });
        self.watch_frames();
    }

    pub fn watch_frames(&mut self) {
        let tops = self.active.iter().map(|&site| self.sites[site].tracker.lowest_frame_top());
        self.lowest_frame_top = tops.min().unwrap_or(u64::MAX);
    }

    /// Ends the instances that `longjmp` has left without leaving their function. It lands on the
    /// block to which `setjmp` first returned, which ran in a site only if `setjmp` is inside it.
    #[cold]
    pub fn land_long_jump(&mut self, block: usize) {
        let around_target = self.contexts.sites_of(self.context, block);
        while let Some(left) = self.open.pop_if(|open| !around_target.contains(&open.site)) {
            self.sites[left.site].tracker.end_instance(true);
        }
        self.refresh();
    }

    #[cold]
    pub fn unwind_sites(&mut self, stack_pointer: u64, by_return: bool) {
        let Some(stack) = self.stack.clone().filter(|stack| stack.contains(&stack_pointer)) else {
            // Marks are balanced on each stack, but not between them.
            return self
                .abandon("not-followed", "the site switches to another stack, as coroutines do");
        };
        for site in self.active.clone() {
            while self.sites[site].tracker.unwind(stack_pointer, stack.end, by_return) {
                self.sites[site].tracker.end_instance(true);
                if let Some(index) = self.open.iter().rposition(|open| open.site == site) {
                    self.open.remove(index);
                }
            }
        }
        self.refresh();
    }
}
