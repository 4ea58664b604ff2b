//! Reports and what-ifs, from a result in format 1.

use crate::speedups;
use crate::support::{Sandbox, site};

fn stored() -> Sandbox {
    Sandbox::with("tests/suitability/fixtures")
}

#[test]
fn the_text_gives_the_answer_first() {
    let text = stored().advisor(&["report", "format-1"]).succeeded().stdout;
    assert!(text.starts_with("worth it: threading `rows`"), "{text}");
    for expected in [
        "--> render.c:10",
        "█",
        "Lost from the ideal",
        "lock at render.c:14",
        "default figures",
        "--loop render.c:10",
    ] {
        assert!(text.contains(expected), "no {expected} in\n{text}");
    }
    assert!(text.lines().all(|line| line.chars().count() <= 100));
}

#[test]
fn csv_has_a_row_for_each_prediction() {
    let text = stored()
        .advisor(&["report", "format-1", "--format", "csv", "--threads", "3,2"])
        .succeeded()
        .stdout;
    let rows: Vec<_> =
        csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 2 * 2 * 3);
    assert_eq!([&rows[0][0], &rows[0][6], &rows[0][8]], ["rows", "2", "static"]);
}

#[test]
fn what_ifs_need_no_new_run() {
    let sandbox = stored();
    let rows = |options: &[&str]| {
        site(&sandbox.report(&[&["format-1", "--threads", "16"], options].concat()), "rows").clone()
    };
    let chunked = rows(&["--schedule", "dynamic,2"]);
    let prediction = &chunked["predictions"][0];
    assert_eq!([&prediction["schedule"], &prediction["limit"]], ["dynamic", "locks"]);
    assert_eq!(prediction["chunk"], 2);
    assert!((3.5..4.0).contains(&speedups(&chunked)[0]));
    assert!(
        speedups(&rows(&["--model", "tbb", "--without", "lock-contention,overhead"]))[0] > 15.0
    );

    sandbox.write(
        "server.json",
        r#"{"cores": 64, "openmp": {"measured_on_cores": 64, "start_s": 4}}"#,
    );
    let on_server = rows(&["--machine", "server.json"]);
    assert!(speedups(&on_server)[0] < 0.3);
    assert_eq!(on_server["predictions"][0]["basis"], "measured");
    sandbox.write("typo.json", r#"{"core": 64}"#);
    sandbox
        .advisor(&["report", "format-1", "--machine", "typo.json"])
        .failed_with(2, "`core` is none of");
}

#[test]
fn a_calibration_is_used_by_later_runs() {
    let sandbox = crate::shapes();
    let ran = sandbox.sh(r#"export XDG_CACHE_HOME="$PWD/cache"; $ADVISOR calibrate; $ADVISOR suitability -- ./shapes three"#);
    assert_eq!(ran.stdout.matches("  measured").count(), 3, "{}", ran.stdout);
    assert!(ran.stderr.contains("OpenMP were measured"), "{}", ran.stderr);
}
