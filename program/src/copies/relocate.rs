//! Points the full paths in a copy at the copy. CMake and `configure` write many.

use std::fs::{self, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use advisor_source::language_of;
use regex::bytes::{Captures, Regex, RegexBuilder};

const MOST_REWRITTEN_BYTES: u64 = 32 << 20;
/// How a shell or make, and how Ninja, write a space.
const SPACES: [&[u8]; 3] = [b" ", b"\\ ", b"$ "];

#[derive(Debug)]
pub(super) struct Relocation {
    /// Each spelling of one of the user's folders, with that of its copy.
    spellings: Vec<(Vec<u8>, Vec<u8>)>,
    /// One of them, between the ends of a path or of a name.
    pattern: Option<Regex>,
}

impl Relocation {
    pub fn new(roots: &[PathBuf], top: &Path, working_dir: &Path) -> Self {
        // The shell's name for the working folder may go through a link.
        let alias = std::env::var_os("PWD").map(PathBuf::from).filter(|alias| {
            alias != working_dir && alias.canonicalize().is_ok_and(|real| real == working_dir)
        });
        let names = roots
            .iter()
            .map(|root| (root.as_path(), root.as_path()))
            .chain(alias.as_deref().map(|alias| (alias, working_dir)));
        let mut spellings = Vec::new();
        for (name, real) in names.filter(|(name, _)| name.parent().is_some()) {
            let copy = [top.as_os_str().as_bytes(), real.as_os_str().as_bytes()].concat();
            let spelled = |path: &[u8], space: &[u8]| {
                path.split(|&byte| byte == b' ').collect::<Vec<_>>().join(space)
            };
            spellings.extend(
                SPACES.map(|space| {
                    (spelled(name.as_os_str().as_bytes(), space), spelled(&copy, space))
                }),
            );
        }
        let escaped =
            |bytes: &[u8]| bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
        let any: Vec<_> = spellings.iter().map(|(name, _)| escaped(name)).collect();
        // Before a path there may be an option such as `-I`, but no other folder.
        let pattern = format!(
            r"((?:^|[^\w./\x80-\xff-])(?:-[A-Za-z]+)?)({})($|[^\w.\x80-\xff-])",
            any.join("|")
        );
        let pattern =
            RegexBuilder::new(&pattern).unicode(false).build().ok().filter(|_| !any.is_empty());
        Self { spellings, pattern }
    }

    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        let Some(pattern) = &self.pattern else { return text.to_vec() };
        let (mut result, mut copied) = (Vec::new(), 0);
        // What ends one path may also start the next.
        while let Some(found) =
            pattern.captures_at(text, copied).as_ref().and_then(|parts: &Captures| parts.get(2))
        {
            let copy = self.spellings.iter().find(|(name, _)| name == found.as_bytes());
            result.extend(&text[copied..found.start()]);
            result.extend(copy.map_or(found.as_bytes(), |(_, copy)| copy));
            copied = found.end();
        }
        [&result, &text[copied..]].concat()
    }

    /// Makes a source newer than all that was built from it, and relocates any other text.
    pub fn detach(&self, file: &Path, status: &Metadata) -> std::io::Result<()> {
        if language_of(file).is_some() {
            return File::open(file)?.set_modified(SystemTime::now());
        }
        let text = if status.len() <= MOST_REWRITTEN_BYTES { fs::read(file)? } else { Vec::new() };
        let Some(relocated) =
            (!text.contains(&0)).then(|| self.apply(&text)).filter(|relocated| *relocated != text)
        else {
            return Ok(());
        };
        fs::set_permissions(file, fs::Permissions::from_mode(status.permissions().mode() | 0o200))?;
        fs::write(file, relocated)?;
        File::open(file)?.set_modified(status.modified()?)
    }
}

#[cfg(test)]
mod tests {
    use super::Relocation;

    #[test]
    fn only_whole_paths_move() {
        let relocation = Relocation::new(&["/a b".into()], "/top".as_ref(), "/a b".as_ref());
        let moved = |text: &str| String::from_utf8(relocation.apply(text.as_bytes())).unwrap();
        assert_eq!(
            moved("/a b:/a b/c -I/a\\ b \"/a b\""),
            "/top/a b:/top/a b/c -I/top/a\\ b \"/top/a b\""
        );
        assert_eq!(moved("/a bc /x/a b ../a b"), "/a bc /x/a b ../a b");
    }
}
