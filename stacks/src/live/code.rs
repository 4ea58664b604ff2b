//! The code that a running process has mapped.

use super::procfs::Task;
use crate::{AddressSpace, Modules};

#[derive(Default)]
pub struct LiveCode {
    maps: Vec<u8>,
    pub space: AddressSpace,
}

impl LiveCode {
    /// Done before unwinding, since a library may have been swapped for another at its address.
    pub fn refresh(&mut self, task: Task, modules: &mut Modules) {
        let maps = task.maps();
        if maps != self.maps {
            self.space = AddressSpace::from_maps(task.pid, &maps, modules);
            self.maps = maps;
        }
    }
}
