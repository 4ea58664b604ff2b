//! Runs the samplers for as long as the program does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use advisor_program::{Built, CompiledUnit, Running, Streams};
use advisor_results::survey::{Quality, Sampler};
use advisor_results::{Language, Warning};
use advisor_runtime::itt::log::Event;
use advisor_source::Unit;
use advisor_stacks::live::procfs::{self, Family, Task};
use anyhow::{Context, Result, bail, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rustc_hash::FxHashMap;

use crate::clock;
use crate::itt::IttLog;
use crate::options::{Options, SamplerChoice};
use crate::outcome::Outcome;
use crate::perf::{Events, Stream, Weighting};
use crate::profile::Profile;
use crate::ptrace::{self, Tracer};
use crate::schedule::Schedule;
use crate::sleepers::Sleepers;

/// The longest sleep, which bounds how late the end of the program or of a pause is noticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(4);
const HOW_TO_ALLOW: &str = "allow perf with `sysctl kernel.perf_event_paranoid=2`, or ptrace with \
                            `sysctl kernel.yama.ptrace_scope=0`; in a container, add the capability \
                            PERFMON or SYS_PTRACE";

/// Runs each of the build's launches, stopping after one that fails as cargo does.
pub fn run(built: &Built, options: &Options, streams: Streams) -> Result<Outcome> {
    let units = built
        .units
        .iter()
        .filter(|unit| unit.language != Language::Rust)
        .map(CompiledUnit::for_parser);
    let mut recorder = Recorder::new(options, units.collect(), |period| {
        Events::for_children(period, options.stacks)
    })?;
    let mut measured_cpu = Duration::ZERO;
    let mut status = 0;
    for launch in &built.launches {
        let mut command = launch.command();
        streams(&mut command)?;
        recorder.itt.connect(&mut command)?;
        let running = Running::spawn(command)?;
        let pid = running.id().cast_signed();
        recorder.tracer.set_child(pid);
        recorder.follow(pid, || ptrace::has_ended(pid));
        measured_cpu += clock::cpu_of_ended(pid);
        status = running.wait()?;
        if status != 0 || advisor_program::interrupted() {
            break;
        }
    }
    recorder.profile.counts.measured_cpu = (!recorder.schedule.has_gaps).then_some(measured_cpu);
    Ok(Outcome { program_exit: Some(status), ..recorder.finish()? })
}

/// Samples a running process and its descendants until it ends, time is up, or the user interrupts.
pub fn attach(pid: i32, options: &Options) -> Result<Outcome> {
    let is_alive = || procfs::has_live_thread(pid);
    let tasks = Family::of(pid).tasks();
    ensure!(
        is_alive() && !tasks.is_empty(),
        "there is no process {pid}; find the program's id with `pgrep NAME`"
    );
    let command = procfs::command_line(pid);
    let tids: Vec<_> = tasks.iter().map(|task| task.tid).collect();
    // Each thread needs a descriptor for each CPU.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let mut recorder = Recorder::new(options, Vec::new(), |period| {
        Events::for_threads(&tids, period, options.stacks)
    })?;
    if let Some((_, stream)) = &mut recorder.perf {
        tasks.iter().for_each(|&task| stream.adopt(task, clock::now(), &mut recorder.profile));
    } else if !Task::leader(pid).may_be_inspected() {
        bail!(
            "Advisor may not look into process {pid}; run it as that process's user, and {HOW_TO_ALLOW}"
        );
    }
    recorder.follow(pid, || interrupted.load(Ordering::Relaxed) || !is_alive());
    ensure!(
        recorder.perf.is_some() || recorder.tracer.samples > 0 || !recorder.tracer.was_refused(),
        "process {pid} could not be sampled; {HOW_TO_ALLOW}"
    );
    Ok(Outcome { command, ..recorder.finish()? })
}

struct Recorder {
    period: Duration,
    perf: Option<(Events, Stream)>,
    tracer: Tracer,
    schedule: Schedule,
    profile: Profile,
    itt: IttLog,
    /// By thread id. They replace those that the kernel has.
    given_names: FxHashMap<i32, String>,
    sleepers: Sleepers,
}

impl Recorder {
    fn new(
        options: &Options,
        units: Vec<Unit>,
        open: impl FnOnce(Duration) -> std::io::Result<Events>,
    ) -> Result<Self> {
        let quality = Quality {
            interval_s: options.interval.as_secs_f64(),
            has_stacks: options.stacks,
            ..Quality::default()
        };
        // Its thread must start before the events exist, or the programs that it runs to find
        // libclang would be sampled too.
        let mut profile = Profile::new(quality, &options.search_dirs, units);
        // Just off the round number, so as not to keep step with a program that runs on a timer.
        let period = options.interval.mul_f64(0.9931);
        let events = match options.sampler {
            SamplerChoice::Ptrace => None,
            SamplerChoice::Auto => open(period).ok(),
            SamplerChoice::Perf => Some(open(period).context(
                "perf events cannot be opened here; use --sampler ptrace, or allow them with \
                 `sysctl kernel.perf_event_paranoid=2`",
            )?),
        };
        profile.counts.quality.sampler =
            if events.is_some() { Sampler::Perf } else { Sampler::Ptrace };
        let perf = events.map(|events| {
            let weighting = if events.sees_kernel {
                Weighting::Fixed(period)
            } else {
                Weighting::SincePrevious
            };
            (events, Stream::new(weighting, None))
        });
        Ok(Self {
            period,
            perf,
            tracer: Tracer::new(options.interval),
            schedule: Schedule::new(options)?,
            profile,
            itt: IttLog::new()?,
            given_names: FxHashMap::default(),
            sleepers: Sleepers::default(),
        })
    }

    /// Samples until `is_done`, or until the time limit.
    fn follow(&mut self, pid: i32, is_done: impl Fn() -> bool) {
        if self.perf.is_none() {
            self.tracer.follow_family(pid);
        }
        let mut previous = clock::now();
        let mut done = self.schedule.is_over();
        while !done {
            self.profile.collecting = self.schedule.is_collecting();
            match &self.perf {
                Some((events, _)) if self.tracer.is_idle() => {
                    std::thread::sleep(events.patience.min(LONGEST_SLEEP))
                }
                _ => self.tracer.tick(&mut self.profile),
            }
            done = is_done();
            let (start, now) = (previous, clock::now());
            for entry in self.itt.take() {
                let time = Duration::from_nanos(entry.nanoseconds).clamp(previous, now);
                self.advance(&mut previous, time);
                match entry.event {
                    Event::Pause => self.schedule.set_paused(true),
                    Event::Resume => self.schedule.set_paused(false),
                    Event::Detach => self.schedule.detach(),
                    Event::ThreadName(name) => _ = self.given_names.insert(entry.tid, name),
                }
                self.profile.collecting = self.schedule.is_collecting();
            }
            self.advance(&mut previous, now);
            let activities = match &self.perf {
                Some((_, stream)) => stream.activities(),
                None => self.tracer.activities(),
            };
            self.sleepers.look(activities, now - start, &mut self.profile);
            done |= self.schedule.is_over();
        }
        self.tracer.finish(&mut self.profile);
    }

    fn advance(&mut self, previous: &mut Duration, time: Duration) {
        self.read_perf(time);
        self.schedule.advance(time - std::mem::replace(previous, time));
    }

    fn read_perf(&mut self, now: Duration) {
        let Some((events, stream)) = &mut self.perf else { return };
        events.drain(now, |record| stream.consume(record, &mut self.profile));
        stream.review(now, self.period, &mut self.profile, |task, id, is_wanted| {
            self.tracer.take_over(task, id, is_wanted)
        });
    }

    fn finish(mut self) -> Result<Outcome> {
        let counts = &mut self.profile.counts;
        counts.elapsed = self.schedule.collected;
        for thread in &mut counts.threads {
            if let Some(name) = self.given_names.get(&thread.tid) {
                thread.name.clone_from(name);
            }
        }
        if self.perf.is_some() && self.tracer.samples > 0 {
            counts.quality.sampler = Sampler::PerfAndPtrace;
        }
        let misplaced_s =
            self.perf.take().map_or(0.0, |(_, stream)| stream.misplaced().as_secs_f64());
        let (survey, mut warnings) = self.profile.finish()?;
        let misplaced_share = misplaced_s / survey.total().cpu_s.max(misplaced_s);
        if misplaced_share > 0.05
            && !self.schedule.has_gaps
            && misplaced_s > 50.0 * survey.quality.interval_s
        {
            let message = format!(
                "{:.0}% of the time was in the kernel, unseen, and was given to the code that ran next; \
                 to place it exactly, use --sampler ptrace or `sysctl kernel.perf_event_paranoid=1`",
                misplaced_share * 100.0
            );
            warnings.push(Warning::new("kernel-time", message));
        }
        if self.tracer.waiting_time.as_secs_f64() > (survey.total().cpu_s / 2.0).max(0.1) {
            let message = "the program often waited for a CPU, and the ptrace sampler then favours the system \
                           calls at which it was preempted; measure again with more idle CPUs";
            warnings.push(Warning::new("busy-machine", message));
        }
        if survey.quality.sampler == Sampler::Ptrace && self.tracer.was_refused() {
            let message = format!(
                "some threads could not be traced, so their time is missing; {HOW_TO_ALLOW}"
            );
            warnings.insert(0, Warning::new("not-permitted", message));
        }
        Ok(Outcome { survey, warnings, program_exit: None, command: Vec::new() })
    }
}
