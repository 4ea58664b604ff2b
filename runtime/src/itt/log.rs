//! The log of pauses and thread names, which every process of the program appends to.

use std::io::Write;

use crate::clock;
use crate::system::{gettid, keeping_errno};

/// Names the log, which must exist.
pub const PATH: &str = "ADVISOR_ITT_LOG";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    Pause,
    Resume,
    Detach,
    ThreadName(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// By the monotonic clock.
    pub nanoseconds: u64,
    pub tid: i32,
    pub event: Event,
}

impl Entry {
    /// Each entry ends in this byte, which no name holds.
    pub const END: u8 = 0;

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(bytes).ok()?.splitn(4, ' ');
        let (nanoseconds, tid) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let event = match fields.next()? {
            "pause" => Event::Pause,
            "resume" => Event::Resume,
            "detach" => Event::Detach,
            _ => Event::ThreadName(fields.next()?.to_owned()),
        };
        Some(Self { nanoseconds, tid, event })
    }
}

pub(super) fn append(event: &Event) {
    let (word, name) = match event {
        Event::Pause => ("pause", ""),
        Event::Resume => ("resume", ""),
        Event::Detach => ("detach", ""),
        Event::ThreadName(name) => ("name", &**name),
    };
    keeping_errno(|| {
        let mut log = std::fs::File::options().append(true).open(std::env::var_os(PATH)?).ok()?;
        let now = clock::nanoseconds(clock::MONOTONIC);
        log.write_all(format!("{now} {} {word} {name}\0", gettid()).as_bytes()).ok()
    });
}
