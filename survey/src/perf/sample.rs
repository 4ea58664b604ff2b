//! The stack in one of perf's samples.

use advisor_stacks::{AddressSpace, Ending, Modules, Registers, Stack, StackCopy, arch};
use linux_perf_data::linux_perf_event_reader::{CpuMode, RawDataU64, SampleRecord, constants};

use crate::profile::Profile;

pub fn stack_of(sample: &SampleRecord, space: &AddressSpace, profile: &mut Profile) -> Stack {
    let registers = sample.user_regs.as_ref().and_then(|registers| {
        let values = arch::PERF_REGISTERS.iter().map(|&number| registers.get(number));
        Some(Registers::new(registers.get(arch::PERF_PC)?, values))
    });
    if registers.is_none()
        && let Some(stack) = sample.callchain.and_then(|chain| from_call_chain(chain, space))
    {
        return stack;
    }
    let user_pc = sample.ip.filter(|_| sample.cpu_mode == CpuMode::User);
    let registers = registers.unwrap_or_else(|| Registers::new(user_pc.unwrap_or(0), []));
    let filled = sample.user_stack.and_then(|(copy, filled)| copy.get(0..filled as usize));
    let bytes = filled.map(|filled| filled.as_slice()).unwrap_or_default();
    profile.unwind(
        space,
        registers,
        &mut StackCopy { start: registers.stack_pointer().unwrap_or(0), bytes: &bytes },
    )
}

/// The stack that the kernel walked by frame pointers, for `perf record -g`.
fn from_call_chain(chain: RawDataU64, space: &AddressSpace) -> Option<Stack> {
    let entries = (0..chain.len()).filter_map(|index| chain.get(index));
    let mut in_user = entries.skip_while(|&entry| entry != constants::PERF_CONTEXT_USER).skip(1);
    let innermost = space.locate(in_user.next()?).unwrap_or(Modules::UNKNOWN);
    let callers = in_user.map_while(|return_address| space.locate(return_address.wrapping_sub(1)));
    let addresses: Vec<_> = [innermost].into_iter().chain(callers).collect();
    let ending = if addresses.len() > 1 { Ending::RootByFramePointer } else { Ending::Lost };
    Some(Stack { addresses, ending })
}
