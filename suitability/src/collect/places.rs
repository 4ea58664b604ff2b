//! Full paths for the file names that markers carry.

use std::path::{Path, PathBuf};

use advisor_program::{Built, Launch};

/// `__FILE__` and `file!()` are relative to where the compiler ran. For a binary that Advisor did
/// not see built, that is most likely one of these folders.
pub(super) fn full_path(
    file: &Path,
    built: &Built,
    launch: &Launch,
    search_dirs: &[PathBuf],
) -> PathBuf {
    let in_dir = |dir: &Path| dir.join(file).canonicalize().ok();
    let compiled = built
        .units
        .iter()
        .find_map(|unit| in_dir(&unit.dir).filter(|path| unit.files.contains(path)));
    let likely = search_dirs.iter().chain([&launch.dir]).map(PathBuf::as_path);
    compiled
        .or_else(|| likely.chain(launch.executable.ancestors().skip(1)).find_map(in_dir))
        .unwrap_or_else(|| file.to_owned())
}
