//! A thread's registers, as far as they are known.

use gimli::Register;

use crate::arch::{REGISTER_COUNT, STACK_POINTER};

#[derive(Debug, Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    values: [u64; REGISTER_COUNT],
    /// One bit for each of `values`.
    known: u64,
}

impl Registers {
    /// `values` are in the order of DWARF's register numbers.
    pub fn new(pc: u64, values: impl IntoIterator<Item = Option<u64>>) -> Self {
        let mut registers = Self { pc, values: [0; REGISTER_COUNT], known: 0 };
        for (number, value) in (0..).zip(values) {
            registers.set(Register(number), value);
        }
        registers
    }

    pub fn stack_pointer(&self) -> Option<u64> {
        self.get(STACK_POINTER)
    }

    pub(crate) fn get(&self, register: Register) -> Option<u64> {
        let value = *self.values.get(usize::from(register.0))?;
        (self.known >> register.0 & 1 == 1).then_some(value)
    }

    pub(crate) fn set(&mut self, register: Register, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(register.0)) {
            *slot = value.unwrap_or(0);
            self.known = self.known & !(1 << register.0) | u64::from(value.is_some()) << register.0;
        }
    }
}
