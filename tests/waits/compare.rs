//! A prediction beside a run of the threaded program.

use crate::*;

fn predicted() -> Sandbox {
    built(
        "gcc -O2 -g twins.c -o serial && gcc -O2 -g -fopenmp twins.c -o threaded
         $ADVISOR suitability -r prediction -- ./serial none",
    )
}

/// The text and the JSON of the comparison.
fn compared(sandbox: &Sandbox, verb: &str, fault: &str) -> (String, Value) {
    let run = format!("{verb}-{fault}");
    sandbox.sh(&format!("OMP_WAIT_POLICY=passive $ADVISOR {verb} -r {run} -- ./threaded {fault}"));
    let compare =
        |format| sandbox.sh(&format!("$ADVISOR compare prediction {run} --format {format}"));
    (compare("text").stdout, serde_json::from_str(&compare("json").stdout).unwrap())
}

fn greatest_part(report: &Value) -> &Value {
    let difference = |part: &Value| number(&part["difference_s"]);
    items(&report["parts"]).iter().max_by(|a, b| difference(a).total_cmp(&difference(b))).unwrap()
}

#[test]
fn the_difference_goes_to_its_cause() {
    let sandbox = predicted();
    let (text, report) = compared(&sandbox, "waits", "none");
    assert_eq!(report["threads"], 4, "{text}");
    assert!(number(&report["predicted_speedup"]) > 3.0, "{text}");
    assert!(number(&report["achieved_speedup"]) > 2.0, "{text}");

    let (text, report) = compared(&sandbox, "waits", "lock");
    let part = greatest_part(&report);
    assert_eq!((&part["cause"], &part["object"]), (&"locks".into(), &"table".into()), "{text}");
    assert!(number(&report["achieved_speedup"]) < 1.5 && text.contains("for table"), "{text}");
    for column in ["predicted_s", "achieved_s"] {
        let sum: f64 = items(&report["parts"]).iter().map(|part| number(&part[column])).sum();
        assert!((sum - number(&report[column])).abs() < 1e-9);
    }

    for verb in ["waits", "survey"] {
        let (text, report) = compared(&sandbox, verb, "imbalance");
        assert_eq!(greatest_part(&report)["cause"], "idle", "{text}");
    }
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_next_step() {
    let sandbox = predicted();
    sandbox.sh("$ADVISOR waits -r run -- ./serial none");
    let compare = |arguments: &[&str]| sandbox.advisor(&[&["compare"], arguments].concat());
    compare(&["run", "run"]).failed_with(2, "name two surveys");
    compare(&["prediction", "run", "--threads", "2,4"]).failed_with(2, "the one number");
    assert!(compare(&["run", "prediction"]).succeeded().stdout.contains("only one thread"));
}
