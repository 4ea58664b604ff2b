//! The programs in `examples/`, run as their README says but on small inputs.

use crate::support::{Sandbox, site};
use crate::{counts, speedups};

#[test]
fn primes() {
    let sandbox = Sandbox::with("examples/primes");
    let ran = sandbox.sh("$ADVISOR suitability -- cargo run --release");
    assert_eq!(ran.stdout, "9592 primes up to 100000\n");
    let report = sandbox.report(&[]);
    assert_eq!(counts(site(&report, "candidates")), (1, 99_999));
    assert_eq!(site(&report, "candidates")["predictions"][0]["model"], "rayon");
    assert!(!sandbox.dir.join("target").exists());
}

#[test]
fn matmul() {
    let sandbox = Sandbox::with("examples/matmul");
    sandbox
        .sh("$ADVISOR suitability --loop main.rs:8 --loop main.rs:11 -- cargo run --release 100");
    let report = sandbox.report(&[]);
    let [outer, inner] = [&report["sites"][0], &report["sites"][1]];
    assert_eq!((counts(outer), counts(inner)), ((1, 100), (10_000, 1_000_000)));
    assert!(speedups(inner)[0] < speedups(outer)[0]);
    assert!(inner["recommended"].is_null());
}

#[test]
fn nbody() {
    let sandbox = Sandbox::with("examples/nbody");
    let ran = sandbox.sh("$ADVISOR suitability --build 'make -B' -- ./nbody 2000");
    assert_eq!(ran.stdout, sandbox.sh("./nbody 2000").stdout);
    assert_eq!(counts(site(&sandbox.report(&[]), "bodies")), (1, 2000));
}

#[test]
fn recurrence() {
    let sandbox = Sandbox::with("examples/recurrence");
    sandbox
        .sh("$ADVISOR suitability --loop recurrence.c:15 --build 'make -B' -- ./recurrence 100000");
    assert_eq!(counts(site(&sandbox.report(&[]), "loop in main")), (1, 100_000));
}
