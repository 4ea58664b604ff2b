//! The inputs of a generated program, and the assumptions that each breaks.

use serde::Deserialize;

/// An assumption that Advisor may print with a patch. One that inputs break in two ways is here twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assumption {
    Overlap,
    Indices,
    Stride,
    Width,
    ScratchBuffer,
    ScratchScalar,
    Nan,
    Sign,
    Failure,
}

impl Assumption {
    pub fn is_stated_by(self, message: &str) -> bool {
        let phrases: &[&str] = match self {
            Self::Overlap => &["do not overlap"],
            Self::Indices => &["no two iterations pick the same element"],
            Self::Stride | Self::Width => &["stays within its own row"],
            Self::ScratchBuffer | Self::ScratchScalar => &["writes", "before it reads"],
            Self::Nan => &["no NaN"],
            Self::Sign => &["not negative"],
            Self::Failure => &["no iteration fails"],
        };
        phrases.iter().all(|phrase| message.contains(phrase))
    }
}

/// What the arrays hold. The programs under `support` number these alike.
#[derive(Debug, Clone, Copy)]
enum Values {
    Ordinary,
    Large,
    Ties,
    Zeros,
    Negative,
    Infinite,
    MinusInfinite,
    NotNumbers,
}

#[derive(Debug, Clone, Copy)]
pub struct Input {
    pub name: &'static str,
    pub breaks: &'static [Assumption],
    items: usize,
    width: usize,
    stride: usize,
    offset: usize,
    /// By how much the outputs are shorter than the items.
    shortfall: usize,
    flag: bool,
    values: Values,
    repeats: bool,
    overlaps: bool,
}

pub const TRACED: Input = Input {
    name: "traced",
    breaks: &[],
    items: 24,
    width: 3,
    stride: 3,
    offset: 0,
    shortfall: 0,
    flag: false,
    values: Values::Ordinary,
    repeats: false,
    overlaps: false,
};

pub const INPUTS: &[Input] = {
    use {Assumption::*, Values::*};
    &[
        TRACED,
        Input { name: "no items", items: 0, ..TRACED },
        Input { name: "one item", items: 1, ..TRACED },
        Input { name: "more items", items: 75, width: 1, stride: 1, ..TRACED },
        Input { name: "width 0", breaks: &[Width], width: 0, stride: 0, ..TRACED },
        Input { name: "short stride", breaks: &[Stride, ScratchBuffer], stride: 1, ..TRACED },
        Input { name: "offset", offset: 2, ..TRACED },
        Input { name: "short outputs", shortfall: 7, ..TRACED },
        Input { name: "flag on", flag: true, ..TRACED },
        Input { name: "large values", breaks: &[ScratchScalar], values: Large, ..TRACED },
        Input { name: "ties", values: Ties, ..TRACED },
        Input { name: "zeros", values: Zeros, ..TRACED },
        Input { name: "negative values", breaks: &[Sign], values: Negative, ..TRACED },
        Input { name: "infinity", values: Infinite, ..TRACED },
        Input { name: "minus infinity", values: MinusInfinite, ..TRACED },
        Input { name: "NaN", breaks: &[Nan], values: NotNumbers, ..TRACED },
        Input { name: "repeated indices", breaks: &[Indices], repeats: true, ..TRACED },
        Input { name: "overlap", breaks: &[Overlap], overlaps: true, ..TRACED },
        // These reach the statements that a skipped branch holds.
        Input { name: "flag on, offset", flag: true, offset: 2, items: 40, ..TRACED },
        Input { name: "flag on, ties", flag: true, values: Ties, ..TRACED },
    ]
};

impl Input {
    /// The arguments that run these loops, each for at most `seconds`, or with 0 for any time.
    pub fn arguments(&self, seconds: usize, loops: &[usize]) -> Vec<String> {
        let fields = [
            seconds,
            self.items,
            self.width,
            self.stride,
            self.offset,
            self.items - self.shortfall,
            self.flag.into(),
            self.values as usize,
            self.repeats.into(),
            self.overlaps.into(),
        ];
        fields.iter().chain(loops).map(usize::to_string).collect()
    }
}
