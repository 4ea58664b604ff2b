//! Translates one run of instructions, up to and including a jump.

use anyhow::{Result, bail, ensure};
use iced_x86::Register::{self, *};
use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, MemoryOperand,
    OpKind, RflagsBits, UsedMemory,
};

use super::assembler::{Assembler, Forward, TARGET, at, spill};
use super::operands::{Recorder, has_unknown_operand, traced_operands};
use super::stubs::{Glue, commit, test_room};
use crate::blocks::{Access, Ending, Form, Translation};

/// With a request after it, a block's event must be shorter than the gap between chunks.
const MAX_OPERANDS: usize = 26;
/// Those that need no prefix come first, because an instruction on `ah` cannot have one.
const BORROWABLE: [Register; 15] =
    [RCX, RAX, RDX, RSI, RDI, RBX, RBP, R8, R9, R10, R11, R12, R13, R14, R15];
const STATUS_FLAGS: u32 = RflagsBits::OF
    | RflagsBits::SF
    | RflagsBits::ZF
    | RflagsBits::AF
    | RflagsBits::CF
    | RflagsBits::PF;

/// What is worth recording in the code at hand.
pub struct Scope<'a> {
    pub traces_memory: bool,
    /// Only a function that holds a site or a task has variables in its frame that tasks share.
    pub traces_stack: bool,
    /// Its thread-locals, such as `errno`, are no dependence.
    pub is_library: bool,
    pub thread_pointer: u64,
    pub is_constant: &'a dyn Fn(u64) -> bool,
}

struct Plan {
    steps: Vec<(Instruction, Vec<(UsedMemory, Access)>)>,
    free: Vec<Register>,
    has_unknown_operand: bool,
}

impl Plan {
    fn read(bytes: &[u8], address: u64, scope: &Scope) -> Result<Self> {
        let mut plan =
            Self { steps: Vec::new(), free: BORROWABLE.to_vec(), has_unknown_operand: false };
        let mut factory = InstructionInfoFactory::new();
        let mut operands = 1;
        for instruction in Decoder::with_ip(64, bytes, address, DecoderOptions::NONE) {
            let info = factory.info(&instruction);
            let traced = traced_operands(&instruction, info, scope);
            let mut free = plan.free.clone();
            free.retain(|&register| {
                info.used_registers().iter().all(|used| used.register().full_register() != register)
            });
            operands += traced.iter().map(|(_, access)| access.form.operands()).sum::<usize>();
            let stands_alone = instruction.is_invalid() || instruction.code() == Code::Syscall;
            // Such an instruction is a block of its own, so that a warning can name its line.
            let is_unknown = scope.traces_memory && has_unknown_operand(&instruction, info);
            let must_be_first = is_unknown && !plan.steps.is_empty();
            if stands_alone || must_be_first || free.len() < 2 || operands > MAX_OPERANDS {
                break;
            }
            plan.has_unknown_operand |= is_unknown;
            let is_last = is_unknown || instruction.flow_control() != FlowControl::Next;
            plan.free = free;
            plan.steps.push((instruction, traced));
            if is_last {
                break;
            }
        }
        ensure!(!plan.steps.is_empty(), "an instruction could not be decoded");
        Ok(plan)
    }

    /// Whether the status flags that the block starts with can still matter.
    fn keeps_flags(&self) -> bool {
        let mut live = STATUS_FLAGS;
        for (instruction, _) in &self.steps {
            if instruction.rflags_read() & live != 0 {
                return true;
            }
            // With a count of zero, these leave the flags alone.
            let may_skip = instruction.has_rep_prefix()
                || instruction.has_repne_prefix()
                || (0..instruction.op_count()).any(|op| instruction.op_register(op) == CL);
            match instruction.flow_control() {
                FlowControl::Call | FlowControl::IndirectCall | FlowControl::Return => live = 0,
                _ if may_skip => {}
                _ => live &= !instruction.rflags_modified(),
            }
        }
        live != 0
    }
}

/// Translates the block in `bytes`, which the program has at `address`.
pub fn translate(
    code: &mut Assembler,
    glue: Glue,
    id: usize,
    bytes: &[u8],
    address: u64,
    scope: &Scope,
) -> Result<Translation> {
    let plan = Plan::read(bytes, address, scope)?;
    let keeps_flags = plan.keeps_flags();
    let mut recorder = Recorder { cursor: plan.free[1], scratch: plan.free[0], words: 1 };
    let entry = glue.begin(code, recorder.cursor, keeps_flags)?;
    code.save(spill(1), recorder.scratch)?;
    let body = code.offset();
    code.store_number(at(recorder.cursor, 0), id)?;

    let mut translation = Translation {
        entry,
        has_unknown_operand: plan.has_unknown_operand,
        ..Translation::default()
    };
    let mut jumps = Vec::new();
    for (index, (instruction, traced)) in plan.steps.iter().enumerate() {
        let first_word = recorder.words;
        for (used, access) in traced {
            recorder.before(code, instruction, used, access.form)?;
            translation.accesses.push(*access);
        }
        let original = &bytes[(instruction.ip() - address) as usize..][..instruction.len()];
        if instruction.flow_control() == FlowControl::Next {
            recorder.copy(code, instruction, original)?;
        }
        for (operand, (used, _)) in
            traced.iter().enumerate().filter(|(_, (_, access))| access.form == Form::Swept)
        {
            code.store(
                at(recorder.cursor, 8 * (first_word + 2 * operand + 1) as i64),
                used.base(),
            )?;
        }
        if index + 1 == plan.steps.len() {
            let again = (!keeps_flags).then_some((address, body, entry));
            (translation.ending, jumps) =
                leave(code, glue, &mut recorder, instruction, original, again)?;
            translation.end = instruction.next_ip();
        }
    }
    translation.operands = recorder.words - 1;
    translation.exits = glue.exits(code, jumps)?;
    Ok(translation)
}

fn give_back(code: &mut Assembler, recorder: &Recorder) -> Result<()> {
    code.restore(recorder.cursor, spill(0))?;
    code.restore(recorder.scratch, spill(1))
}

/// Ends a block after its `last` instruction. `again` is the block's own address, body and entry,
/// if it may loop without giving its registers back.
fn leave(
    code: &mut Assembler,
    glue: Glue,
    recorder: &mut Recorder,
    last: &Instruction,
    original: &[u8],
    again: Option<(u64, usize, usize)>,
) -> Result<(Ending, Vec<(Forward, u64)>)> {
    let flow = last.flow_control();
    let ending = match flow {
        FlowControl::Call | FlowControl::IndirectCall => Ending::Call,
        FlowControl::Return => Ending::Return,
        FlowControl::IndirectBranch => Ending::IndirectJump,
        FlowControl::XbeginXabortXend => bail!("it uses transactional memory"),
        _ => Ending::Jump,
    };
    if ending != Ending::Jump {
        recorder.record(code, RSP)?;
    }
    if matches!(flow, FlowControl::IndirectCall | FlowControl::IndirectBranch) {
        load_target(code, recorder, last)?;
    }
    if ending == Ending::Call {
        code.load_number(recorder.scratch, last.next_ip())?;
        code.put(Instruction::with1(Code::Push_r64, recorder.scratch))?;
    }
    commit(code, recorder.cursor, recorder.words)?;

    let mut jumps = Vec::new();
    let mut jump = |code: &mut Assembler, kind, target| {
        code.branch_forward(kind).map(|from| jumps.push((from, target)))
    };
    if let Some((_, body, entry)) =
        again.filter(|again| last.is_jcc_short_or_near() && last.near_branch_target() == again.0)
    {
        let done = code.branch_forward(last.code().as_near_branch().negate_condition_code())?;
        test_room(code, recorder.cursor)?;
        code.branch(Code::Jne_rel32_64, body)?;
        give_back(code, recorder)?;
        code.jump(entry)?;
        code.land(done);
        give_back(code, recorder)?;
        jump(code, Code::Jmp_rel32_64, last.next_ip())?;
        return Ok((ending, jumps));
    }
    give_back(code, recorder)?;
    match flow {
        FlowControl::Return => {
            ensure!(last.code() == Code::Retnq, "it uses an unusual return instruction");
            code.put(Instruction::with1(Code::Pop_rm64, code.slot(TARGET)))?;
            code.jump(glue.lookup)?;
        }
        FlowControl::IndirectCall | FlowControl::IndirectBranch => code.jump(glue.lookup)?,
        FlowControl::Call | FlowControl::UnconditionalBranch => {
            jump(code, Code::Jmp_rel32_64, last.near_branch_target())?
        }
        FlowControl::ConditionalBranch if last.is_jcc_short_or_near() => {
            jump(code, last.code().as_near_branch(), last.near_branch_target())?;
            jump(code, Code::Jmp_rel32_64, last.next_ip())?;
        }
        // `loop` and `jrcxz` have no long form.
        FlowControl::ConditionalBranch => {
            let taken = code.branch_forward(last.code())?;
            jump(code, Code::Jmp_rel32_64, last.next_ip())?;
            code.land(taken);
            jump(code, Code::Jmp_rel32_64, last.near_branch_target())?;
        }
        _ => {
            // A trap, which runs once the events before it are in the ring.
            if flow != FlowControl::Next {
                code.bytes(original);
            }
            jump(code, Code::Jmp_rel32_64, last.next_ip())?;
        }
    }
    Ok((ending, jumps))
}

fn load_target(code: &mut Assembler, recorder: &Recorder, jump: &Instruction) -> Result<()> {
    ensure!(matches!(jump.code(), Code::Call_rm64 | Code::Jmp_rm64), "it uses a far jump");
    if jump.op0_kind() == OpKind::Register {
        return code.save(TARGET, jump.op0_register());
    }
    let jump = recorder.with_absolute_operand(code, jump)?;
    let segment = if jump.segment_prefix() == FS { FS } else { Register::None };
    let (base, index, scale) = (jump.memory_base(), jump.memory_index(), jump.memory_index_scale());
    code.load(
        recorder.scratch,
        MemoryOperand::new(
            base,
            index,
            scale,
            jump.memory_displacement64() as i64,
            1,
            false,
            segment,
        ),
    )?;
    code.save(TARGET, recorder.scratch)
}
