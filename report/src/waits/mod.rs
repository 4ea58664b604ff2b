//! Reports of `advisor waits`.

mod data;
mod gain;
mod holders;
mod objects;
mod text;

use advisor_results::Record;
use advisor_results::waits::{Harmless, Kind, Object, Waits};
use anyhow::{Result, ensure};

pub use gain::Gain;

pub struct Report<'a> {
    record: &'a Record,
    found: &'a Waits,
}

impl<'a> Report<'a> {
    pub fn new(record: &'a Record, found: &'a Waits) -> Result<Self> {
        ensure!(found.is_consistent(), "the result is damaged; collect it again");
        Ok(Self { record, found })
    }

    /// The objects whose waits may be a problem, longest first.
    fn suspects(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.found.objects.iter().filter(|object| object.harmless.is_none())
    }

    fn harmless(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.found.objects.iter().filter(|object| object.harmless.is_some())
    }
}

/// What a person calls an object of this kind.
pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Mutex => "mutex",
        Kind::Rwlock => "rwlock",
        Kind::Spinlock => "spin lock",
        Kind::Critical => "critical section",
        Kind::Once => "initialisation",
        Kind::User => "user object",
        Kind::Barrier => "barrier",
        Kind::Condvar => "condition variable",
        Kind::Semaphore => "semaphore",
        Kind::Channel => "channel",
        Kind::Futex => "futex",
        Kind::Yield => "yield",
        Kind::Sleep => "sleep",
        Kind::Io => "I/O",
        Kind::Join => "join",
        Kind::Pool => "thread pool",
    }
}

/// The object's name, and its kind unless the name begins with that.
fn with_kind(object: &Object) -> String {
    let (name, kind) = (&object.name, kind_name(object.kind));
    if name.starts_with(&format!("{kind} ")) { name.clone() } else { format!("{name} ({kind})") }
}

/// Why such waits are no problem, as a phrase.
pub fn harmless_reason(reason: Harmless) -> &'static str {
    match reason {
        Harmless::IdlePool => "pool workers with no work, or a thread that gave them its own",
        Harmless::BehindLock => "joins of threads that were held up by a lock",
    }
}
