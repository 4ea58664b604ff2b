//! Two surveys side by side.

use crate::*;

#[test]
fn loops_are_matched_after_lines_have_moved() {
    let sandbox = built("gcc -O2 -g two_loops.c");
    survey(&sandbox, "-- ./a.out");
    let line = sandbox.line_of("two_loops.c", "expect 25");
    let edited = sandbox.read("two_loops.c").replace("0.025", "0.15");
    sandbox.write(
        "two_loops.c",
        edited.replace(
            "    int rounds",
            "    for (int i = 0; i < 2; i++) burn(0.05);\n\n    int rounds",
        ),
    );
    sandbox.sh("gcc -O2 -g two_loops.c");
    survey(&sandbox, "-- ./a.out");

    let json = sandbox.advisor(&["compare", "r000", "r001", "--format", "json"]).succeeded().stdout;
    let report: Value = serde_json::from_str(&json).unwrap();
    let in_main: Vec<_> = items(&report["changes"])
        .iter()
        .filter(|change| change["name"] == "loop in main")
        .collect();
    let [slower, new] = in_main[..] else { panic!("{in_main:#?}") };
    assert_eq!((&slower["line_before"], &slower["line_after"]), (&line.into(), &(line + 2).into()));
    assert_eq!(slower["within_noise"], false);
    assert!(new["line_before"].is_null());
}

#[test]
fn a_difference_that_sampling_explains_is_marked_as_noise() {
    let sandbox = built("cp -r format-1 again");
    let mut stored: Value = serde_json::from_str(&sandbox.read("again/result.json")).unwrap();
    for tally in stored["record"]["findings"]["survey"]["tallies"].as_array_mut().unwrap() {
        tally["cost"]["cpu_s"] = (tally["cost"]["cpu_s"].as_f64().unwrap() * 1.02).into();
    }
    sandbox.write("again/result.json", stored.to_string());
    let text = sandbox.advisor(&["compare", "format-1", "again"]).succeeded().stdout;
    assert!(
        text.contains("(+2.0%)") && text.contains("noise   loop in") && !text.contains("slower"),
        "{text}"
    );
}
