//! Lets a program be run many times while only its first run changes anything.
//! Internal to Advisor, with no stable interface.
//!
//! A seccomp filter holds each system call that names a file or an address, in the program and all
//! its children, until a thread of ours has answered it (`seccomp_unotify(2)`). That needs no
//! privileges, and it does not matter how the program is linked or how it makes its calls.
//!
//! In the [`FirstRun`] every call goes on, after the original of what it would change was copied.
//! In a [`LaterRun`] the calls are carried out on those originals and on private copies. Nothing is
//! ever restored, so there is no moment at which a kill leaves damage. If our thread is gone, a later
//! run's calls fail.
//!
//! This guards against accidents, not against a program that wants to get out. It does not see
//! signals to other processes, or `ioctl` on a device that was opened for reading.

mod call;
mod effect;
mod files;
mod first_run;
mod inputs;
mod intercept;
mod redirect;
mod x86_64;

pub use effect::Effect;
pub use files::Exempt;
pub use first_run::{FirstRun, Limits, Originals};
pub use inputs::{Input, Inputs};
pub use redirect::{Change, LaterRun, inherited_descriptors};
