//! `--memory`.

use crate::support::Sandbox;

#[test]
fn a_slow_memory_caps_the_loop_that_streams_and_not_the_one_that_computes() {
    let sandbox = Sandbox::with("tests/suitability/fixtures/stream.c");
    // So slow that the outcome does not depend on the speed of this machine.
    sandbox.write("slow.json", r#"{"cores":8,"core_bytes_per_s":4e6,"memory_bytes_per_s":6e6}"#);
    let [streams, computes] = ["streams", "computes"].map(|text| sandbox.line_of("stream.c", text));
    let ran = sandbox.sh(&format!(
        "$ADVISOR suitability --memory --loop stream.c:{streams} --loop stream.c:{computes} \
         --build 'cc -O2 stream.c' -- ./a.out"
    ));
    assert_eq!(ran.stdout, sandbox.sh("./a.out").stdout);

    let report = sandbox.report(&["--machine", "slow.json", "--threads", "8"]);
    let [streaming, computing] = [0, 1].map(|site| &report["sites"][site]["predictions"][0]);
    assert!(streaming["site_speedup"].as_f64().unwrap() <= 1.501, "{streaming}");
    assert!(computing["site_speedup"].as_f64().unwrap() > 2.0, "{computing}");
    assert_ne!(streaming["basis"], "upper-bound");
}
