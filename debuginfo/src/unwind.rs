//! Call frame information: how to find the caller's registers at each instruction.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, FrameDescriptionEntry,
    LittleEndian, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
};
use object::{Object, ObjectSection};

use crate::image::Reader;
use crate::{FileAddress, Image};

/// The canonical frame address: the stack pointer before the call that made this frame.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cfa {
    RegisterOffset {
        register: Register,
        offset: i64,
    },
    /// A DWARF expression.
    Expression(Box<[u8]>),
}

/// Where the caller's value of a register is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Recovery {
    Undefined,
    AtCfaOffset(i64),
    IsCfaOffset(i64),
    InRegister(Register),
    AtExpression(Box<[u8]>),
    IsExpression(Box<[u8]>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnwindRule {
    pub cfa: Cfa,
    /// A register that is not listed keeps its value.
    pub registers: Vec<(Register, Recovery)>,
    pub return_address: Register,
    /// The "caller" was interrupted by a signal, so its address is not a return address.
    pub is_signal_frame: bool,
    /// The function, or the part of one, that the rule belongs to.
    pub function: Range<FileAddress>,
}

/// `.eh_frame` or `.debug_frame`.
pub(crate) struct UnwindTable {
    image: Image,
    bases: BaseAddresses,
    /// Absent for `.eh_frame`, which is never compressed and is read in place.
    debug_frame: Option<Vec<u8>>,
    /// Each entry's first address and offset, for tables that have no `.eh_frame_hdr`.
    index: OnceCell<Vec<(u64, usize)>>,
}

impl UnwindTable {
    pub(crate) fn eh_frame(image: Image) -> Self {
        let address = |name| image.elf().section_by_name(name).map_or(0, |found| found.address());
        let bases = BaseAddresses::default()
            .set_eh_frame(address(".eh_frame"))
            .set_eh_frame_hdr(address(".eh_frame_hdr"))
            .set_text(address(".text"))
            .set_got(address(".got"));
        Self { image, bases, debug_frame: None, index: OnceCell::new() }
    }

    pub(crate) fn debug_frame(image: Image) -> Self {
        let debug_frame = Some(image.section(".debug_frame").into_owned());
        Self { image, bases: BaseAddresses::default(), debug_frame, index: OnceCell::new() }
    }

    pub(crate) fn rule(&self, address: FileAddress) -> Option<UnwindRule> {
        if let Some(bytes) = &self.debug_frame {
            let section = DebugFrame::new(bytes, LittleEndian);
            return self.evaluate(&section, &self.indexed_entry(&section, address)?, address);
        }
        let Cow::Borrowed(bytes) = self.image.section(".eh_frame") else { return None };
        let section = EhFrame::new(bytes, LittleEndian);
        let header_bytes = self.image.section(".eh_frame_hdr");
        let header = EhFrameHdr::new(&header_bytes, LittleEndian).parse(&self.bases, 8).ok();
        let entry = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => table
                .fde_for_address(&section, &self.bases, address.0, EhFrame::cie_from_offset)
                .ok(),
            None => self.indexed_entry(&section, address),
        };
        self.evaluate(&section, &entry?, address)
    }

    fn indexed_entry<'a, S: UnwindSection<Reader<'a>>>(
        &self,
        section: &S,
        address: FileAddress,
    ) -> Option<FrameDescriptionEntry<Reader<'a>>> {
        let index = self.index.get_or_init(|| {
            let mut index = Vec::new();
            let mut entries = section.entries(&self.bases);
            while let Ok(Some(entry)) = entries.next() {
                if let CieOrFde::Fde(partial) = entry
                    && let Ok(entry) = partial.parse(S::cie_from_offset)
                {
                    index.push((entry.initial_address(), entry.offset()));
                }
            }
            index.sort_unstable();
            index
        });
        let &(_, offset) =
            index[..index.partition_point(|&(start, _)| start <= address.0)].last()?;
        section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()
    }

    fn evaluate<'a>(
        &self,
        section: &impl UnwindSection<Reader<'a>>,
        entry: &FrameDescriptionEntry<Reader<'a>>,
        address: FileAddress,
    ) -> Option<UnwindRule> {
        let mut context = UnwindContext::new();
        let row =
            entry.unwind_info_for_address(section, &self.bases, &mut context, address.0).ok()?;
        let bytes = |code: &UnwindExpression<usize>| Some(code.get(section).ok()?.0.slice().into());
        let cfa = match row.cfa() {
            &CfaRule::RegisterAndOffset { register, offset } => {
                Cfa::RegisterOffset { register, offset }
            }
            CfaRule::Expression(code) => Cfa::Expression(bytes(code)?),
        };
        let registers = row.registers().filter_map(|(register, rule)| {
            let recovery = match rule {
                RegisterRule::Undefined => Recovery::Undefined,
                RegisterRule::Offset(offset) => Recovery::AtCfaOffset(*offset),
                RegisterRule::ValOffset(offset) => Recovery::IsCfaOffset(*offset),
                RegisterRule::Register(other) => Recovery::InRegister(*other),
                RegisterRule::Expression(code) => Recovery::AtExpression(bytes(code)?),
                RegisterRule::ValExpression(code) => Recovery::IsExpression(bytes(code)?),
                _ => return None,
            };
            Some((*register, recovery))
        });
        Some(UnwindRule {
            cfa,
            registers: registers.collect(),
            return_address: entry.cie().return_address_register(),
            is_signal_frame: entry.is_signal_trampoline(),
            function: FileAddress(entry.initial_address())..FileAddress(entry.end_address()),
        })
    }
}
