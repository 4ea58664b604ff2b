//! Makes the caller's system call ourselves, on another file.

use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use nix::errno::Errno;

use super::c_path;
use crate::call::{Buffer, PathArg};
use crate::intercept::{Reply, Request};

/// No link and no extended attribute is longer.
const LARGEST_BUFFER: u64 = 1 << 16;

/// `buffers` are all the call's pointers but the path.
pub fn forward(
    request: &Request,
    path: PathArg,
    file: &Path,
    buffers: &[Buffer],
) -> nix::Result<Reply> {
    let (theirs, file) = (request.args(), c_path(file)?);
    let mut ours = theirs;
    // The path is a full one, so the kernel ignores the descriptor before it.
    ours[path.index] = file.as_ptr() as u64;
    let mut copies = Vec::new();
    for &buffer in buffers {
        let (index, mut bytes) = match buffer {
            // No times stand for the present.
            Buffer::In(index, _) if theirs[index] == 0 => continue,
            Buffer::In(index, size) => (index, request.read(theirs[index], size)?),
            Buffer::Out(index, size) => (index, vec![0; size]),
            Buffer::Text(index) => {
                (index, [request.read_text(theirs[index])?.into_vec(), vec![0]].concat())
            }
            Buffer::SizedIn(index) if theirs[index + 1] > LARGEST_BUFFER => {
                return Err(Errno::E2BIG);
            }
            Buffer::SizedIn(index) => {
                (index, request.read(theirs[index], theirs[index + 1] as usize)?)
            }
            Buffer::SizedOut(index) => {
                ours[index + 1] = theirs[index + 1].min(LARGEST_BUFFER);
                (index, vec![0; ours[index + 1] as usize])
            }
        };
        ours[index] = bytes.as_mut_ptr() as u64;
        copies.push((buffer, bytes));
    }
    let [a, b, c, d, e, f] = ours;
    // SAFETY: the table of calls names every pointer of this one, and each now points to memory of
    // ours that has the size which the call expects.
    let result = Errno::result(unsafe { libc::syscall(request.number(), a, b, c, d, e, f) })?;
    for (buffer, bytes) in copies {
        let (index, filled) = match buffer {
            Buffer::Out(index, size) => (index, size),
            Buffer::SizedOut(index) => (index, bytes.len().min(result as usize)),
            _ => continue,
        };
        request.ensure_held()?;
        request.write(theirs[index], &bytes[..filled])?;
    }
    Ok(Reply::Return(result))
}
