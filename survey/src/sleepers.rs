//! The stacks of blocked threads. One that has handed its loop to a pool takes no samples, yet only
//! its stack tells whose work the pool is doing.

use std::time::Duration;

use advisor_results::survey::ThreadId;
use advisor_stacks::live::procfs::Task;
use advisor_stacks::live::{Doing, LiveCode, RemoteMemory};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::clock;
use crate::profile::Profile;
use crate::timeline::StackId;

const MOST_UNWOUND_PER_LOOK: usize = 6;
/// Memory maps are read again when they are this old.
const MAPS_LIFETIME: Duration = Duration::from_millis(200);

/// What a sampler last knew of a thread.
pub struct Activity {
    pub task: Task,
    pub thread: ThreadId,
    pub is_blocked: bool,
    /// While this stays the same, so does the stack. Absent if the sampler cannot tell.
    pub cpu_time: Option<Duration>,
}

#[derive(Default)]
pub struct Sleepers {
    /// Each thread's stack, if it could be read, and its CPU time then.
    known: FxHashMap<ThreadId, (Option<StackId>, Duration)>,
    code: FxHashMap<i32, LiveCode>,
    maps_expire: Duration,
    buffer: Vec<u8>,
}

impl Sleepers {
    /// Counts `elapsed` for each thread that is blocked while another of its process runs.
    pub fn look(&mut self, mut threads: Vec<Activity>, elapsed: Duration, profile: &mut Profile) {
        if !profile.collecting || !profile.counts.quality.has_stacks {
            return;
        }
        let now = clock::now();
        if now > self.maps_expire {
            self.code.clear();
            self.known.retain(|_, (stack, _)| stack.is_some());
            self.maps_expire = now + MAPS_LIFETIME;
        }
        let running = threads.iter().filter(|it| !it.is_blocked);
        let busy: FxHashSet<_> = running.map(|it| it.task.pid).collect();
        threads.retain(|it| it.is_blocked && busy.contains(&it.task.pid));
        // The first thread is the likeliest to hand out work, and the others take turns.
        fastrand::shuffle(&mut threads);
        threads.sort_by_key(|it| it.task.tid != it.task.pid);
        let (mut known, mut unwound) = (FxHashMap::default(), 0);
        for Activity { task, thread, cpu_time, .. } in threads {
            let stack = match self.known.get(&thread) {
                Some(&(stack, then)) if Some(then) == cpu_time => stack,
                _ if unwound == MOST_UNWOUND_PER_LOOK => continue,
                _ => {
                    unwound += 1;
                    self.stack(task, profile)
                }
            };
            known.extend(cpu_time.map(|cpu_time| (thread, (stack, cpu_time))));
            if let Some(stack) = stack {
                profile.add_blocked_stack(thread, stack, now, elapsed);
            }
        }
        self.known = known;
    }

    fn stack(&mut self, task: Task, profile: &mut Profile) -> Option<StackId> {
        let Doing::Blocked(Some(call)) = task.doing() else { return None };
        let code = self.code.entry(task.pid).or_insert_with(|| {
            let mut code = LiveCode::default();
            code.refresh(task, &mut profile.modules);
            code
        });
        let mut memory = RemoteMemory::new(task.tid, &mut self.buffer);
        let stack = profile.unwind_blocked(&code.space, call.registers(), &mut memory);
        // The stack was read while the thread was free to run on.
        (task.doing() == Doing::Blocked(Some(call))).then(|| profile.intern(&stack, clock::now()))
    }
}
