//! Every format, from a stored result.

use serde_json::Value;

use crate::support::Sandbox;

#[test]
fn a_stored_result_opens_in_every_format() {
    let sandbox = Sandbox::with("tests/verify/fixtures/format-1");
    let report = |format: &str| {
        sandbox.advisor(&["report", "-r", ".", "--format", format]).succeeded().stdout
    };
    let text = report("text");
    assert!(text.starts_with("racy: `loop in main` (total.c:16) has a race on `total`"), "{text}");
    assert!(text.contains("reduction(+:total)"));
    let json: Value = serde_json::from_str(&report("json")).unwrap();
    assert_eq!(
        [&json["kind"], &json["verdict"], &json["sites"][0]["directive"]],
        ["verify", "racy", "omp parallel for"]
    );
    assert!(report("csv").starts_with("verdict,measured_speedup,threads,reason\nracy,"));
    assert!(report("warnings").contains("total.c:18:9: warning: `total`"));
    let html = report("html");
    assert!(html.contains(">racy<") && html.contains("+#pragma omp parallel for"));

    let sarif: Value = serde_json::from_str(&report("sarif")).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert!(results.iter().any(|result| result["ruleId"] == "verify-racy"));
    let uri = |result: &Value| {
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone()
    };
    assert!(results.iter().all(|result| uri(result) == "total.c"));
}
