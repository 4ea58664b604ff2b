//! Reports of `advisor survey`.
