//! Finds debug info that is kept apart from its binary, in the places where GDB looks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use crate::Image;

const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";

/// The file that `image` names by build id or debuglink. One from another build is passed over.
pub(crate) fn separate(image: &Image, search_dirs: &[PathBuf]) -> Option<Image> {
    let link = image.elf().gnu_debuglink().ok().flatten();
    let mut candidates = by_build_id(image.build_id(), search_dirs);
    let own_dir = image.path().parent().unwrap_or(Path::new(""));
    let system_dir = Path::new(SYSTEM_DEBUG_DIR).join(own_dir.strip_prefix("/").unwrap_or(own_dir));
    let usual_dirs = [own_dir.to_owned(), own_dir.join(".debug"), system_dir];
    let own_name = Path::new(image.path().file_name()?);
    let linked_name = link.map(|(name, _)| path_from(name).to_owned());
    for name in
        linked_name.into_iter().chain([own_name.with_added_extension("debug"), own_name.into()])
    {
        candidates.extend(search_dirs.iter().chain(&usual_dirs).map(|dir| dir.join(&name)));
    }
    open_each(candidates).find(|found| {
        found.has_dwarf()
            && match (image.build_id(), link) {
                (Some(id), _) => found.build_id() == Some(id),
                (None, Some((_, checksum))) => crc32fast::hash(found.elf().data()) == checksum,
                (None, None) => false,
            }
    })
}

/// The file into which `dwz` moved what several debug files share.
pub(crate) fn supplementary(image: &Image, search_dirs: &[PathBuf]) -> Option<Image> {
    let (name, id) = image.elf().gnu_debugaltlink().ok()??;
    let mut candidates = by_build_id(Some(id), search_dirs);
    candidates.push(image.path().parent()?.join(path_from(name)));
    open_each(candidates).find(|found| found.build_id() == Some(id))
}

/// The files that may be the `.dwo` or `.dwp` file once at `path`.
pub(crate) fn split(
    path: &Path,
    binary: &Path,
    search_dirs: &[PathBuf],
) -> impl Iterator<Item = Image> + use<> {
    let dirs = search_dirs.iter().map(PathBuf::as_path).chain(binary.parent());
    let moved = dirs.filter_map(|dir| Some(dir.join(path.file_name()?)));
    open_each([path.to_owned()].into_iter().chain(moved).collect())
}

pub(crate) fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn by_build_id(id: Option<&[u8]>, search_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let Some([first, rest @ ..]) = id else { return Vec::new() };
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let dirs = search_dirs.iter().map(PathBuf::as_path).chain([Path::new(SYSTEM_DEBUG_DIR)]);
    dirs.map(|dir| dir.join(format!(".build-id/{first:02x}/{rest}.debug"))).collect()
}

fn open_each(paths: Vec<PathBuf>) -> impl Iterator<Item = Image> {
    paths.into_iter().filter_map(|path| Image::open(&path).ok())
}
