//! Stands in for the OpenMP runtimes of gcc and clang, and lets a team's threads take turns.
//!
//! The compiler lowers every clause as it always does, so each thread has its real number and its
//! real private variables. But the team lives on one thread of the system, which the tracer follows,
//! and a loop's iterations run one at a time in their serial order. All that orders two threads is
//! reported to the tracer. Calls from outside such a team go to the real runtime.
//!
//! A thread gives up its turn only in the runtime, so one that spins on a plain variable never ends.

#[cfg(target_arch = "x86_64")]
mod api;
#[cfg(target_arch = "x86_64")]
mod directives;
#[cfg(target_arch = "x86_64")]
mod gomp;
#[cfg(target_arch = "x86_64")]
mod kmp;
#[cfg(target_arch = "x86_64")]
mod locals;
pub mod protocol;
#[cfg(target_arch = "x86_64")]
mod sharing;
#[cfg(target_arch = "x86_64")]
mod turns;
#[cfg(target_arch = "x86_64")]
mod x86_64;

/// Defines functions that take the place of a library's inside a team. Each body sees the team and
/// its arguments as words, of which narrower types fill only the low bits.
#[cfg(target_arch = "x86_64")]
macro_rules! in_team {
    ($($($name:ident)|+ ($team:pat_param, $arguments:pat_param) => $body:expr;)*) => {$(
        in_team!(@each [$($name)+] ($team, $arguments) $body);
    )*};
    (@each [$($name:ident)+] $parameters:tt $body:expr) => {$(
        in_team!(@one $name $parameters $body);
    )+};
    (@one $name:ident ($team:pat_param, $arguments:pat_param) $body:expr) => {
        stand_in!($name(words, real) => match ($crate::team::turns::Team::current(), words) {
            (Some($team), $arguments) => $crate::team::Returned::word($body),
            _ => real(words),
        });
    };
}

/// Defines a function whose body gets its arguments, and a way to call the one that it hides.
#[cfg(target_arch = "x86_64")]
macro_rules! stand_in {
    ($name:ident($arguments:pat_param, $real:ident) => $body:expr) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #[cfg_attr(advisor_role = "team", unsafe(no_mangle))]
        #[cfg_attr(not(preloaded), allow(dead_code))]
        extern "C" fn $name(
            a: u64,
            b: u64,
            c: u64,
            d: u64,
            e: u64,
            f: u64,
            g: u64,
            h: u64,
            i: u64,
        ) -> u64 {
            static NEXT: $crate::next::Next =
                $crate::next::Next::new(concat!(stringify!($name), "\0"));
            let $real = |words: [u64; 9]| $crate::team::x86_64::call(NEXT.address() as u64, &words);
            let $arguments = [a, b, c, d, e, f, g, h, i];
            $body
        }
    };
}

#[cfg(target_arch = "x86_64")]
use {in_team, stand_in};

/// What a function of the runtime can return.
trait Returned {
    fn word(self) -> u64;
}

impl Returned for () {
    fn word(self) -> u64 {
        0
    }
}

impl Returned for bool {
    fn word(self) -> u64 {
        self.into()
    }
}

impl Returned for u64 {
    fn word(self) -> u64 {
        self
    }
}
