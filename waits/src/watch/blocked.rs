//! Threads that are blocked in a wait that passed no hook.

use std::path::PathBuf;

use advisor_stacks::live::procfs::Task;
use advisor_stacks::live::{BlockedCall, Doing, LiveCode, RemoteMemory};
use advisor_stacks::{Mapping, Modules, Unwinder};
use rustc_hash::FxHashMap;

use crate::ledger::{Address, Amount, Figures, Ledger, RowId, Seen, Subject};

/// The calls whose first argument is a file descriptor.
const ON_A_FILE: &[i64] = &[
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_readv,
    libc::SYS_writev,
    libc::SYS_pread64,
    libc::SYS_pwrite64,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_connect,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_flock,
    libc::SYS_fcntl,
];

/// A wait as it was last seen.
#[derive(Clone, Copy)]
pub struct Blockage {
    pub row: RowId,
    call: Option<BlockedCall>,
    runs: Option<u64>,
    pub wait_s: f64,
}

pub struct Inspector {
    pub modules: Modules,
    pub buffer: Vec<u8>,
    runtime_name: &'static str,
    unwinder: Unwinder,
    code: FxHashMap<i32, LiveCode>,
}

impl Inspector {
    pub fn new(search_dirs: &[PathBuf]) -> Self {
        Self {
            modules: Modules::default(),
            buffer: Vec::new(),
            runtime_name: advisor_program::Role::Waits.library().0,
            unwinder: Unwinder::new(search_dirs),
            code: FxHashMap::default(),
        }
    }

    pub fn keep_processes(&mut self, is_alive: impl Fn(i32) -> bool) {
        self.code.retain(|&pid, _| is_alive(pid));
    }

    pub fn lacks_runtime(&self, task: Task) -> bool {
        let maps = task.maps();
        !maps.is_empty()
            && !Mapping::parse_all(&maps).any(|it| it.path.ends_with(self.runtime_name))
    }

    /// The wait that a blocked thread is in. `None` if it has moved on, or is in a timed wait.
    pub fn inspect(
        &mut self,
        task: Task,
        call: Option<BlockedCall>,
        before: Option<Blockage>,
        ledger: &mut Ledger,
    ) -> Option<Blockage> {
        let runs = task.scheduling().map(|scheduling| scheduling.runs);
        if let Some(same) = before.filter(|before| (before.call, before.runs) == (call, runs)) {
            return Some(same);
        }
        let subject = match call {
            Some(call) => self.subject(task, call, ledger)?,
            None => Subject {
                seen: Seen::Unknown,
                address: None,
                stack: ledger.stack([]),
                origin: None,
                label: None,
            },
        };
        let figures = Figures {
            amount: Amount { waits: 1, wait_s: 0.0 },
            waiters: [(task.tid != task.pid).then_some((task.pid, task.tid))].into(),
            ..Figures::default()
        };
        Some(Blockage { row: ledger.add(subject, &figures), call, runs, wait_s: 0.0 })
    }

    fn subject(&mut self, task: Task, call: BlockedCall, ledger: &mut Ledger) -> Option<Subject> {
        let code = self.code.entry(task.pid).or_default();
        code.refresh(task, &mut self.modules);
        let mut memory = RemoteMemory::new(task.tid, &mut self.buffer);
        let stack = self.unwinder.unwind_without_frame_pointer(
            &self.modules,
            &code.space,
            call.registers(),
            &mut memory,
        );
        let first_caller = stack.addresses.iter().find(|at| at.module != stack.addresses[0].module);
        let is_timed =
            first_caller.is_some_and(|&at| self.modules.of(at).path.ends_with(self.runtime_name));
        let is_futex = call.number == libc::SYS_futex;
        // The stack was read while the thread was free to run on.
        if is_timed || task.doing() != Doing::Blocked(Some(call)) {
            return None;
        }
        let [first, ..] = call.arguments;
        let in_module = code.space.locate_data(first);
        Some(Subject {
            seen: Seen::Sampled(call.number),
            address: is_futex.then_some(Address { pid: task.pid, address: first, in_module }),
            stack: ledger.stack(
                stack.addresses.into_iter().take(advisor_runtime::waits::layout::MOST_FRAMES),
            ),
            origin: None,
            label: ON_A_FILE.contains(&call.number).then(|| file_name(task, first)).flatten(),
        })
    }
}

fn file_name(task: Task, descriptor: u64) -> Option<String> {
    const STANDARD: [&str; 3] = ["standard input", "standard output", "standard error"];
    if let Some(name) = STANDARD.get(descriptor as usize) {
        return Some((*name).to_owned());
    }
    let target = std::fs::read_link(task.path(&format!("fd/{descriptor}"))).ok()?;
    let target = target.to_string_lossy();
    // As in `pipe:[1234]`.
    Some(target.split_once(":[").map_or(&*target, |(kind, _)| kind).to_owned())
}
