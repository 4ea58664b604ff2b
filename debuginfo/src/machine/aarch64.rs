//! AArch64 has no decoder, so its loops come from the source alone.

use super::Instruction;
use crate::FileAddress;

pub(super) fn decode(_bytes: &[u8], _start: FileAddress) -> Vec<Instruction> {
    Vec::new()
}

pub(super) fn assembly(_bytes: &[u8], _start: FileAddress) -> String {
    String::new()
}
