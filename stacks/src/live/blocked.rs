//! Where a thread is blocked, which `/proc` tells without stopping it.

use super::procfs::{State, Task};
use crate::Registers;
use crate::arch::STACK_POINTER;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doing {
    Running,
    /// The call is absent where Advisor may not look into the process.
    Blocked(Option<BlockedCall>),
    Ended,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlockedCall {
    /// Negative outside a system call, as in a page fault.
    pub number: i64,
    pub arguments: [u64; 3],
    stack_pointer: u64,
    pc: u64,
}

impl BlockedCall {
    /// The frame pointer is not among them.
    pub fn registers(&self) -> Registers {
        let mut registers = Registers::new(self.pc, []);
        registers.set(STACK_POINTER, Some(self.stack_pointer));
        registers
    }

    fn parse(text: &str) -> Option<Self> {
        let (number, rest) = text.trim_end().split_once(' ')?;
        let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let words: Vec<_> = rest.split(' ').map(hex).collect::<Option<_>>()?;
        let (arguments, &[stack_pointer, pc]) = words.split_last_chunk()?;
        let arguments = arguments.first_chunk().copied().unwrap_or_default();
        // A thread that has ended, or is about to, gives zeros.
        (pc != 0).then_some(Self { number: number.parse().ok()?, arguments, stack_pointer, pc })
    }
}

impl Task {
    pub fn doing(self) -> Doing {
        match self.read("syscall") {
            Some(text) if text.starts_with("running") => Doing::Running,
            Some(text) => {
                BlockedCall::parse(&text).map_or(Doing::Ended, |it| Doing::Blocked(Some(it)))
            }
            None => match self.status().map_or(State::Ended, |status| status.state) {
                State::Runnable => Doing::Running,
                State::Blocked => Doing::Blocked(None),
                State::Ended => Doing::Ended,
            },
        }
    }
}
