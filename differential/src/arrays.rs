//! The arrays that a loop may use. An array's name says what it is.

use crate::Language;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Integer,
    Real,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Written, and part of the digest.
    Output,
    /// Written, and not read after the loop.
    Scratch,
    /// Read, and on one input a part of the statement's `wide` array.
    Alias,
}

#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub name: &'a str,
    pub element: Element,
    pub access: Access,
    pub length: &'static str,
}

impl<'a> Array<'a> {
    pub fn named(name: &'a str, language: Language) -> Option<Self> {
        use {Access::*, Element::*};
        let (element, access, length) = match name.trim_end_matches(char::is_numeric) {
            "a" => (Integer, Read, "n"),
            "x" => (Real, Read, "n"),
            "at" => (Index, Read, "n"),
            // Only in Rust is a write past the end defined.
            "out" if language == Language::Rust => (Integer, Output, "m"),
            "out" => (Integer, Output, "n"),
            "part" => (Integer, Output, "m"),
            "reals" => (Real, Output, "n"),
            "wide" => (Integer, Output, "3 * n + k + 4"),
            "grid" => (Integer, Output, "n * w + k + 1"),
            "bins" => (Integer, Output, "16"),
            "buffer" => (Integer, Scratch, "w"),
            "alias" => (Integer, Alias, "n + 1"),
            _ => return None,
        };
        Some(Self { name, element, access, length })
    }

    pub fn is_written(&self) -> bool {
        matches!(self.access, Access::Output | Access::Scratch)
    }

    /// The ending of the support function that fills it.
    pub fn contents(&self) -> &'static str {
        match self.element {
            Element::Integer => "values",
            Element::Real => "reals",
            Element::Index => "indices",
        }
    }

    /// The support function that adds it to the digest.
    pub fn observer(&self) -> Option<&'static str> {
        let name = if self.element == Element::Real { "observe_reals" } else { "observe_all" };
        (self.access == Access::Output).then_some(name)
    }

    pub fn element_type(&self) -> &'static str {
        match self.element {
            Element::Integer => "i64",
            Element::Real => "f64",
            Element::Index => "usize",
        }
    }
}
