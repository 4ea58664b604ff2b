//! Reports of `advisor suitability`.
