//! Translates code as the thread first reaches it, and links the pieces.

use std::sync::atomic::Ordering::Relaxed;

use advisor_runtime::tracing::protocol::{CHUNK_FULL, CODE, event};
use advisor_runtime::tracing::summaries::Summary;
use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::native::{NativeCall, NativeFunctions};
use super::plan::Plan;
use super::process::Process;
use super::region::Region;
use crate::blocks::{Block, BlockKind, Exit, Form, Translation};
use crate::observation::Origin;
use crate::x86_64::{self, Assembler, Glue, Scope};

const LONGEST_BLOCK_BYTES: usize = 512;
const SYSTEM_CALL: [u8; 2] = [0x0f, 0x05];

/// Library functions that are safe on any thread, and whose writes only set up lasting state.
const MUTING: &[&str] = &[
    "pthread_once",
    "call_once",
    "_Unwind_",
    "__cxa_thread_atexit",
    "__cxa_atexit",
    "__tls_get_addr",
    "std::sys::sync::once::futex::Once::call",
    "<std::sys::sync::once::futex::Once>::call",
    "once_cell::imp::initialize_or_wait",
    "once_cell::imp::initialize_inner",
    "std::panicking::rust_panic",
    "std::panicking::panic_with_hook",
];

/// Where the thread goes on.
pub enum Destination {
    Translated(usize),
    /// It is about to end the program.
    Exit,
}

pub enum Request {
    /// A jump to native code, and where it can be linked.
    Jump {
        target: u64,
        displacement: Option<usize>,
    },
    /// The chunk is full, before the block with this native address and this entry.
    Resume {
        native: u64,
        entry: usize,
    },
    SystemCall {
        native: u64,
        perform: usize,
    },
}

pub struct CodeCache {
    glue: Glue,
    end: usize,
    /// By the word that starts their events, less [`event::FIRST_BLOCK`].
    pub blocks: Vec<Block>,
    entries: FxHashMap<u64, usize>,
    natives: FxHashMap<usize, u64>,
    exits: FxHashMap<usize, Exit>,
    system_calls: FxHashMap<usize, (u64, usize)>,
    native_functions: NativeFunctions,
}

impl CodeCache {
    pub fn new(region: &Region) -> Result<Self> {
        let hello = &region.control().hello;
        let mut code = Assembler::new(region.base, CODE);
        let glue = Glue::emit(&mut code, hello.service.load(Relaxed))?;
        let end = code.offset();
        region.write(CODE, &code.finish())?;
        let native_functions = NativeFunctions::new(hello);
        let (blocks, entries, natives, exits, system_calls) = Default::default();
        Ok(Self { glue, end, blocks, entries, natives, exits, system_calls, native_functions })
    }

    pub fn request(&self, request: u64, target: u64) -> Option<Request> {
        let offset = (request / 2) as usize;
        if request & CHUNK_FULL != 0 {
            return Some(Request::Resume { native: *self.natives.get(&offset)?, entry: offset });
        }
        if offset == self.glue.miss {
            return Some(Request::Jump { target, displacement: None });
        }
        if let Some(&(native, perform)) = self.system_calls.get(&offset) {
            return Some(Request::SystemCall { native, perform });
        }
        let exit = self.exits.get(&offset)?;
        Some(Request::Jump { target: exit.target, displacement: Some(exit.displacement) })
    }

    /// Translates `target` if need be, and saves the jump at `displacement` from asking again.
    pub fn link(
        &mut self,
        target: u64,
        displacement: Option<usize>,
        region: &Region,
        process: &mut Process,
        plan: &Plan,
    ) -> Result<Destination> {
        let entry = match self.entries.get(&target) {
            Some(&entry) => entry,
            None => match self.translate(target, region, process, plan)? {
                Destination::Translated(entry) => entry,
                exit => return Ok(exit),
            },
        };
        match displacement {
            Some(at) => region.write(at, &(entry as i32 - at as i32 - 4).to_le_bytes())?,
            None => region.add_lookup(target, entry)?,
        }
        Ok(Destination::Translated(entry))
    }

    fn translate(
        &mut self,
        address: u64,
        region: &Region,
        process: &mut Process,
        plan: &Plan,
    ) -> Result<Destination> {
        let hello = &region.control().hello;
        let module = process.module(address).context("it runs code that is in no file")?;
        let origin = module.origin(address, plan);
        let function = module.function(address);
        let entered =
            function.as_ref().filter(|symbol| symbol.addresses.start == module.address(address));
        let name = entered.map(|symbol| symbol.name.as_str());
        let bytes = process.read(address, LONGEST_BLOCK_BYTES);
        let id = event::FIRST_BLOCK as usize + self.blocks.len();
        let mut code = Assembler::new(region.base, self.end);
        let mut result = None;
        let (kind, translation) = match self.native_functions.at(address, &module, entered, origin)
        {
            _ if address == hello.mark_function.load(Relaxed) => {
                (BlockKind::Mark, x86_64::mark_stub(&mut code, self.glue, id)?)
            }
            Some(NativeCall { summary: Summary::Exit, .. }) => return Ok(Destination::Exit),
            Some(NativeCall { summary, function, wrapper, on_null }) => {
                let wrapper = (summary != Summary::Pure).then_some(wrapper);
                (
                    BlockKind::Summary,
                    x86_64::summary_stub(&mut code, self.glue, id, function, wrapper, on_null)?,
                )
            }
            None if bytes.starts_with(&SYSTEM_CALL) => {
                let (translation, request) = x86_64::system_call_stub(&mut code, self.glue, id)?;
                self.system_calls.insert(request, (address, code.offset()));
                result = Some(x86_64::system_call_result(&mut code, self.glue, id + 1, address)?);
                (BlockKind::SystemCall, translation)
            }
            None => {
                let start = function
                    .as_ref()
                    .map_or(module.address(address), |symbol| symbol.addresses.start);
                let scope = Scope {
                    traces_memory: !module.is_silent,
                    traces_stack: origin == Origin::User
                        && plan.shares_frame(&module.binary, start, module.address(address)),
                    is_library: module.is_system,
                    thread_pointer: hello.thread_pointer.load(Relaxed),
                    is_constant: &|address| process.is_constant(address),
                };
                (
                    BlockKind::Code,
                    x86_64::translate(&mut code, self.glue, id, &bytes, address, &scope)?,
                )
            }
        };
        let end = code.offset();
        region.write(self.end, &code.finish())?;
        self.end = end;
        let entry = translation.entry;
        self.entries.insert(address, entry);
        self.natives.insert(entry, address);
        let mutes = name.is_some_and(|name| {
            (module.is_system || name.contains("::") || name.starts_with('_'))
                && MUTING.iter().any(|start| name.starts_with(start))
        });
        let enters_library = kind == BlockKind::Code
            && (mutes || (module.is_system && !module.is_silent && name.is_some()));
        let block = |kind, code: Translation| Block {
            kind,
            start: address,
            is_plain: !code.has_unknown_operand
                && code.accesses.iter().all(|access| {
                    access.form == Form::Whole && access.offset == 0 && access.size <= 64
                }),
            code,
            enters_library,
            mutes,
            starts_long_jump: module.is_system && name.is_some_and(|name| name.contains("longjmp")),
        };
        for block in [block(kind, translation)]
            .into_iter()
            .chain(result.map(|code| block(BlockKind::SystemCallResult, code)))
        {
            self.exits.extend(block.code.exits.iter().map(|exit| (exit.request, *exit)));
            self.blocks.push(block);
        }
        Ok(Destination::Translated(entry))
    }
}
