//! The timing role.
