//! A team whose threads take turns, each on its own stack: barriers, locks and waiting.

use std::cell::{Cell, RefCell};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use super::directives::{Directive, tell_variables};
use super::locals::Locals;
use super::protocol::{HOST, MARK, STACK_BYTES, event};
use super::sharing::{Position, Share};
use super::x86_64::{prepare_stack, switch};
use crate::mark::{SITE_BEGIN, SITE_END};
use crate::system::{dlsym, mmap};

/// A thread that takes this many locks in one task may be waiting for another thread.
const LOCKS_IN_A_TURN: u32 = 256;
const DEADLOCK_ROUNDS: u32 = 4;

pub(super) struct Team<'a> {
    body: &'a dyn Fn(),
    pub directive: u64,
    pub members: Box<[Member]>,
    pub turn: Cell<usize>,
    host: Cell<u64>,
    /// Rises whenever a thread does something that another may be waiting for.
    progress: Cell<u64>,
    barriers: Cell<u64>,
    /// The threads that are at the barrier, and those that have ended.
    arrived: Cell<usize>,
    ended: Cell<usize>,
    /// Since the last barrier.
    pub shares: RefCell<Vec<Share>>,
    /// The locks that are held, each with its thread.
    locks: RefCell<Vec<(u64, usize)>>,
    /// What `copyprivate` hands on.
    pub broadcast: Cell<u64>,
    pub is_numbered: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Member {
    stack: u64,
    stack_pointer: Cell<u64>,
    has_ended: Cell<bool>,
    pub shares_met: Cell<usize>,
    pub position: Cell<Position>,
    /// Where it was in each region that it has entered since, all of which it runs alone.
    pub outer: RefCell<Vec<Position>>,
    pub locks_taken: Cell<u32>,
}

thread_local! {
    static TEAM: Cell<*const Team<'static>> = const { Cell::new(null()) };
    /// These two are kept from one region to the next, and never freed.
    static STACKS: &'static RefCell<Vec<u64>> = Box::leak(Box::default());
    static LOCALS: &'static RefCell<Locals> = Box::leak(Box::new(RefCell::new(Locals::find())));
}

pub(super) fn mark(kind: usize, a: u64, b: u64, c: u64) {
    type Mark = extern "C" fn(usize, u64, u64, u64) -> usize;
    static FUNCTION: OnceLock<Option<Mark>> = OnceLock::new();
    // SAFETY: the tracing runtime defines the name with this signature, or else the result is null.
    let find = || unsafe {
        std::mem::transmute::<*mut _, Option<Mark>>(dlsym(null_mut(), c"advisor_mark_1".as_ptr()))
    };
    if let Some(function) = FUNCTION.get_or_init(find) {
        function(kind, a, b, c);
    }
}

pub(super) fn tell(event: u64, b: u64, c: u64) {
    mark(MARK, event, b, c);
}

pub(super) fn local_bytes() -> usize {
    LOCALS.with(|locals| locals.borrow().bytes())
}

fn give_up(reason: &str) -> ! {
    eprintln!("advisor: {reason}");
    std::process::abort()
}

fn stack_for(thread: usize) -> u64 {
    const READ_AND_WRITE: i32 = 3;
    const PRIVATE_ANONYMOUS_UNRESERVED: i32 = 0x4022;
    STACKS.with(|stacks| {
        let mut stacks = stacks.borrow_mut();
        while stacks.len() <= thread {
            // SAFETY: a mapping at no fixed address replaces nothing.
            let stack = unsafe {
                mmap(
                    null_mut(),
                    STACK_BYTES as usize,
                    READ_AND_WRITE,
                    PRIVATE_ANONYMOUS_UNRESERVED,
                    -1,
                    0,
                )
            };
            if stack as isize == -1 {
                give_up("there is no room for the stacks of an OpenMP team; check `ulimit -v`");
            }
            stacks.push(stack as u64);
        }
        stacks[thread]
    })
}

extern "C" fn start() -> ! {
    let Some(team) = Team::current() else { give_up("an OpenMP thread started without its team") };
    tell(event::ENTER, team.turn.get() as u64, team.member().stack);
    team.advance();
    (team.body)();
    team.member().has_ended.set(true);
    team.ended.set(team.ended.get() + 1);
    team.advance();
    team.pass();
    give_up("an OpenMP thread got a turn after its end")
}

impl Team<'_> {
    /// The reference is good until the caller returns to the program.
    pub fn current() -> Option<&'static Team<'static>> {
        // SAFETY: `run` sets the pointer for as long as its team lives, and all callers run inside it.
        unsafe { TEAM.get().as_ref() }
    }

    /// Runs `body` once on each of `size` threads.
    pub fn run(number: u64, directive: &Directive, size: usize, body: &dyn Fn()) {
        let member = |thread| {
            let stack = stack_for(thread);
            // SAFETY: the stack is that large, and no other team of this thread is running.
            let stack_pointer = unsafe { prepare_stack(stack + STACK_BYTES, start) }.into();
            Member { stack, stack_pointer, ..Member::default() }
        };
        let team = Team {
            body,
            directive: number,
            members: (0..size).map(member).collect(),
            turn: Cell::new(0),
            host: Cell::new(0),
            progress: Cell::new(0),
            barriers: Cell::new(0),
            arrived: Cell::new(0),
            ended: Cell::new(0),
            shares: RefCell::default(),
            locks: RefCell::default(),
            broadcast: Cell::new(0),
            is_numbered: Cell::new(false),
        };
        let locals = LOCALS.with(|locals| locals.borrow().blocks.clone());
        mark(SITE_BEGIN, 0, directive.file, directive.line);
        tell(event::BEGIN, size as u64, 0);
        locals.iter().for_each(|&(address, size)| tell(event::LOCALS, address, size as u64));
        tell_variables();
        TEAM.set((&raw const team).cast());
        tell(event::LEAVE, HOST, 0);
        // SAFETY: that stack was just prepared.
        unsafe { switch(team.host.as_ptr(), team.members[0].stack_pointer.get()) };
        TEAM.set(null());
        tell(event::ENTER, HOST, 0);
        mark(SITE_END, 0, 0, 0);
    }

    pub fn member(&self) -> &Member {
        &self.members[self.turn.get()]
    }

    /// Whether the thread is in a nested region, where it is the only one.
    pub fn is_alone(&self) -> bool {
        !self.member().outer.borrow().is_empty()
    }

    pub fn number(&self) -> u64 {
        if self.is_alone() { 0 } else { self.turn.get() as u64 }
    }

    pub fn size(&self) -> u64 {
        if self.is_alone() { 1 } else { self.members.len() as u64 }
    }

    pub fn enter_nested(&self) {
        self.member().outer.borrow_mut().push(self.member().position.take());
    }

    pub fn leave_nested(&self) {
        self.member().position.set(self.member().outer.borrow_mut().pop().unwrap_or_default());
    }

    pub fn advance(&self) {
        self.progress.set(self.progress.get() + 1);
    }

    /// Lets the other threads have a turn. After the last has ended, the code around the region goes on.
    pub fn pass(&self) {
        let (from, size) = (self.turn.get(), self.members.len());
        let next =
            (from + 1..size).chain(0..=from).find(|&next| !self.members[next].has_ended.get());
        if next == Some(from) {
            return;
        }
        tell(event::LEAVE, from as u64, 0);
        LOCALS.with(|locals| locals.borrow_mut().exchange(from, next.unwrap_or(0)));
        self.turn.set(next.unwrap_or(0));
        let to = next.map_or(&self.host, |next| &self.members[next].stack_pointer);
        // SAFETY: a thread that has no turn is new, or has stopped at one of the two switches.
        unsafe { switch(self.members[from].stack_pointer.as_ptr(), to.get()) };
        tell(event::ENTER, from as u64, self.members[from].stack);
    }

    pub fn wait_until(&self, is_ready: impl Fn() -> bool) {
        let mut idle_rounds = 0;
        while !is_ready() {
            let before = self.progress.get();
            self.pass();
            idle_rounds = if self.progress.get() == before { idle_rounds + 1 } else { 0 };
            if idle_rounds > DEADLOCK_ROUNDS {
                give_up(
                    "the OpenMP threads wait for each other; check that all of them reach each loop and barrier, and release each lock",
                );
            }
        }
        self.advance();
    }

    /// For a thread that may be polling: now and then it lets the others go on.
    pub fn poll(&self) {
        let taken = &self.member().locks_taken;
        taken.set(taken.get().wrapping_add(1));
        if taken.get().is_multiple_of(LOCKS_IN_A_TURN) {
            self.advance();
            self.pass();
        }
    }

    pub fn barrier(&self) {
        if self.is_alone() {
            return;
        }
        let number = self.barriers.get();
        self.arrived.set(self.arrived.get() + 1);
        self.advance();
        self.wait_until(|| {
            self.barriers.get() != number
                || self.arrived.get() + self.ended.get() == self.members.len()
        });
        if self.barriers.get() == number {
            self.barriers.set(number + 1);
            self.arrived.set(0);
            self.shares.borrow_mut().clear();
            self.members.iter().for_each(|member| member.shares_met.set(0));
            tell(event::BARRIER, 0, 0);
        }
    }

    fn is_free(&self, lock: u64) -> bool {
        self.locks.borrow().iter().all(|&(held, thread)| held != lock || thread == self.turn.get())
    }

    pub fn acquire(&self, lock: u64) {
        self.poll();
        self.wait_until(|| self.is_free(lock));
        self.locks.borrow_mut().push((lock, self.turn.get()));
        tell(event::ACQUIRE, lock, 0);
    }

    /// Returns how often the thread now holds the lock, or 0 if another does.
    pub fn try_acquire(&self, lock: u64) -> u64 {
        if !self.is_free(lock) {
            self.advance();
            self.pass();
            return 0;
        }
        self.acquire(lock);
        self.locks.borrow().iter().filter(|(held, _)| *held == lock).count() as u64
    }

    pub fn release(&self, lock: u64) {
        let mut locks = self.locks.borrow_mut();
        if let Some(index) = locks.iter().rposition(|(held, _)| *held == lock) {
            locks.remove(index);
        }
        self.advance();
        tell(event::RELEASE, lock, 0);
    }
}
