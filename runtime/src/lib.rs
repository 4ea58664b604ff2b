//! All that runs inside the user's processes. Internal to Advisor, with no stable interface.
//!
//! The build script compiles this crate once for each role, with `advisor_role` set, and only then
//! does a role export its symbols. As an ordinary library it holds every role's code, for the
//! record layouts and the tests, and the compiled libraries.

#[cfg(any(not(preloaded), advisor_role = "build"))]
pub mod build;
pub mod clock;
#[cfg(any(not(preloaded), advisor_role = "itt"))]
pub mod itt;
#[cfg(any(not(preloaded), advisor_role = "itt", advisor_role = "waits"))]
mod itt_binding;
pub mod mark;
#[cfg(any(not(preloaded), advisor_role = "team", advisor_role = "waits"))]
mod next;
#[cfg(not(preloaded))]
mod role;
#[cfg(any(not(preloaded), advisor_role = "skew"))]
pub mod skew;
mod system;
#[cfg(any(not(preloaded), advisor_role = "team"))]
pub mod team;
#[cfg(any(not(preloaded), advisor_role = "timing"))]
pub mod timing;
#[cfg(any(not(preloaded), advisor_role = "tracing"))]
pub mod tracing;
#[cfg(any(not(preloaded), advisor_role = "waits"))]
pub mod waits;

#[cfg(not(preloaded))]
pub use role::Role;
