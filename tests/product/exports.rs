//! Other tools' formats.

use serde_json::Value;

use crate::{advisor, collected, printed};

#[test]
fn pprof_reads_the_same_times_as_the_json_has() {
    let sandbox = collected();
    printed(&sandbox, "report r000 --format pprof -o cpu.pb.gz");
    let top = sandbox.sh("go tool pprof -top -unit=us cpu.pb.gz").stdout;
    let report = sandbox.report(&["r000"]);
    for found in report["loops"].as_array().unwrap().iter().filter(|found| found["hot"] == true) {
        let name = format!("{} at shop.c:{}", found["name"].as_str().unwrap(), found["line"]);
        let row = top.lines().find(|row| row.ends_with(&name)).unwrap_or_else(|| panic!("{top}"));
        let total_us: f64 =
            row.split_whitespace().nth(3).unwrap().trim_end_matches("us").parse().unwrap();
        assert!((total_us - 1e6 * found["total_s"].as_f64().unwrap()).abs() < 1.0, "{row}");
    }
    let lines = sandbox.sh("go tool pprof -top -lines cpu.pb.gz").stdout;
    assert!(
        lines.contains(&format!("shop.c:{}", sandbox.line_of("shop.c", "= price("))),
        "{lines}"
    );
}

#[test]
fn warnings_point_at_the_variable_as_a_compiler_would() {
    let sandbox = collected();
    let lines = printed(&sandbox, "report r002 --format warnings --accept takings");
    let at = |text, column| format!("shop.c:{}:{column}: ", sandbox.line_of("shop.c", text));
    for start in [
        at("/* reads */", 24) + "warning: `previous`",
        at("/* writes */", 9) + "note: one task writes",
        at("takings +=", 9) + "note: `takings`, accepted",
    ] {
        assert!(lines.lines().any(|line| line.starts_with(&start)), "no {start} in\n{lines}");
    }
}

#[test]
fn sarif_has_both_ends_of_a_dependence() {
    let sandbox = collected();
    let log: Value =
        serde_json::from_str(&printed(&sandbox, "report r002 --format sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let is_recurrence =
        |result: &&Value| result["message"]["text"].as_str().unwrap().starts_with("`previous`");
    let result = results.iter().find(is_recurrence).unwrap();
    assert_eq!((&result["ruleId"], &result["level"]), (&"raw".into(), &"warning".into()));
    for (end, text) in [("locations", "/* reads */"), ("relatedLocations", "/* writes */")] {
        let place = &result[end][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], "shop.c");
        assert_eq!(place["region"]["startLine"], sandbox.line_of("shop.c", text));
    }
}

#[test]
fn no_cell_of_a_table_is_a_formula() {
    let sandbox = collected();
    for arguments in ["r001", "r002", "--annotations"] {
        let table = printed(&sandbox, &format!("report {arguments} --format csv"));
        let rows: Vec<_> =
            csv::Reader::from_reader(table.as_bytes()).records().map(Result::unwrap).collect();
        assert!(rows.iter().flatten().any(|cell| cell.starts_with("'=cmd")), "{table}");
        assert!(!rows.iter().flatten().any(|cell| cell.starts_with('=')), "{table}");
    }
}

#[test]
fn a_format_of_another_verb_is_refused_before_the_run() {
    let sandbox = collected();
    advisor(&sandbox, "survey --format sarif -o out -- touch ran")
        .failed_with(2, "no sarif format");
    assert!(!sandbox.dir.join("ran").exists());
    advisor(&sandbox, "report r002 --format pprof").failed_with(2, "no pprof format");
}
