//! Every system call that is held: when, and what it means.

use libc::*;

use crate::call::Buffer::{In, Out, SizedIn, SizedOut, Text};
use crate::call::Call::{self, *};
use crate::call::{PathArg, WRITING};
use crate::intercept::HANDOVER_FLAGS;
use Hold::*;

pub const AUDIT_ARCH: u32 = 0xC000_003E;
/// `setxattrat`. Later runs are told that the kernel has no calls from here on, so that one which
/// this table does not know cannot change a file.
pub const FIRST_UNKNOWN: u32 = 463;
const FCHMODAT2: c_long = 452;
const FS_IOC_FSSETXATTR: u32 = 0x401C_5820;

/// When the filter holds a call. A number is the index of an argument.
#[derive(Clone, Copy)]
pub enum Hold {
    Always,
    /// It changes nothing, so the first run need not wait.
    Later,
    /// The same, but not with one of these bits in the argument.
    LaterUnless(usize, u32),
    /// In the first run, only with one of these bits in the argument.
    LaterOrWith(usize, u32),
    IfEither(usize, [u32; 2]),
    UnlessEqual(usize, u32),
}

type Args = [u64; 6];
type Meaning = fn(&Args) -> Call;

fn path(index: usize) -> PathArg {
    PathArg { dir: AT_FDCWD, index, follows: true }
}

/// A path whose last part is not followed.
fn name(index: usize) -> PathArg {
    PathArg { follows: false, ..path(index) }
}

/// A descriptor and the path after it.
fn at(args: &Args, index: usize, follows: bool) -> PathArg {
    PathArg { dir: args[index] as i32, index: index + 1, follows }
}

fn at_with_flags(args: &Args, flags: usize) -> PathArg {
    at(args, 0, !has(args[flags], AT_SYMLINK_NOFOLLOW))
}

fn has(flags: u64, bit: c_int) -> bool {
    flags as c_int & bit != 0
}

fn open(path: PathArg, flags: u64, mode: u64) -> Call {
    Open { path: path.opened_with(flags as i32), flags: flags as i32, mode: mode as u32 }
}

fn alter_open(args: &Args) -> Call {
    AlterOpen { descriptor: args[0] as i32 }
}

fn address(address: u64, size: u64, binds: bool) -> Call {
    Address { address, size: size as u32 as usize, binds }
}

const STAT: usize = size_of::<stat>();
const TWO_TIMES: usize = 2 * size_of::<timespec>();
/// This is how the C library spells `fstat`, which needs no help.
const OF_DESCRIPTOR: u32 = AT_EMPTY_PATH as u32;

#[rustfmt::skip]
pub const CALLS: &[(c_long, Hold, Meaning)] = &[
    (SYS_openat, LaterOrWith(2, WRITING as u32), |a| open(at(a, 0, true), a[2], a[3])),
    (SYS_open, LaterOrWith(1, WRITING as u32), |a| open(path(0), a[1], a[2])),
    (SYS_creat, Always, |a| open(path(0), (O_CREAT | O_WRONLY | O_TRUNC) as u64, a[1])),
    (SYS_openat2, Always, |a| OpenHow { path: at(a, 0, true), how: a[2] }),

    (SYS_stat, Later, |_| Inspect(path(0), &[Out(1, STAT)])),
    (SYS_lstat, Later, |_| Inspect(name(0), &[Out(1, STAT)])),
    (SYS_newfstatat, LaterUnless(3, OF_DESCRIPTOR), |a| Inspect(at_with_flags(a, 3), &[Out(2, STAT)])),
    (SYS_statx, LaterUnless(2, OF_DESCRIPTOR), |a| Inspect(at_with_flags(a, 2), const { &[Out(4, size_of::<statx>())] })),
    (SYS_statfs, Later, |_| Inspect(path(0), const { &[Out(1, size_of::<statfs>())] })),
    (SYS_access, Later, |_| Inspect(path(0), &[])),
    (SYS_faccessat, Later, |a| Inspect(at(a, 0, true), &[])),
    (SYS_faccessat2, Later, |a| Inspect(at_with_flags(a, 3), &[])),
    (SYS_readlink, Later, |_| Inspect(name(0), &[SizedOut(1)])),
    (SYS_readlinkat, Later, |a| Inspect(at(a, 0, false), &[SizedOut(2)])),
    (SYS_getxattr, Later, |_| Inspect(path(0), &[Text(1), SizedOut(2)])),
    (SYS_lgetxattr, Later, |_| Inspect(name(0), &[Text(1), SizedOut(2)])),
    (SYS_listxattr, Later, |_| Inspect(path(0), &[SizedOut(1)])),
    (SYS_llistxattr, Later, |_| Inspect(name(0), &[SizedOut(1)])),
    (SYS_getdents64, Later, |a| List { descriptor: a[0] as i32, buffer: a[1], size: a[2] as u32 as usize }),
    (SYS_chdir, Later, |_| ChangeDir(path(0))),
    (SYS_execve, Later, |_| Use(path(0))),
    (SYS_execveat, Later, |a| Use(at_with_flags(a, 4))),
    (SYS_inotify_add_watch, Later, |_| Use(path(1))),

    (SYS_truncate, Always, |_| Alter(path(0), &[])),
    (SYS_chmod, Always, |_| Alter(path(0), &[])),
    (SYS_fchmodat, Always, |a| Alter(at(a, 0, true), &[])),
    (FCHMODAT2, Always, |a| Alter(at_with_flags(a, 3), &[])),
    (SYS_chown, Always, |_| Alter(path(0), &[])),
    (SYS_lchown, Always, |_| Alter(name(0), &[])),
    (SYS_fchownat, Always, |a| Alter(at_with_flags(a, 4), &[])),
    (SYS_utime, Always, |_| Alter(path(0), const { &[In(1, size_of::<utimbuf>())] })),
    (SYS_utimes, Always, |_| Alter(path(0), &[In(1, TWO_TIMES)])),
    (SYS_futimesat, Always, |a| if a[1] == 0 { alter_open(a) } else { Alter(at(a, 0, true), &[In(2, TWO_TIMES)]) }),
    (SYS_utimensat, Always, |a| if a[1] == 0 { alter_open(a) } else { Alter(at_with_flags(a, 3), &[In(2, TWO_TIMES)]) }),
    (SYS_setxattr, Always, |_| Alter(path(0), &[Text(1), SizedIn(2)])),
    (SYS_lsetxattr, Always, |_| Alter(name(0), &[Text(1), SizedIn(2)])),
    (SYS_removexattr, Always, |_| Alter(path(0), &[Text(1)])),
    (SYS_lremovexattr, Always, |_| Alter(name(0), &[Text(1)])),
    (SYS_fchmod, Always, alter_open),
    (SYS_fchown, Always, alter_open),
    (SYS_fsetxattr, Always, alter_open),
    (SYS_fremovexattr, Always, alter_open),
    (SYS_ioctl, IfEither(1, [FS_IOC_SETFLAGS as u32, FS_IOC_FSSETXATTR]), alter_open),

    (SYS_mkdir, Always, |a| MakeDir { path: name(0), mode: a[1] as u32 }),
    (SYS_mkdirat, Always, |a| MakeDir { path: at(a, 0, false), mode: a[2] as u32 }),
    (SYS_mknod, Always, |a| MakeNode { path: name(0), mode: a[1] as u32 }),
    (SYS_mknodat, Always, |a| MakeNode { path: at(a, 0, false), mode: a[2] as u32 }),
    (SYS_symlink, Always, |a| Symlink { target: a[0], path: name(1) }),
    (SYS_symlinkat, Always, |a| Symlink { target: a[0], path: at(a, 1, false) }),
    (SYS_link, Always, |_| Link { from: name(0), to: name(1) }),
    (SYS_linkat, Always, |a| Link { from: at(a, 0, has(a[4], AT_SYMLINK_FOLLOW)), to: at(a, 2, false) }),
    (SYS_rename, Always, |_| Rename { from: name(0), to: name(1), flags: 0 }),
    (SYS_renameat, Always, |a| Rename { from: at(a, 0, false), to: at(a, 2, false), flags: 0 }),
    (SYS_renameat2, Always, |a| Rename { from: at(a, 0, false), to: at(a, 2, false), flags: a[4] as u32 }),
    (SYS_unlink, Always, |_| Remove { path: name(0), is_dir: false }),
    (SYS_rmdir, Always, |_| Remove { path: name(0), is_dir: true }),
    (SYS_unlinkat, Always, |a| Remove { path: at(a, 0, false), is_dir: has(a[2], AT_REMOVEDIR) }),

    (SYS_connect, Always, |a| address(a[1], a[2], false)),
    (SYS_bind, Always, |a| address(a[1], a[2], true)),
    (SYS_sendto, UnlessEqual(5, 0), |a| address(a[4], a[5], false)),
    (SYS_sendmsg, UnlessEqual(2, HANDOVER_FLAGS as u32), |a| Message { header: a[1] }),
    (SYS_sendmmsg, Always, |a| Message { header: a[1] }),

    (SYS_shmget, UnlessEqual(0, IPC_PRIVATE as u32), |_| SharedObject("System V shared memory")),
    (SYS_semget, UnlessEqual(0, IPC_PRIVATE as u32), |_| SharedObject("a System V semaphore")),
    (SYS_msgget, UnlessEqual(0, IPC_PRIVATE as u32), |_| SharedObject("a message queue")),
    (SYS_mq_open, Always, |_| SharedObject("a message queue")),
    (SYS_mq_unlink, Always, |_| SharedObject("a message queue")),
    (SYS_io_uring_setup, Always, |_| Opaque("io_uring")),
    (SYS_open_by_handle_at, Always, |_| Opaque("file handles")),
    (SYS_chroot, Always, |_| Opaque("chroot")),
    (SYS_pivot_root, Always, |_| Opaque("pivot_root")),
    (SYS_setns, Always, |_| Opaque("another namespace")),
    (SYS_mount, Always, |_| Opaque("mount")),
    (SYS_move_mount, Always, |_| Opaque("mount")),
    (SYS_umount2, Always, |_| Opaque("umount")),
];

pub fn decode(data: &seccomp_data) -> Call {
    let known = CALLS.iter().find(|(number, ..)| *number == c_long::from(data.nr));
    match known.filter(|_| data.arch == AUDIT_ARCH) {
        Some((_, _, meaning)) => meaning(&data.args),
        None => Opaque("32-bit system calls"),
    }
}
