//! What a threaded program's threads wait for. Internal to Advisor, with no stable interface.
//!
//! A preloaded runtime times each wait exactly, and tallies it by object and stack. Meanwhile
//! Advisor looks at every thread every few milliseconds. That gives the number of running threads,
//! whether a wait left a core idle, and the waits that pass no hook: I/O, and the C library's own.
//!
//! What this misses: spinning that calls no library and is not described through ITT, which looks
//! like work, and whatever runs after the program's first process has ended.

mod doubts;
mod explain;
mod ledger;
mod watch;

use std::path::PathBuf;

use advisor_program::{Built, Role, Running, Streams, children_cpu_s, interrupted, runtime};
use advisor_results::waits::Waits;
use advisor_results::{Language, Warning};
use advisor_stacks::{Resolver, Sources};
use anyhow::Result;

use watch::Watcher;

/// From here on, an exit status is that of a signal, or of `timeout`.
const FIRST_STATUS_OF_STOPPING: i32 = 124;

pub struct Collected {
    pub waits: Waits,
    pub warnings: Vec<Warning>,
    pub program_exit: i32,
}

/// Runs each of the build's launches, stopping after one that fails as cargo does.
pub fn collect(built: &Built, search_dirs: &[PathBuf], streams: Streams) -> Result<Collected> {
    let library = runtime(Role::Waits)?;
    let dir = advisor_program::temp_dir()?;
    let mut watcher = Watcher::new(dir.path(), search_dirs);
    let cpu_before_s = children_cpu_s();
    let mut program_exit = 0;
    for launch in &built.launches {
        let mut command = launch.preloading(&library);
        command.env(advisor_runtime::waits::DIR, dir.path());
        command.env(advisor_runtime::itt::LIBRARY, &library);
        streams(&mut command)?;
        program_exit = watcher.follow(Running::spawn(command)?)?;
        if program_exit != 0 || interrupted() {
            break;
        }
    }
    let cpu_s = children_cpu_s() - cpu_before_s;
    let watched = watcher.finish();

    let units = built.units.iter().filter(|unit| unit.language != Language::Rust);
    let sources = Sources::new(search_dirs, units.map(|unit| unit.for_parser()).collect());
    let mut resolver = Resolver::new(sources);
    watched.modules.all().iter().for_each(|module| resolver.add_module(module));
    let was_stopped = program_exit >= FIRST_STATUS_OF_STOPPING || interrupted();
    let (mut waits, blind_spots) = explain::explain(&watched, resolver, was_stopped);
    waits.cpu_s = (!watched.was_paused).then_some(cpu_s);
    let warnings = doubts::warnings(&waits, &watched, &blind_spots);
    Ok(Collected { waits, warnings, program_exit })
}
