//! Calls a summarised function for translated code, and reports its effects.

use std::ffi::{c_char, c_void};

use super::protocol::Control;
use super::protocol::event::{ALLOCATED, FREED, ONCE_BEGIN, ONCE_END, READ, WRITE};
use super::summaries::Summary;

type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> usize;
type Wrapper = unsafe extern "C" fn(usize, usize, usize, usize, Function, &Control) -> usize;

unsafe extern "C" {
    fn strnlen(string: *const c_char, bound: usize) -> usize;
    fn malloc_usable_size(block: *const c_void) -> usize;
}

/// The bytes that a function reads of the string at `address`, its terminator included.
unsafe fn string_size(address: usize, bound: usize) -> usize {
    // SAFETY: the caller was handed this as a string, by code that is about to read it as one.
    (unsafe { strnlen(address as *const c_char, bound) } + 1).min(bound)
}

/// The bytes that a comparison reads of each string. Case is ignored, which may count a few more.
unsafe fn compared_size(left: usize, right: usize, bound: usize) -> usize {
    // SAFETY: both are strings, and the search stops at the end of the shorter.
    let byte = |address: usize| unsafe { *(address as *const u8) }.to_ascii_lowercase();
    let stops = |&at: &usize| byte(left + at) == 0 || byte(left + at) != byte(right + at);
    (0..bound).find(stops).map_or(bound, |at| at + 1)
}

fn moved(control: &Control, old: (usize, usize), new: (usize, usize)) {
    if new.0 != 0 || new.1 == 0 {
        control.effect(READ, old.0, old.1.min(new.1));
        control.effect(FREED, old.0, old.1);
        control.effect(ALLOCATED, new.0, new.1);
        control.effect(WRITE, new.0, old.1.min(new.1));
    }
}

/// Calls `real`, which does what `summary` says.
#[inline(always)]
unsafe fn call(
    summary: Summary,
    [a, b, c, d]: [usize; 4],
    real: Function,
    control: &Control,
) -> usize {
    use Summary::*;
    const ALL: usize = isize::MAX as usize;
    // SAFETY: the arguments are those that the program gave `real`, so they are valid for what it
    // does, and this reads no more than it will.
    unsafe {
        let before = match summary {
            Free | Reallocate => malloc_usable_size(a as *const c_void),
            Concatenate => string_size(a, ALL) - 1,
            _ => 0,
        };
        let result = real(a, b, c, d);
        let both = |kinds: [u64; 2], first: (usize, usize), second: (usize, usize)| {
            control.effect(kinds[0], first.0, first.1);
            control.effect(kinds[1], second.0, second.1);
        };
        let through_result = || if result == 0 { string_size(a, ALL) } else { result - a + 1 };
        match summary {
            Pure | Exit | ThrowBadAlloc => {}
            AllocateFirst | New | NothrowNew => control.effect(ALLOCATED, result, a),
            AllocateSecond => control.effect(ALLOCATED, result, b),
            AllocateProduct => control.effect(ALLOCATED, result, a.wrapping_mul(b)),
            PosixMemalign if result as u32 == 0 => {
                both([WRITE, ALLOCATED], (a, 8), (*(a as *const usize), c))
            }
            PosixMemalign => {}
            Free | ForeignFree | Delete => control.effect(FREED, a, before),
            RustFree => control.effect(FREED, a, b),
            Reallocate => moved(control, (a, before), (result, b)),
            ForeignReallocate => moved(control, (a, 1), (result, b)),
            RustReallocate => moved(control, (a, b), (result, d)),
            Copy => both([READ, WRITE], (b, c), (a, c)),
            Fill => control.effect(WRITE, a, c),
            Compare => both([READ, READ], (a, c), (b, c)),
            FindByte => control.effect(READ, a, if result == 0 { c } else { result - a + 1 }),
            StringLength => control.effect(READ, a, result + 1),
            BoundedLength => control.effect(READ, a, (result + 1).min(b)),
            FindString => {
                let needle = string_size(b, ALL);
                both([READ, READ], (a, string_size(a, through_result() + needle)), (b, needle));
            }
            FindCharacter => control.effect(READ, a, through_result()),
            FindLastCharacter => control.effect(READ, a, string_size(a, ALL)),
            StringSpan => both([READ, READ], (a, result + 1), (b, string_size(b, ALL))),
            StringCompare | BoundedCompare => {
                let size = compared_size(a, b, if summary == BoundedCompare { c } else { ALL });
                both([READ, READ], (a, size), (b, size));
            }
            StringCopy => both([READ, WRITE], (b, string_size(b, ALL)), (a, string_size(b, ALL))),
            BoundedCopy => both([READ, WRITE], (b, string_size(b, c)), (a, c)),
            Concatenate => {
                both([READ, READ], (a, before + 1), (b, string_size(b, ALL)));
                control.effect(WRITE, a + before, string_size(b, ALL));
            }
            GuardAcquire if result as u32 != 0 => control.effect(ONCE_BEGIN, a, 0),
            GuardAcquire => {}
            GuardRelease => control.effect(ONCE_END, a, 0),
        }
        result
    }
}

/// The address of the function that translated code calls in place of one with this summary.
pub(super) fn wrapper(summary: Summary) -> usize {
    macro_rules! one_for_each {
        ($($name:ident)*) => {
            match summary {
                $(Summary::$name => {
                    unsafe extern "C" fn wrapper(a: usize, b: usize, c: usize, d: usize, real: Function, control: &Control) -> usize {
                        // SAFETY: Advisor pairs this wrapper only with functions of its summary.
                        unsafe { call(Summary::$name, [a, b, c, d], real, control) }
                    }
                    wrapper as Wrapper as usize
                })*
            }
        };
    }
    one_for_each!(
        Pure Exit AllocateFirst AllocateSecond AllocateProduct PosixMemalign Free Reallocate
        ForeignFree ForeignReallocate RustFree RustReallocate Copy Fill Compare FindByte StringLength
        BoundedLength FindString FindCharacter FindLastCharacter StringSpan StringCompare
        BoundedCompare StringCopy BoundedCopy Concatenate GuardAcquire GuardRelease
        New NothrowNew Delete ThrowBadAlloc
    )
}
