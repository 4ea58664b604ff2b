//! Simulates a quantum circuit of Hadamard and T gates: `qip QUBITS LAYERS`.

mod common;

use qip::prelude::*;

fn main() {
    let mut builder = LocalBuilder::<f64>::default();
    let mut register =
        builder.register(common::argument(1).try_into().expect("at least one qubit"));
    for _ in 0..common::argument(2) {
        register = builder.h(register);
        register = builder.t(register);
    }
    let (state, _) = builder.calculate_state_with_init([(&register, 5)]);
    println!("{:016x}", common::checksum(state.iter().map(|amplitude| amplitude.re.to_bits())));
}
