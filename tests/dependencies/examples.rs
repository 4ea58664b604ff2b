//! The programs in `examples/`, run as their README says but on small inputs.

use crate::support::Sandbox;

/// The site's verdict, and the variable and remedy of its first problem.
fn finding(example: &str, arguments: &str) -> [String; 3] {
    let sandbox = Sandbox::with(&format!("examples/{example}"));
    sandbox.sh(&format!("$ADVISOR dependencies {arguments}"));
    let site = &sandbox.report(&[])["sites"][0];
    [&site["verdict"], &site["problems"][0]["variable"], &site["problems"][0]["remedy"]]
        .map(|word| word.as_str().unwrap().to_owned())
}

#[test]
fn each_example_teaches_its_lesson() {
    assert_eq!(finding("primes", "-- cargo run --release 500"), ["fixable", "count", "reduction"]);
    assert_eq!(
        finding("nbody", "--build 'make -B' -- ./nbody 60"),
        ["fixable", "energy", "reduction"]
    );
    assert_eq!(
        finding("recurrence", "--loop recurrence.c:15 --build 'make -B' -- ./recurrence 500"),
        ["serial", "angle", "none"]
    );
}
