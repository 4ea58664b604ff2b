//! Internal to Advisor, with no stable interface.

pub mod mark;
