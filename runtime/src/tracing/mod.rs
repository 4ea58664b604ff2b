//! The tracing role.
