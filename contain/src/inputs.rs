//! The files on which later runs depend, so that a caller can tell when their results are stale.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Exempt;
use crate::call::{Call, PathArg};
use crate::files::View;
use crate::intercept::Request;

const MOST_INPUTS: usize = 100_000;
/// These describe the machine or the process itself, or are standard input.
const NO_INPUTS: [&str; 3] = ["/proc", "/sys", "/dev/stdin"];
const STEADY_DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// A path that a run opened or asked about, as it spelled it. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    pub path: PathBuf,
    /// If it is a folder, its entries count too.
    pub is_opened: bool,
}

/// Shared by all the runs of one program.
#[derive(Clone, Default)]
pub struct Inputs(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    /// Each with its state when it was first used.
    states: BTreeMap<Input, String>,
    /// Files that a run emptied or made before it read them.
    outputs: BTreeSet<PathBuf>,
    has_unknown: bool,
}

impl Input {
    /// Changes whenever what a run would find there does.
    pub fn state(&self) -> String {
        let link = fs::read_link(&self.path).ok();
        let target = fs::metadata(&self.path).map_err(|error| error.kind()).map(|it| {
            let contents = (self.is_opened || !it.is_dir())
                .then(|| (it.len(), it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()));
            (it.dev(), it.ino(), it.mode(), contents)
        });
        format!("{link:?} {target:?}")
    }
}

impl Inputs {
    /// `None` if a run read something whose state tells nothing: a device, a pipe, or a file as it
    /// was before the first run changed it.
    pub fn states(&self) -> Option<BTreeMap<Input, String>> {
        let noted = self.noted();
        (!noted.has_unknown).then(|| noted.states.clone())
    }

    fn noted(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `originals` has what the first run changed.
    pub(crate) fn note(&self, call: Call, request: &Request, originals: &View, exempt: &Exempt) {
        let (arg, is_opened, is_emptied) = match call {
            Call::Open { path, flags, .. } => {
                (path, true, flags & (libc::O_TRUNC | libc::O_EXCL) != 0)
            }
            Call::Use(path) => (path, true, false),
            Call::Inspect(path, _) | Call::ChangeDir(path) => (path, false, false),
            Call::Rename { from, .. } | Call::Link { from, .. } => (from, true, false),
            _ => return,
        };
        let mut noted = self.noted();
        if noted.has_unknown {
            return;
        }
        let input = match spelled(request, arg) {
            Ok(Some(path)) => Input { path, is_opened },
            Ok(None) => return,
            Err(_) => return noted.has_unknown = true,
        };
        if is_emptied {
            noted.outputs.insert(input.path);
            return;
        }
        if NO_INPUTS.iter().chain(&STEADY_DEVICES).any(|start| input.path.starts_with(start))
            || noted.outputs.contains(&input.path)
            || noted.states.contains_key(&input)
        {
            return;
        }
        if let Ok(found) = originals.find(request, arg) {
            if exempt.covers(&found.path) {
                return;
            }
            let is_special = found.status.as_ref().map(fs::Metadata::file_type).is_some_and(|it| {
                it.is_fifo() || it.is_socket() || it.is_char_device() || it.is_block_device()
            });
            noted.has_unknown = originals.covers(&found.path)
                || is_opened && (is_special || originals.has_changes_below(&found.path));
        }
        noted.has_unknown |= noted.states.len() >= MOST_INPUTS;
        let state = input.state();
        noted.states.insert(input, state);
    }
}

/// The full path with its links left in, so that a change of one is noticed. `None` where the call
/// is about a descriptor that is open already.
fn spelled(request: &Request, arg: PathArg) -> std::io::Result<Option<PathBuf>> {
    let text = match request.args()[arg.index] {
        0 => return Ok(None),
        address => request.read_text(address)?,
    };
    let path = Path::new(&text);
    let base = match arg.dir {
        _ if text.is_empty() => return Ok(None),
        _ if path.is_absolute() => return Ok(Some(path.into())),
        libc::AT_FDCWD => request.proc("cwd"),
        dir => request.proc(&format!("fd/{dir}")),
    };
    Ok(Some(fs::read_link(base)?.join(path)))
}
