//! The build role. It has three jobs, each switched on by an environment variable.

mod edits;
pub mod log;
mod rebuilt;
pub mod table;
pub mod tool;

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

/// Names the file to which each build tool appends its [`log::Invocation`].
pub const LOG: &str = "ADVISOR_BUILD_LOG";
/// Names a [`table`] of source files and the edited copies to open in their place.
pub const EDITS: &str = "ADVISOR_EDITS";
/// Names a file to which the path of each original is appended when its copy is opened.
pub const EDITS_READ: &str = "ADVISOR_EDITS_READ";
/// Names a [`table`] of programs and libraries, and the rebuilt ones to load in their place.
/// For this job the library goes in `LD_AUDIT`, and for the others in `LD_PRELOAD`.
pub const REBUILT: &str = "ADVISOR_REBUILT";

#[cfg_attr(advisor_role = "build", unsafe(link_section = ".init_array"))]
#[used]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char) = start;

/// # Safety
/// `argv` holds `argc` C strings, as when glibc calls a constructor.
unsafe extern "C" fn start(argc: c_int, argv: *const *const c_char) {
    // SAFETY: each index is below `argc`.
    let word = |index| unsafe { CStr::from_ptr(*argv.add(index)) }.to_bytes();
    let words: Vec<OsString> =
        (0..argc as usize).map(|index| OsStr::from_bytes(word(index)).into()).collect();
    log::record(&words);
    edits::start();
    rebuilt::start(&words);
}
