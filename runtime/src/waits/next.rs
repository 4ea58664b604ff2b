//! Stands in for a library's function.

pub(super) use crate::next::{Function, Next};

/// The hidden function of this name.
macro_rules! next {
    ($name:ident) => {{
        static NEXT: $crate::waits::next::Next =
            $crate::waits::next::Next::new(concat!(stringify!($name), "\0"));
        &NEXT
    }};
}

/// Exports each function. Its body gets the six argument registers, and a closure that calls the
/// hidden function with them.
macro_rules! interpose {
    ($($($name:ident)|+ => |$arguments:pat_param, $real:ident| $body:expr;)*) => {$(
        $crate::waits::next::interpose!(@each [$($name)+] $arguments, $real, $body);
    )*};
    (@each [$($name:ident)+] $arguments:pat_param, $real:ident, $body:expr) => {$(
        #[allow(non_snake_case, dead_code, reason = "the name is the library's")]
        #[cfg_attr(advisor_role = "waits", unsafe(no_mangle))]
        unsafe extern "C" fn $name(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
            // SAFETY: the arguments are those that the program gave.
            let $real = move || unsafe { $crate::waits::next::next!($name).call([a, b, c, d, e, f]) };
            let $arguments = [a, b, c, d, e, f];
            $body
        }
    )+};
}

pub(super) use {interpose, next};
