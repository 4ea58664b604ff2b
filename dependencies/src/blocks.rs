//! What Advisor remembers about translated code, to make sense of its events.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    /// Reads, then writes.
    Modify,
}

/// How an access is recorded. Each form starts with an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Whole,
    /// Then a bit for each lane of this many bytes.
    Masked {
        lane: u8,
    },
    /// Then a bit for each lane, and the indices.
    Gathered {
        index_bytes: u8,
        lanes: u8,
        scale: u8,
    },
    /// A string instruction: then the address at which it stopped.
    Swept,
}

#[derive(Debug, Clone, Copy)]
pub struct Access {
    /// The instruction's.
    pub address: u64,
    /// To add to the recorded address: the thread pointer, for a thread-local.
    pub offset: u64,
    pub size: u32,
    pub operation: Operation,
    pub form: Form,
}

/// All but `Jump` record the stack pointer, as it was before, in the last operand.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    #[default]
    Jump,
    Call,
    Return,
    /// Which may leave frames behind, as `longjmp` and the unwinder do.
    IndirectJump,
}

/// A jump out of a block that is not linked yet.
#[derive(Debug, Clone, Copy)]
pub struct Exit {
    pub request: usize,
    /// The offset in the region of the jump's 32-bit displacement.
    pub displacement: usize,
    pub target: u64,
}

#[derive(Debug, Default)]
pub struct Translation {
    /// An offset in the region.
    pub entry: usize,
    /// The native address after its last instruction.
    pub end: u64,
    pub operands: usize,
    pub accesses: Vec<Access>,
    /// It touches memory that `accesses` do not cover.
    pub has_unknown_operand: bool,
    pub ending: Ending,
    pub exits: Vec<Exit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Code,
    Mark,
    /// Events for its effects follow.
    Summary,
    SystemCall,
    SystemCallResult,
}

#[derive(Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub start: u64,
    pub code: Translation,
    /// Every access has `Form::Whole`, and none is missing.
    pub is_plain: bool,
    /// It starts a function of a system library, which gets a frame of its own in call stacks.
    pub enters_library: bool,
    /// Nothing that happens before this function returns is a dependence.
    pub mutes: bool,
    pub starts_long_jump: bool,
}

impl Ending {
    /// The stack pointer afterwards, from the one that was recorded; for a call, the top of its frame.
    #[inline(always)]
    pub fn lowest_live_address(self, stack_pointer: u64) -> u64 {
        stack_pointer.wrapping_add(if self == Self::Return { 8 } else { 0 })
    }
}

impl Form {
    pub fn operands(self) -> usize {
        match self {
            Self::Whole => 1,
            Self::Masked { .. } | Self::Swept => 2,
            Self::Gathered { index_bytes, lanes, .. } => {
                // A vector register holds at least 16 bytes.
                2 + (usize::from(index_bytes) * usize::from(lanes)).max(16) / 8
            }
        }
    }
}

impl Access {
    /// Calls `touch` with each range of bytes that the recorded `operands` stand for.
    pub fn ranges(&self, operands: &[u64], mut touch: impl FnMut(u64, u64)) {
        let (address, size) = (operands[0].wrapping_add(self.offset), u64::from(self.size));
        let is_on = |lane: &u64| operands[1] >> lane & 1 != 0;
        match self.form {
            Form::Whole => touch(address, size),
            Form::Swept => touch(operands[0].min(operands[1]), operands[0].abs_diff(operands[1])),
            Form::Masked { lane } => {
                let lane = u64::from(lane);
                (0..size / lane)
                    .filter(is_on)
                    .for_each(|index| touch(address + index * lane, lane));
            }
            Form::Gathered { index_bytes, lanes, scale } => {
                for lane in (0..u64::from(lanes)).filter(is_on) {
                    let index = match index_bytes {
                        4 => i64::from((operands[2 + lane as usize / 2] >> (lane % 2 * 32)) as i32),
                        _ => operands[2 + lane as usize] as i64,
                    };
                    touch(address.wrapping_add_signed(index.wrapping_mul(scale.into())), size);
                }
            }
        }
    }
}
