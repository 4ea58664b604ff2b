//! Walks a stack with the call frame information that gimli reads.
//!
//! framehop is not used, because it cannot step through a signal frame, follows no register but
//! the frame pointer, and ends a failed walk as it does a complete one.

use std::path::PathBuf;
use std::rc::Rc;

use advisor_debuginfo::{Binary, Cfa, Recovery, UnwindRule};
use gimli::{EvaluationResult, Value};
use rustc_hash::FxHashMap;

use crate::arch::{self, FRAME_POINTER, LINK_REGISTER, STACK_POINTER};
use crate::{AddressSpace, CodeAddress, ModuleId, Modules, Registers};

/// Ends a walk that goes round in a damaged stack.
const MOST_FRAMES: usize = 1 << 20;
/// The start-up code that follows an entry point often has no unwind rules.
const ENTRY_CODE_BYTES: u64 = 96;
const FARTHEST_FRAME_BYTES: u64 = 2048;

pub trait Memory {
    fn word(&mut self, address: u64) -> Option<u64>;
}

/// Bytes that were at `start`.
pub struct StackCopy<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl Memory for StackCopy<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(u64::from_le_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ending {
    /// The start of the thread.
    Root,
    /// The root, but through code without unwind rules, whose caller may be missing.
    RootByFramePointer,
    /// The next frame is beyond the memory at hand.
    OutOfMemory,
    /// Nothing says where the next frame is.
    Lost,
}

pub struct Stack {
    /// Innermost first, and never empty.
    pub addresses: Vec<CodeAddress>,
    pub ending: Ending,
}

enum Method {
    Rule(UnwindRule),
    /// The procedure linkage table, whose stubs leave the stack as the call made it.
    Stub,
    FramePointer,
    Root,
}

pub struct Unwinder {
    search_dirs: Vec<PathBuf>,
    binaries: FxHashMap<ModuleId, Option<Binary>>,
    methods: FxHashMap<CodeAddress, Rc<Method>>,
}

impl Unwinder {
    pub fn new(search_dirs: &[PathBuf]) -> Self {
        Self {
            search_dirs: search_dirs.to_vec(),
            binaries: FxHashMap::default(),
            methods: FxHashMap::default(),
        }
    }

    pub fn unwind(
        &mut self,
        modules: &Modules,
        space: &AddressSpace,
        mut registers: Registers,
        memory: &mut impl Memory,
    ) -> Stack {
        let mut at = space.locate(registers.pc).unwrap_or(Modules::UNKNOWN);
        let mut method = self.method(modules, at);
        let mut addresses = Vec::new();
        let mut root = Ending::Root;
        let ending = loop {
            addresses.push(at);
            let caller = match &*method {
                Method::Rule(rule) => step(rule, &registers, memory),
                Method::Stub => step_out_of_stub(&registers, memory),
                Method::FramePointer => {
                    root = Ending::RootByFramePointer;
                    step_by_frame_pointer(&registers, memory)
                }
                Method::Root => Err(Ending::Root),
            };
            let caller = match caller {
                Err(Ending::Root) => break root,
                Err(ending) => break ending,
                Ok(_) if addresses.len() == MOST_FRAMES => break Ending::Lost,
                Ok(caller) => caller,
            };
            let was_interrupted = matches!(&*method, Method::Rule(rule) if rule.is_signal_frame);
            let pc = caller.pc.wrapping_sub(u64::from(!was_interrupted));
            let Some(next) = space.locate(pc) else { break Ending::Lost };
            if next != at {
                method = self.method(modules, next);
            } else if caller.stack_pointer() == registers.stack_pointer() {
                break Ending::Lost;
            }
            (at, registers) = (next, caller);
        };
        Stack { addresses, ending }
    }

    /// For registers without the frame pointer, which code such as Rust's standard library needs.
    /// Each place near the top of the stack that looks like a frame is tried for it.
    pub fn unwind_without_frame_pointer(
        &mut self,
        modules: &Modules,
        space: &AddressSpace,
        mut registers: Registers,
        memory: &mut impl Memory,
    ) -> Stack {
        let plain = self.unwind(modules, space, registers, memory);
        let Some(top) = registers.stack_pointer().filter(|_| plain.ending == Ending::Lost) else {
            return plain;
        };
        for frame in (top..top.saturating_add(FARTHEST_FRAME_BYTES)).step_by(8) {
            let return_address = memory.word(frame.wrapping_add(8)).map(arch::code_pointer);
            if return_address.and_then(|address| space.locate(address)).is_some() {
                registers.set(FRAME_POINTER, Some(frame));
                let guessed = self.unwind(modules, space, registers, memory);
                if guessed.ending == Ending::Root {
                    return guessed;
                }
            }
        }
        plain
    }

    fn method(&mut self, modules: &Modules, at: CodeAddress) -> Rc<Method> {
        let find = || {
            let open =
                || Some(Binary::new(modules.all()[at.module.0].image.clone()?, &self.search_dirs));
            let Some(binary) = self.binaries.entry(at.module).or_insert_with(open) else {
                return Rc::new(Method::FramePointer);
            };
            let image = binary.image();
            let is_stub = || image.section_at(at.address).is_some_and(|name| name.contains("plt"));
            let past_entry = at.address.0.wrapping_sub(image.entry_point().0);
            Rc::new(match binary.unwind_rule(at.address) {
                Some(rule) if rule.function.start == image.entry_point() => Method::Root,
                Some(rule) => Method::Rule(rule),
                None if is_stub() => Method::Stub,
                None if past_entry < ENTRY_CODE_BYTES && image.entry_point().0 != 0 => Method::Root,
                None => Method::FramePointer,
            })
        };
        self.methods.entry(at).or_insert_with(find).clone()
    }
}

fn step(
    rule: &UnwindRule,
    callee: &Registers,
    memory: &mut impl Memory,
) -> Result<Registers, Ending> {
    if rule.registers.contains(&(rule.return_address, Recovery::Undefined)) {
        return Err(Ending::Root);
    }
    let cfa = match &rule.cfa {
        Cfa::RegisterOffset { register, offset } => {
            callee.get(*register).ok_or(Ending::Lost)?.wrapping_add_signed(*offset)
        }
        Cfa::Expression(code) => evaluate(code, None, rule, callee, memory)?,
    };
    let mut caller = *callee;
    caller.set(STACK_POINTER, Some(cfa));
    let mut return_address = LINK_REGISTER.and_then(|link| callee.get(link)).ok_or(Ending::Lost);
    for (register, recovery) in &rule.registers {
        let value = match recovery {
            Recovery::Undefined => Err(Ending::Lost),
            Recovery::AtCfaOffset(offset) => {
                let slot = cfa.wrapping_add_signed(*offset);
                // gcc's rules for an epilogue still list the registers that it has popped.
                let was_popped = callee.stack_pointer().is_some_and(|top| slot < top);
                let popped = || callee.get(*register).filter(|_| was_popped);
                memory.word(slot).or_else(popped).ok_or(Ending::OutOfMemory)
            }
            Recovery::IsCfaOffset(offset) => Ok(cfa.wrapping_add_signed(*offset)),
            Recovery::InRegister(other) => callee.get(*other).ok_or(Ending::Lost),
            Recovery::AtExpression(code) => evaluate(code, Some(cfa), rule, callee, memory)
                .and_then(|slot| memory.word(slot).ok_or(Ending::OutOfMemory)),
            Recovery::IsExpression(code) => evaluate(code, Some(cfa), rule, callee, memory),
        };
        if *register == rule.return_address {
            return_address = value;
        } else {
            caller.set(*register, value.ok());
        }
    }
    caller.pc = arch::code_pointer(return_address?);
    if caller.pc == 0 { Err(Ending::Root) } else { Ok(caller) }
}

fn evaluate(
    code: &[u8],
    cfa: Option<u64>,
    rule: &UnwindRule,
    registers: &Registers,
    memory: &mut impl Memory,
) -> Result<u64, Ending> {
    const MOST_OPERATIONS: u32 = 1000;
    let encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
    let mut evaluation =
        gimli::Evaluation::new(gimli::EndianSlice::new(code, gimli::LittleEndian), encoding);
    evaluation.set_max_iterations(MOST_OPERATIONS);
    cfa.into_iter().for_each(|cfa| evaluation.set_initial_value(cfa));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| Ending::Lost)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresRegister { register, .. } => {
                let pc = (register == rule.return_address).then_some(registers.pc);
                let value = registers.get(register).or(pc).ok_or(Ending::Lost)?;
                evaluation.resume_with_register(Value::Generic(value))
            }
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                let value = memory.word(address).ok_or(Ending::OutOfMemory)?;
                evaluation.resume_with_memory(Value::Generic(value))
            }
            _ => return Err(Ending::Lost),
        };
    }
    match evaluation.as_result() {
        [gimli::Piece { location: gimli::Location::Address { address }, .. }] => Ok(*address),
        _ => Err(Ending::Lost),
    }
}

fn step_out_of_stub(callee: &Registers, memory: &mut impl Memory) -> Result<Registers, Ending> {
    let mut caller = *callee;
    if let Some(link) = LINK_REGISTER {
        caller.pc = callee.get(link).ok_or(Ending::Lost)?;
    } else {
        let top = callee.stack_pointer().ok_or(Ending::Lost)?;
        caller.pc = memory.word(top).ok_or(Ending::OutOfMemory)?;
        caller.set(STACK_POINTER, top.checked_add(8));
    }
    Ok(caller)
}

fn step_by_frame_pointer(
    callee: &Registers,
    memory: &mut impl Memory,
) -> Result<Registers, Ending> {
    let is_on_stack =
        |frame: &u64| Some(*frame) >= callee.stack_pointer() && frame.is_multiple_of(8);
    let frame = callee.get(FRAME_POINTER).filter(is_on_stack).ok_or(Ending::Lost)?;
    let mut caller = *callee;
    caller.set(FRAME_POINTER, memory.word(frame));
    caller.set(STACK_POINTER, frame.checked_add(16));
    caller.pc = arch::code_pointer(memory.word(frame.wrapping_add(8)).ok_or(Ending::Lost)?);
    Ok(caller)
}
