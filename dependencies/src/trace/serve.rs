//! Serves one traced thread from its first site to its end: takes its chunks, answers its requests.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use advisor_runtime::tracing::protocol::{CHUNK_BYTES, CHUNKS};
use anyhow::{Context, Result, ensure};

use super::code_cache::{Destination, Request};
use super::plan::Plan;
use super::process::Process;
use super::region::Region;
use super::thread::Thread;
use crate::conflicts::Tracker;
use crate::conflicts::links::MAX_POINTS;
use crate::observation::Observation;
use crate::x86_64::system_calls;

pub const TIME_LIMIT: &str = "its time limit";
const OVERWRITTEN: &str = "the program overwrote the tracer's buffers";
const MAX_SHADOW_BYTES: usize = 32 << 30;
/// How many chunks after a site are traced, at least, to learn whether its scratch space is read.
const FOLLOWED_CHUNKS: u64 = 50_000;

#[derive(Default)]
struct Server {
    /// Of the chunk at hand.
    events: Vec<u64>,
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

    let mut server = Server::default();
    let mut number = 0;
    loop {
        let backlog = control.published.get().wrapping_sub(number);
        ensure!(control.consumed.get() == number && backlog as usize <= CHUNKS, OVERWRITTEN);
        if backlog > 0 || control.published.wait_beyond(number) {
            server.take_chunk(&mut thread, &region, number)?;
            control.consumed.raise();
            number = number.wrapping_add(1);
            continue;
        }
        if thread.sampler.is_skipping {
            server.stop_at_limit(&mut thread, &region);
        }
        let is_gone = thread.process.read(region.base, 1).is_empty()
            || !thread.process.has_thread(control.hello.thread.load(Relaxed));
        let is_done = plan.has_ended()
            && control.entry.swap(0, SeqCst) == 0
            && control.is_translating.load(SeqCst) == 0;
        if (is_gone || is_done) && control.published.get() == number {
            thread.consume(region.copy_chunk(number, &mut server.events));
            thread.abandon("trace-ended", "the program ended in the middle of the site");
            return Ok(thread.into_observation());
        }
    }
}

impl Server {
    fn take_chunk(&mut self, thread: &mut Thread, region: &Region, number: u32) -> Result<()> {
        let control = region.control();
        let events = region.copy_chunk(number, &mut self.events);
        thread.consume(events).context(OVERWRITTEN)?;
        thread.sampler.words += events.len() as u64;
        self.chunks_followed = if thread.open.is_empty() { self.chunks_followed + 1 } else { 0 };
        *if thread.open.is_empty() {
            &mut self.chunks_after_sites
        } else {
            &mut self.chunks_in_sites
        } += 1;
        let has_followed_enough = self.chunks_after_sites
            > FOLLOWED_CHUNKS.max(2 * self.chunks_in_sites)
            || thread.has_followed_enough(self.chunks_followed * CHUNK_BYTES as u64 / 8);
        if has_followed_enough && thread.open.is_empty() {
            thread.sites.iter_mut().for_each(|site| site.tracker.stop_following());
        }
        self.stop_at_limit(thread, region);
        thread.refresh();
        let is_idle =
            self.has_stopped || (thread.active.is_empty() && !thread.marks.has_pending_frame());
        // The thread is ahead, so it is first made to wait, and the level is chosen again then.
        let level_to_skip = thread.level_to_skip();
        let released = match () {
            () if self.has_stopped || level_to_skip.is_some() => u64::MAX,
            () if is_idle => thread.marks.entries + 1,
            () => 0,
        };
        control.released.store(released, SeqCst);

        if let Some((request, target)) = thread.request.take() {
            let request = thread.cache.request(request, target).context(OVERWRITTEN)?;
            let is_leaving = is_idle || level_to_skip.is_some();
            let target = thread.answer(request, is_leaving, region).unwrap_or_else(|native| {
                if let Some(level) = level_to_skip.filter(|&level| level < thread.open.len()) {
                    thread.skip_tasks(level);
                    control.released.store(0, SeqCst);
                }
                control.is_translating.store(0, SeqCst);
                native
            });
            control.target.store(target, SeqCst);
        }
        Ok(())
    }

    fn stop_at_limit(&mut self, thread: &mut Thread, region: &Region) {
        if let Some(limit) = thread.passed_limit().filter(|_| !self.has_stopped) {
            thread.abandon("limit", &format!("the trace stopped at {limit}"));
            self.has_stopped = true;
            thread.marks.stopped_at = Some(limit);
            region.control().entry.store(0, SeqCst);
        }
    }
}

impl Thread<'_> {
    fn passed_limit(&self) -> Option<&'static str> {
        let trackers = || self.sites.iter().map(|site| &site.tracker);
        [
            (self.plan.is_out_of_time(), TIME_LIMIT),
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
}
