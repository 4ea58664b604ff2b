//! Counts the stacks that any sampler gives.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use advisor_results::Warning;
use advisor_results::survey::{Cost, FoldedPath, Quality, Survey, Thread, ThreadId};
use advisor_source::Unit;
use advisor_stacks::live::procfs::Task;
use advisor_stacks::{
    AddressSpace, CodeAddress, Ending, Memory, Module, Modules, Registers, Resolver, Sources,
    Stack, Unwinder,
};
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::assemble::assemble;
use crate::counts::Counts;
use crate::timeline::{Moment, StackId, Timeline};

/// Enough pairs of consecutive samples to tell how long a hot loop's instances are.
const MOST_SUCCESSIONS: usize = 8192;
/// The resolver gets one stack in this many during the run, so it starts on the hottest files.
const SAMPLES_PER_PREPARATION: usize = 16;

enum Work {
    Module(Module),
    Stack(Box<[CodeAddress]>),
    Finish(Box<Counts>),
}

pub struct Profile {
    pub modules: Modules,
    pub counts: Counts,
    /// While this is off, nothing is counted.
    pub collecting: bool,
    unwinder: Unwinder,
    latest_stacks: FxHashMap<ThreadId, StackId>,
    samples: usize,
    succession_stride: usize,
    modules_sent: usize,
    work: Sender<Work>,
    is_finishing: Arc<AtomicBool>,
    resolver: JoinHandle<Option<(Survey, Vec<Warning>)>>,
}

impl Profile {
    pub fn new(quality: Quality, search_dirs: &[PathBuf], units: Vec<Unit>) -> Self {
        let (work, pending) = channel();
        let dirs = search_dirs.to_vec();
        let is_finishing = Arc::new(AtomicBool::new(false));
        let skips_preparing = is_finishing.clone();
        let resolver = std::thread::spawn(move || {
            let mut resolver = Resolver::new(Sources::new(&dirs, units));
            loop {
                match pending.recv().ok()? {
                    Work::Module(module) => resolver.add_module(&module),
                    Work::Stack(_) if skips_preparing.load(Ordering::Relaxed) => {}
                    Work::Stack(addresses) => resolver.prepare(&addresses),
                    Work::Finish(counts) => return Some(assemble(*counts, resolver)),
                }
            }
        });
        Self {
            modules: Modules::default(),
            counts: Counts {
                timeline: Timeline::new(quality.interval_s),
                quality,
                ..Counts::default()
            },
            collecting: true,
            unwinder: Unwinder::new(search_dirs),
            latest_stacks: FxHashMap::default(),
            samples: 0,
            succession_stride: 1,
            modules_sent: 0,
            work,
            is_finishing,
            resolver,
        }
    }

    pub fn add_thread(&mut self, Task { pid, tid }: Task, program: &str, name: &str) -> ThreadId {
        let (program, name) = (program.to_owned(), name.to_owned());
        self.counts.threads.push(Thread { pid, tid, program, name, blocked_s: 0.0 });
        ThreadId(self.counts.threads.len() - 1)
    }

    pub fn thread(&mut self, id: ThreadId) -> &mut Thread {
        &mut self.counts.threads[id.0]
    }

    pub fn add_blocked(&mut self, thread: ThreadId, time: Duration) {
        if self.collecting {
            self.thread(thread).blocked_s += time.as_secs_f64();
        }
    }

    /// The whole stack, or only its innermost address if stacks are not wanted.
    pub fn unwind(
        &mut self,
        space: &AddressSpace,
        registers: Registers,
        memory: &mut impl Memory,
    ) -> Stack {
        if self.counts.quality.has_stacks {
            return self.unwinder.unwind(&self.modules, space, registers, memory);
        }
        let innermost = space.locate(registers.pc).unwrap_or(Modules::UNKNOWN);
        Stack { addresses: vec![innermost], ending: Ending::Root }
    }

    pub fn unwind_blocked(
        &mut self,
        space: &AddressSpace,
        registers: Registers,
        memory: &mut impl Memory,
    ) -> Stack {
        self.unwinder.unwind_without_frame_pointer(&self.modules, space, registers, memory)
    }

    pub fn intern(&mut self, stack: &Stack, time: Duration) -> StackId {
        let callers: FoldedPath<_> = stack.addresses.iter().skip(1).rev().copied().collect();
        let innermost = stack.addresses.first().copied().unwrap_or(Modules::UNKNOWN);
        let addresses =
            [innermost].into_iter().chain(callers.into_vec().into_iter().rev()).collect();
        let (id, is_new) = self.counts.stacks.insert_full((addresses, stack.ending));
        self.counts.timeline.first_seen.extend(is_new.then_some(time));
        id
    }

    pub fn add_blocked_stack(
        &mut self,
        thread: ThreadId,
        stack: StackId,
        time: Duration,
        blocked: Duration,
    ) {
        *self.counts.blocked_s.entry(stack).or_default() += blocked.as_secs_f64();
        let moment = Moment { time_s: time.as_secs_f64(), thread, stack, cpu_s: 0.0 };
        self.counts.timeline.add(moment);
    }

    pub fn add_sample(&mut self, thread: ThreadId, stack: &Stack, time: Duration, cpu: Duration) {
        if !self.collecting {
            return;
        }
        let id = self.intern(stack, time);
        let (time_s, cpu_s) = (time.as_secs_f64(), cpu.as_secs_f64());
        self.counts.timeline.add(Moment { time_s, thread, stack: id, cpu_s });
        if self.samples.is_multiple_of(SAMPLES_PER_PREPARATION) {
            self.send(Work::Stack(self.counts.stacks[id].0.clone()));
        }
        self.samples += 1;
        *self.counts.costs.entry((thread, id)).or_default() += Cost { samples: 1, cpu_s };
        if let Some(previous) = self.latest_stacks.insert(thread, id) {
            self.add_succession(previous, id);
        }
    }

    fn add_succession(&mut self, from: StackId, to: StackId) {
        let kept = &mut self.counts.successions;

        if self.samples.is_multiple_of(self.succession_stride) {
            kept.push((from, to));
        }
        if kept.len() == MOST_SUCCESSIONS {
            *kept = kept.iter().copied().step_by(2).collect();
            self.succession_stride *= 2;
        }
    }

    fn send(&mut self, work: Work) {
        let modules = self.modules.all()[self.modules_sent..].iter().cloned().map(Work::Module);
        for work in modules.chain([work]) {
            // If the resolver has failed, `finish` says so.
            self.work.send(work).ok();
        }
        self.modules_sent = self.modules.all().len();
    }

    pub fn finish(mut self) -> Result<(Survey, Vec<Warning>)> {
        self.is_finishing.store(true, Ordering::Relaxed);
        let counts = Box::new(std::mem::take(&mut self.counts));
        self.send(Work::Finish(counts));
        self.resolver.join().ok().flatten().context("reading the program's debug info failed")
    }
}
