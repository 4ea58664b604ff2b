//! Runs a traced build, and serves each of its threads that reaches a site.
//!
//! `thread` holds a thread's state. These act on it, and each calls only those after it: `serve`,
//! `resolve`, `events`, `marks`, `team`, `kernel`, `effects`, `sampling`. The rest do not know it.

pub mod c_library;
mod code_cache;
mod contexts;
mod effects;
mod events;
mod hot_block;
mod kernel;
mod mark_state;
mod marks;
mod native;
mod ownership;
mod plan;
mod process;
mod region;
mod repeats;
mod resolve;
mod sampling;
mod serve;
mod team;
mod thread;
mod windows;

use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use advisor_program::Running;
use advisor_runtime::tracing::protocol::SOCKET_VARIABLE;
use anyhow::{Context, Result, anyhow};

use crate::observation::Observation;
pub use plan::{Plan, TimeLimit};
pub use serve::TIME_LIMIT;
pub use windows::{LEAST_TASKS, Sampling, SiteSize};

/// Runs `command`, which preloads the tracing runtime. Returns its exit status, and what each
/// thread's trace found or why it failed.
pub fn run(mut command: Command, plan: &Plan) -> Result<(i32, Vec<Result<Observation>>)> {
    let folder = advisor_program::temp_dir()?;
    let socket = folder.path().join("trace");
    let listener = UnixListener::bind(&socket)
        .context("cannot listen for the program; set TMPDIR to a shorter path")?;
    command.env(SOCKET_VARIABLE, &socket);
    plan.has_ended.store(false, SeqCst);
    let running = Running::spawn(command)?;
    std::thread::scope(|scope| {
        let socket = &socket;
        let waiter = scope.spawn(move || {
            let status = running
                .wait_until(|| plan.is_overdue())
                .map(|status| status.unwrap_or(128 + libc::SIGKILL));
            plan.has_ended.store(true, SeqCst);
            // Wakes the loop below.
            drop(UnixStream::connect(socket));
            status
        });
        let connections = listener.incoming().take_while(|_| !plan.has_ended()).flatten();
        let serve = |connection| {
            plan.start.get_or_init(Instant::now);
            scope.spawn(|| serve::serve(connection, plan))
        };
        let servers: Vec<_> = connections.map(serve).collect();
        drop(listener);
        let failed = |_| anyhow!("the tracer failed");
        let observations =
            servers.into_iter().map(|server| server.join().map_err(failed)?).collect();
        Ok((waiter.join().map_err(failed)??, observations))
    })
}
