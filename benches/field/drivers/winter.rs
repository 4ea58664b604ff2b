//! Extends a polynomial over a finite field to a domain eight times as large: `winter LOG2_TERMS`.

mod common;

use winter_math::fields::f64::BaseElement;
use winter_math::{StarkField, fft};

fn main() {
    let terms = 1 << common::argument(1);
    let polynomial: Vec<_> =
        (0..terms as u64).map(|term| BaseElement::new(term * term + 1)).collect();
    let twiddles = fft::get_twiddles::<BaseElement>(terms);
    let values = fft::evaluate_poly_with_offset(&polynomial, &twiddles, BaseElement::GENERATOR, 8);
    println!("{:016x}", common::checksum(values.iter().map(StarkField::as_int)));
}
