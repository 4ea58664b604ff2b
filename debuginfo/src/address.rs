//! Addresses in a file, as opposed to addresses in a process.

/// An address as the linker assigned it, which is what symbols and debug info use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileAddress(pub u64);

/// How far from its linked addresses a file was loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoadBias(pub u64);

impl LoadBias {
    pub fn file_address(self, runtime_address: u64) -> FileAddress {
        FileAddress(runtime_address.wrapping_sub(self.0))
    }

    pub fn runtime_address(self, address: FileAddress) -> u64 {
        address.0.wrapping_add(self.0)
    }
}
