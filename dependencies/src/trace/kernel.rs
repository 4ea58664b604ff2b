//! System calls as accesses: to their buffers, and to made-up addresses for the kernel's state.

use std::hash::BuildHasher;

use advisor_runtime::tracing::protocol::event::{ALLOCATED, READ, WRITE};

use super::thread::Thread;
use crate::x86_64::system_calls::{Effect, effects, ends_trace, is_exit};

/// Where no memory can be. Open files come first, then paths.
pub const KERNEL_STATE: u64 = 1 << 60;
pub const PATHS: u64 = KERNEL_STATE + (1 << 40);
const MAX_VECTORS: u64 = 1024;

fn stream(descriptor: u64) -> u64 {
    KERNEL_STATE + 8 * u64::from(descriptor as u32)
}

impl Thread<'_> {
    pub(super) fn system_call(&mut self, operands: &[u64]) {
        self.system_call = operands.try_into().unwrap_or_default();
        match effects(self.system_call, None) {
            Some(effects) => effects.into_iter().for_each(|effect| self.apply(effect)),
            None if is_exit(self.system_call) || ends_trace(self.system_call).is_some() => {}
            None => self.cannot_see(
                "system-call",
                format!("makes system call {}, whose effects are not known", operands[0]),
            ),
        }
    }

    pub(super) fn system_call_result(&mut self, result: u64) {
        effects(self.system_call, Some(result))
            .into_iter()
            .flatten()
            .for_each(|effect| self.apply(effect));
    }

    pub(super) fn cannot_see(&mut self, code: &'static str, what: String) {
        let Some(point) = self.effect_point else { return };
        for &site in &self.listening {
            let site = &mut self.sites[site];
            if site.tracker.is_open() {
                site.unobserved.insert((code, format!("the site {what}"), Some(point)));
            } else {
                site.tracker.stop_following();
            }
        }
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Read(address, size) => self.effect(READ, address, size),
            Effect::Write(address, size) => self.effect(WRITE, address, size),
            Effect::Mapped(address, size) => self.effect(ALLOCATED, address, size),
            Effect::Vectors { list, count, fills } => {
                let bytes = self.process.read(list, 16 * count.min(MAX_VECTORS) as usize);
                self.effect(READ, list, bytes.len() as u64);
                for &[address, size] in bytes.as_chunks().0.as_chunks().0 {
                    self.effect(
                        if fills { WRITE } else { READ },
                        u64::from_ne_bytes(address),
                        u64::from_ne_bytes(size),
                    );
                }
            }
            Effect::Stream(descriptor) => {
                [READ, WRITE].into_iter().for_each(|kind| self.effect(kind, stream(descriptor), 8))
            }
            Effect::Opened(descriptor) => self.effect(ALLOCATED, stream(descriptor), 8),
            Effect::Path { name, changes } => {
                let path = self.process.string(name);
                let address = PATHS + 8 * (rustc_hash::FxBuildHasher.hash_one(&path) >> 24);
                if !path.is_empty() {
                    self.effect(READ, name, path.len() as u64 + 1);
                    self.effect(READ, address, 8);
                }
                if changes && path != "/dev/null" {
                    self.effect(WRITE, address, 8);
                }
            }
            Effect::Synchronises if !self.open.is_empty() && self.process.is_threaded() => {
                self.cannot_see(
                    "other-threads",
                    "waits for or wakes another thread, whose accesses are not traced".into(),
                );
            }
            Effect::Synchronises => {}
        }
    }
}
