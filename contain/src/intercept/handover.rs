//! Passes the filter's listener from the new process, before its `execve`, to us.

use std::io::IoSliceMut;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};

/// The filter lets a `sendmsg` with exactly these flags pass, for nobody could answer this one yet.
/// They mean nothing to a local stream, and no program has a use for them together.
pub const HANDOVER_FLAGS: i32 =
    libc::MSG_NOSIGNAL | libc::MSG_DONTROUTE | libc::MSG_CONFIRM | libc::MSG_EOR;

#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

/// Sends the listener, or why there is none. It allocates nothing, which nix's `sendmsg` would.
pub fn send(channel: &UnixStream, listener: nix::Result<RawFd>) -> nix::Result<()> {
    let mut errno = listener.err().map_or(0, |errno| errno as i32).to_ne_bytes();
    let mut data = libc::iovec { iov_base: errno.as_mut_ptr().cast(), iov_len: errno.len() };
    // SAFETY: zeroes are valid for both structures, and all that the message points to outlives the call.
    unsafe {
        let (mut message, mut rights): (libc::msghdr, Rights) = std::mem::zeroed();
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        if let Ok(listener) = listener {
            rights.header.cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
            (rights.header.cmsg_level, rights.header.cmsg_type) =
                (libc::SOL_SOCKET, libc::SCM_RIGHTS);
            rights.descriptor = listener;
            message.msg_control = (&raw mut rights).cast();
            message.msg_controllen = size_of::<Rights>() as _;
        }
        Errno::result(libc::sendmsg(channel.as_raw_fd(), &message, HANDOVER_FLAGS)).map(drop)
    }
}

/// `None` if no process was started.
pub fn receive(channel: &UnixStream) -> nix::Result<Option<OwnedFd>> {
    let (mut errno, mut space) = ([0; 4], nix::cmsg_space!(RawFd));
    let mut data = [IoSliceMut::new(&mut errno)];
    let message = recvmsg::<()>(
        channel.as_raw_fd(),
        &mut data,
        Some(&mut space),
        MsgFlags::MSG_CMSG_CLOEXEC,
    )?;
    if let Some(ControlMessageOwned::ScmRights(descriptors)) = message.cmsgs()?.next() {
        // SAFETY: the kernel has just made the descriptor for this process.
        return Ok(descriptors.first().map(|&listener| unsafe { OwnedFd::from_raw_fd(listener) }));
    }
    if message.bytes == 0 { Ok(None) } else { Err(Errno::from_raw(i32::from_ne_bytes(errno))) }
}
