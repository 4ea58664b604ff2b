//! What a held system call asks for, whichever of its many spellings it came in.

use crate::intercept::Request;

/// An argument that names a file.
#[derive(Debug, Clone, Copy)]
pub struct PathArg {
    /// The descriptor that a relative path starts from, or `AT_FDCWD`.
    pub dir: i32,
    /// Which argument points to the path.
    pub index: usize,
    /// Whether a symbolic link at its end is followed.
    pub follows: bool,
}

/// An argument that points to data, by its index.
#[derive(Debug, Clone, Copy)]
pub enum Buffer {
    Text(usize),
    In(usize, usize),
    Out(usize, usize),
    /// The next argument is its size.
    SizedIn(usize),
    /// The next argument is its size, and the call returns how much it filled.
    SizedOut(usize),
}

#[derive(Debug, Clone, Copy)]
pub enum Call {
    Open {
        path: PathArg,
        flags: i32,
        mode: u32,
    },
    /// `openat2`, whose flags and mode are in memory.
    OpenHow {
        path: PathArg,
        how: u64,
    },
    /// Reads a file's metadata.
    Inspect(PathArg, &'static [Buffer]),
    /// Changes a file's metadata or length.
    Alter(PathArg, &'static [Buffer]),
    AlterOpen {
        descriptor: i32,
    },
    ChangeDir(PathArg),
    /// Changes the caller, so that only the caller can make it: `execve`, for one.
    Use(PathArg),
    MakeDir {
        path: PathArg,
        mode: u32,
    },
    MakeNode {
        path: PathArg,
        mode: u32,
    },
    Symlink {
        target: u64,
        path: PathArg,
    },
    Link {
        from: PathArg,
        to: PathArg,
    },
    Rename {
        from: PathArg,
        to: PathArg,
        flags: u32,
    },
    Remove {
        path: PathArg,
        is_dir: bool,
    },
    List {
        descriptor: i32,
        buffer: u64,
        size: usize,
    },
    Address {
        address: u64,
        size: usize,
        binds: bool,
    },
    /// The address is in a `msghdr`.
    Message {
        header: u64,
    },
    SharedObject(&'static str),
    Opaque(&'static str),
}

/// The flags with which `open` can change a file.
pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

impl PathArg {
    /// As `open` with these flags treats it.
    pub fn opened_with(self, flags: i32) -> Self {
        let is_exclusive = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
        Self { follows: flags & libc::O_NOFOLLOW == 0 && !is_exclusive, ..self }
    }
}

impl Call {
    /// With the arguments that are in the caller's memory read, so that it is in its plainest form.
    pub fn completed(self, request: &Request) -> nix::Result<Self> {
        let word = |address: u64, index: u64| request.read_word(address.wrapping_add(8 * index));
        Ok(match self {
            Self::OpenHow { path, how } => {
                let flags = word(how, 0)? as i32;
                Self::Open { path: path.opened_with(flags), flags, mode: word(how, 1)? as u32 }
            }
            Self::Message { header } => Self::Address {
                address: word(header, 0)?,
                size: word(header, 1)? as u32 as usize,
                binds: false,
            },
            other => other,
        })
    }
}
