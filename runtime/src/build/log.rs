//! The log of a build's commands.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::{LOG, table, tool};

/// One run of a build tool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Invocation {
    pub dir: PathBuf,
    pub words: Vec<OsString>,
    /// `NAME=VALUE`, or `NAME` for a variable to remove.
    pub env: Vec<OsString>,
    /// Each `@FILE` word, then that file's contents: build tools delete such files after use.
    pub response_files: Vec<OsString>,
}

impl Invocation {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = table::encode([&self.dir]);
        for list in [&self.words, &self.env, &self.response_files] {
            bytes.extend(table::encode([list.len().to_string()]));
            bytes.extend(table::encode(list));
        }
        bytes
    }

    /// The invocations up to the first that is not whole.
    pub fn decode_all(bytes: &[u8]) -> Vec<Self> {
        let mut items = table::decode(bytes);
        let decode = || {
            let dir = items.next()?.into();
            let mut list = || -> Option<Vec<OsString>> {
                let length: usize = items.next()?.to_str()?.parse().ok()?;
                (0..length).map(|_| items.next().map(OsStr::to_owned)).collect()
            };
            Some(Self { dir, words: list()?, env: list()?, response_files: list()? })
        };
        std::iter::from_fn(decode).collect()
    }
}

/// Logs this process if it is a build tool.
pub(super) fn record(words: &[OsString]) {
    let (Some(log), Some((_, words))) = (env::var_os(LOG), tool::recognise(words)) else { return };
    let response_file = |word: &OsString| {
        let path = Path::new(OsStr::from_bytes(word.as_bytes().strip_prefix(b"@")?));
        // Reading a pipe would take its contents from the tool.
        let contents = path.is_file().then(|| std::fs::read(path))?.ok()?;
        (!contents.contains(&0)).then(|| [word.clone(), OsString::from_vec(contents)])
    };
    let invocation = Invocation {
        dir: env::current_dir().unwrap_or_default(),
        words: words.to_vec(),
        env: env::vars_os().map(|(name, value)| [name, value].join(OsStr::new("="))).collect(),
        response_files: words.iter().filter_map(response_file).flatten().collect(),
    };
    table::append(log.as_ref(), &invocation.encode());
    // What a tool runs in turn (an assembler, a linker) is its own business.
    // SAFETY: constructors run before the process has other threads.
    unsafe { env::remove_var(LOG) };
}
