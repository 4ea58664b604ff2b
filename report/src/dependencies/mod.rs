//! Reports of `advisor dependencies`.
