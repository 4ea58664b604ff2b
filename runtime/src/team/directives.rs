//! Answers the calls that were written into the program's directives.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::protocol::{SIGNATURE, THREADS, event, request};
use super::stand_in;
use super::turns::{Team, mark, tell};
use crate::mark::{SITE_BEGIN, SITE_END};
use crate::next::Next;

/// A directive's number takes the place of a team's or a chunk's size, and no real one is this large.
const FIRST_NUMBER: u64 = 1 << 28;
const MOST_THREADS: u64 = 256;

/// What `omp_set_num_threads` has chosen.
pub(super) static DEFAULT_THREADS: AtomicU64 = AtomicU64::new(THREADS);

#[derive(Clone, Copy)]
pub(super) struct Directive {
    pub file: u64,
    pub line: u64,
    pub request: u64,
    /// As the program last gave it.
    pub argument: u64,
    /// The directive of the region that the tracer was last told of it in.
    told_in: Option<u64>,
}

struct Directives {
    list: Vec<Directive>,
    indices: BTreeMap<[u64; 3], usize>,
}

static DIRECTIVES: Mutex<Directives> =
    Mutex::new(Directives { list: Vec::new(), indices: BTreeMap::new() });

thread_local! {
    static IS_FIRST_PASS: Cell<bool> = const { Cell::new(false) };
    /// The variables that are being announced, and those of the latest region's directive.
    static VARIABLES: &'static [RefCell<Vec<[u64; 3]>>; 2] = Box::leak(Box::default());
}

pub(super) fn numbered(number: u64) -> Option<Directive> {
    let index = u64::from(number as u32).checked_sub(FIRST_NUMBER)?;
    DIRECTIVES.lock().unwrap_or_else(PoisonError::into_inner).list.get(index as usize).copied()
}

pub(super) fn tell_variables() {
    for [name, size, address] in VARIABLES.with(|[_, latest]| latest.take()) {
        tell(event::VARIABLE | size << 8, address, name);
    }
}

/// Runs a parallel region. `threads` is what the compiled code gave as its size. Returns the size to
/// ask of the real runtime if the region is left to that.
pub(super) fn run_region(threads: u64, body: &dyn Fn()) -> Option<u64> {
    if let Some(team) = Team::current() {
        team.enter_nested();
        body();
        team.leave_nested();
        return None;
    }
    let Some(directive) = numbered(threads) else { return Some(threads) };
    match if directive.argument == 0 { DEFAULT_THREADS.load(Relaxed) } else { directive.argument } {
        1 => return Some(1),
        size => Team::run(threads, &directive, size.min(MOST_THREADS) as usize, body),
    }
    None
}

/// Returns the directive's number.
fn reach(request: u64, file: u64, line: u64, argument: u64) -> u64 {
    let region = Team::current().map(|team| team.directive);
    let mut directives = DIRECTIVES.lock().unwrap_or_else(PoisonError::into_inner);
    let Directives { list, indices } = &mut *directives;
    let index = *indices.entry([file, line, request]).or_insert(list.len());
    if index == list.len() {
        list.push(Directive { file, line, request, argument, told_in: None });
    }
    list[index].argument = argument.cast_signed().max(0).cast_unsigned();
    let is_news = list[index].told_in.replace(region.unwrap_or(0)) != Some(region.unwrap_or(0));
    drop(directives);
    if is_news && region.is_some() {
        tell(event::REACHED, file, line);
    } else if is_news {
        // The tracer listens only inside a site.
        mark(SITE_BEGIN, 0, c"".as_ptr() as u64, 0);
        tell(event::REACHED, file, line);
        mark(SITE_END, 0, 0, 0);
    }
    FIRST_NUMBER + index as u64
}

fn answer(request: u64, file: u64, line: u64, argument: u64) -> u64 {
    static THREAD_NUMBER: Next = Next::new("omp_get_thread_num\0");
    match (request & 0xff, Team::current()) {
        (request::VARIABLE, None) => {
            VARIABLES.with(|[announced, _]| announced.borrow_mut().push([file, line, argument]))
        }
        (request::REGION, None) => {
            VARIABLES.with(|[announced, latest]| latest.replace(announced.take()));
            return reach(request, file, line, argument);
        }
        (request::REGION | request::LOOP | request::UNCHECKED, _) => {
            return reach(request, file, line, argument);
        }
        (request::IS_FIRST_PASS, _) => return IS_FIRST_PASS.take().into(),
        (request::IS_MASTER, Some(team)) => return (team.number() == 0).into(),
        (request::IS_MASTER, None) => {
            return (super::x86_64::call(THREAD_NUMBER.address() as u64, &[]) as u32 == 0).into();
        }
        (request::FLUSH, Some(team)) => team.poll(),
        (request::SINGLE_END, Some(team)) => team.end_task(),
        (request::ATOMIC_BEGIN, Some(team)) => {
            team.poll();
            tell(event::ATOMIC_BEGIN, 0, 0);
        }
        (request::ATOMIC_END, Some(_)) => tell(event::ATOMIC_END, argument, 0),
        _ => {}
    }
    IS_FIRST_PASS.set(matches!(request, request::SINGLE_BEGIN | request::ATOMIC_BEGIN));
    0
}

stand_in!(omp_get_partition_num_places(words @ [call, file, line, argument, ..], real) => match call ^ SIGNATURE {
    request @ ..0x10000 => answer(request, file, line, argument),
    _ => real(words),
});
