//! Runs rebuilt programs and loads rebuilt libraries in place of the user's, wherever a script or
//! the dynamic linker asks for one. See rtld-audit(7).

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{REBUILT, table};

/// The name as it was asked for, before any search.
const LA_SER_ORIG: c_uint = 1;
const CANNOT_RUN: i32 = 126;

/// An original is a full path, or a library's bare name.
static REPLACEMENTS: OnceLock<Vec<(PathBuf, PathBuf)>> = OnceLock::new();

fn replacement(name: &Path) -> Option<&'static Path> {
    let is_path = name.as_os_str().as_bytes().contains(&b'/');
    let wanted = if is_path { name.canonicalize().ok()? } else { name.to_owned() };
    let (_, rebuilt) = REPLACEMENTS.get()?.iter().find(|(original, _)| *original == wanted)?;
    Some(rebuilt)
}

pub(super) fn start(words: &[OsString]) {
    let Some(pairs) = table::named_by(REBUILT) else { return };
    REPLACEMENTS.get_or_init(|| pairs);
    if let (Some(rebuilt), [name, args @ ..]) = (replacement("/proc/self/exe".as_ref()), words) {
        let error = Command::new(rebuilt).arg0(name).args(args).exec();
        eprintln!("advisor: cannot run {}: {error}", rebuilt.display());
        std::process::exit(CANNOT_RUN);
    }
}

#[cfg_attr(advisor_role = "build", unsafe(no_mangle))]
#[cfg_attr(not(advisor_role = "build"), expect(dead_code))]
extern "C" fn la_version(offered: c_uint) -> c_uint {
    offered
}

/// # Safety
/// `name` is a C string.
#[cfg_attr(advisor_role = "build", unsafe(no_mangle))]
#[cfg_attr(not(advisor_role = "build"), expect(dead_code))]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _: *mut usize,
    stage: c_uint,
) -> *const c_char {
    // SAFETY: the dynamic linker passes a C string.
    let asked = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()));
    // At a later stage the linker would load the new file, but list it under the old name.
    let rebuilt = (stage == LA_SER_ORIG).then(|| replacement(asked)).flatten();
    rebuilt
        .and_then(|path| CString::new(path.as_os_str().as_bytes()).ok())
        .map_or(name, |path| path.into_raw())
}
