//! One traced thread, from its first site to its end.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use advisor_runtime::tracing::protocol::{CHUNK_BYTES, CHUNKS, Skip};
use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::Plan;
use super::code_cache::{CodeCache, Destination, Request};
use super::contexts::{ContextId, Contexts, ROOT};
use super::events::{Hot, RECENTLY_SEEN, Seen};
use super::marks::{MarkPlace, Marks};
use super::process::Process;
use super::region::Region;
use super::repeats::Pass;
use super::sampling::{Instance, Progress, Sampler};
use crate::conflicts::Tracker;
use crate::conflicts::links::{MAX_POINTS, Point};
use crate::observation::Observation;
use crate::x86_64::system_calls::{self, Call};

const OVERWRITTEN: &str = "the program overwrote the tracer's buffers";
const MAX_SHADOW_BYTES: usize = 32 << 30;
/// How many chunks after a site are traced, at least, to learn whether its scratch space is read.
const FOLLOWED_CHUNKS: u64 = 50_000;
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
    pub hot: Vec<Hot>,
    /// For blocks that run in several situations in turn.
    pub recently_seen: Box<[(usize, Seen); RECENTLY_SEEN]>,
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
    chunks_in_sites: u64,
    chunks_after_sites: u64,
    /// Those since the latest instance ended.
    chunks_followed: u64,
    has_stopped: bool,
}

/// Serves the thread that has connected, until it or the program ends.
pub(super) fn serve(mut connection: UnixStream, plan: &Plan) -> Result<Observation> {
    let mut message = [[0; 4]; 2];
    connection.read_exact(message.as_flattened_mut())?;
    let [process, descriptor] = message.map(u32::from_ne_bytes);
    let region =
        Region::open(process, descriptor).context("cannot share memory with the program")?;
    let control = region.control();
    let mut thread = Thread::new(&region, Process::open(process)?, plan)?;
    let mark_function = control.hello.mark_function.load(Relaxed);
    if let Destination::Translated(entry) =
        thread.cache.link(mark_function, None, &region, &mut thread.process, plan)?
    {
        control.entry.store(region.base + entry as u64, SeqCst);
    }
    thread.add_hot_blocks();
    connection.write_all(&[1])?;
    drop(connection);

    let mut number = 0;
    loop {
        let backlog = control.published.get().wrapping_sub(number);
        ensure!(control.consumed.get() == number && backlog as usize <= CHUNKS, OVERWRITTEN);
        if backlog > 0 || control.published.wait_beyond(number) {
            thread.take_chunk(&region, number)?;
            control.consumed.raise();
            number = number.wrapping_add(1);

            continue;
        }
        if thread.sampler.is_skipping {
            thread.stop_at_limit(&region);
        }
        let is_gone = thread.process.read(region.base, 1).is_empty()
            || !thread.process.has_thread(control.hello.thread.load(Relaxed));
        let is_done = plan.has_ended()
            && control.entry.swap(0, SeqCst) == 0
            && control.is_translating.load(SeqCst) == 0;
        if (is_gone || is_done) && control.published.get() == number {
            thread.consume(region.chunk(number));
            thread.abandon("trace-ended", "the program ended in the middle of the site");
            return Ok(thread.into_observation());
        }
    }
}

impl<'a> Thread<'a> {
    fn new(region: &'a Region, process: Process, plan: &'a Plan) -> Result<Self> {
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
            recently_seen: Box::new([(0, Seen::NEVER); RECENTLY_SEEN]),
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
            chunks_in_sites: 0,
            chunks_after_sites: 0,
            chunks_followed: 0,
            has_stopped: false,
        })
    }

    fn take_chunk(&mut self, region: &Region, number: u32) -> Result<()> {
        let control = region.control();
        let events = region.chunk(number);
        self.consume(events).context(OVERWRITTEN)?;
        self.sampler.words += events.len() as u64;
        self.chunks_followed = if self.open.is_empty() { self.chunks_followed + 1 } else { 0 };
        *if self.open.is_empty() {
            &mut self.chunks_after_sites
        } else {
            &mut self.chunks_in_sites
        } += 1;
        let has_followed_enough = self.chunks_after_sites
            > FOLLOWED_CHUNKS.max(2 * self.chunks_in_sites)
            || self.has_followed_enough(self.chunks_followed * CHUNK_BYTES as u64 / 8);
        if has_followed_enough && self.open.is_empty() {
            self.sites.iter_mut().for_each(|site| site.tracker.stop_following());
        }
        self.stop_at_limit(region);
        self.refresh();
        let is_idle =
            self.has_stopped || (self.active.is_empty() && !self.marks.has_pending_frame());
        // The thread is ahead, so it is first made to wait, and the level is chosen again then.
        let level_to_skip = self.level_to_skip();
        let released = match () {
            () if self.has_stopped || level_to_skip.is_some() => u64::MAX,
            () if is_idle => self.marks.entries + 1,
            () => 0,
        };
        control.released.store(released, SeqCst);

        if let Some((request, target)) = self.request.take() {
            let request = self.cache.request(request, target).context(OVERWRITTEN)?;
            let is_leaving = is_idle || level_to_skip.is_some();
            let target = self.answer(request, is_leaving, region).unwrap_or_else(|native| {
                if let Some(level) = level_to_skip.filter(|&level| level < self.open.len()) {
                    self.skip_tasks(level);
                    control.released.store(0, SeqCst);
                }
                control.is_translating.store(0, SeqCst);
                native
            });
            control.target.store(target, SeqCst);
        }
        Ok(())
    }

    fn stop_at_limit(&mut self, region: &Region) {
        if let Some(limit) = self.passed_limit().filter(|_| !self.has_stopped) {
            self.abandon("limit", &format!("the trace stopped at {limit}"));
            self.has_stopped = true;
            self.marks.stopped_at = Some(limit);
            region.control().entry.store(0, SeqCst);
        }
    }

    fn passed_limit(&self) -> Option<&'static str> {
        let trackers = || self.sites.iter().map(|site| &site.tracker);
        [
            (self.plan.is_out_of_time(), super::TIME_LIMIT),
            (
                self.plan.has_ended()
                    && !self.open.is_empty()
                    && self.process.has_thread(self.process.id.into()),
                "the end of the main program",
            ),
            (
                self.contexts.points > MAX_POINTS - (1 << 16),
                "its limit of 33 million instructions and call stacks",
            ),
            (
                !trackers().all(Tracker::has_stamps_left),
                "its limit of 268 million tasks in one instance",
            ),
            (
                trackers().map(Tracker::shadow_bytes).sum::<usize>()
                    > self.plan.shadow_budget.min(MAX_SHADOW_BYTES),
                "its limit of shadow memory",
            ),
        ]
        .into_iter()
        .find_map(|(is_passed, limit)| is_passed.then_some(limit))
    }

    /// The translated address at which the thread goes on, or as the error a native one.
    fn answer(&mut self, request: Request, is_leaving: bool, region: &Region) -> Result<u64, u64> {
        let translated = |offset: usize| Ok(region.base + offset as u64);
        match request {
            Request::Resume { native, .. }
            | Request::SystemCall { native, .. }
            | Request::Jump { target: native, .. }
                if is_leaving && native != region.control().hello.mark_function.load(Relaxed) =>
            {
                Err(native)
            }
            Request::Resume { entry, .. } => translated(entry),
            Request::SystemCall { native, perform } => {
                let unmaps_code =
                    system_calls::unmapped(self.system_call).is_some_and(|(start, size)| {
                        self.process.has_code_in(start..start.saturating_add(size))
                    });
                match system_calls::ends_trace(self.system_call)
                    .or(unmaps_code.then_some("unloads a library"))
                {
                    _ if system_calls::is_exit(self.system_call) => self.exit(),
                    Some(reason) => self.abandon(
                        "not-followed",
                        &format!("the site {reason}, which the tracer does not follow"),
                    ),
                    None => return translated(perform),
                }
                Err(native)
            }
            Request::Jump { target, displacement } => {
                let linked =
                    self.cache.link(target, displacement, region, &mut self.process, self.plan);
                self.add_hot_blocks();
                match linked {
                    Ok(Destination::Translated(entry)) => return translated(entry),
                    Ok(Destination::Exit) => self.exit(),
                    Err(reason) => self.abandon(
                        "not-followed",
                        &format!("the site could not be traced further: {reason}"),
                    ),
                }
                Err(target)
            }
        }
    }

    /// The program ends of its own accord, and will not read its scratch space again.
    fn exit(&mut self) {
        for site in self.sites.iter_mut().filter(|site| site.tracker.is_open()) {
            if site.tracker.note_unclosed() {
                site.tracker.abandon();
            } else if site.tracker.is_in_task() {
                *site.tracker.early_exits.entry(0).or_default() += 1;
            }
        }
        self.sites.iter_mut().for_each(|site| site.tracker.drop_pending());
        self.abandon("trace-ended", "the program ended in the middle of the site");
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
