//! Every view, from a result in stored format 1 whose program and sources are gone.

use crate::*;

const VIEWS: [&str; 8] =
    ["top-down", "bottom-up", "loops", "functions", "modules", "threads", "source", "summary"];

fn report(sandbox: &Sandbox, options: &str) -> String {
    sandbox.sh(&format!("$ADVISOR report format-1 {options}")).stdout
}

fn json(options: &str) -> Value {
    serde_json::from_str(&report(&built(""), &format!("--format json {options}"))).unwrap()
}

fn names(report: &Value) -> Vec<&str> {
    nodes(&report["tree"]).iter().map(|node| node["name"].as_str().unwrap()).collect()
}

#[test]
fn the_tree_adds_up_and_each_loop_is_listed_once() {
    let report = json("");
    let seconds = |node: &Value, field: &str| node[field].as_f64().unwrap();
    assert_eq!(
        (&report["schema"], &report["kind"], &report["samples"]),
        (&1.into(), &"survey".into(), &202.into())
    );
    assert_eq!(percent(&report["tree"]), 100.0);
    for node in nodes(&report["tree"]) {
        let children: f64 =
            items(&node["children"]).iter().map(|child| seconds(child, "total_s")).sum();
        assert!((seconds(node, "self_s") + children - seconds(node, "total_s")).abs() < 1e-9);
    }
    let lines: Vec<_> =
        items(&report["loops"]).iter().map(|found| found["line"].as_u64().unwrap()).collect();
    assert_eq!(lines, [13, 14, 5, 13]);
    let slow = loop_at(&report, "/project/two_loops.c", 5);
    assert_eq!(
        (&slow["name"], &slow["column"], &slow["hot"]),
        (&"loop in slow".into(), &5.into(), &true.into())
    );
}

#[test]
fn every_view_fits_a_terminal_and_is_valid_csv() {
    let sandbox = built("");
    for view in VIEWS {
        let text = report(&sandbox, &format!("--view {view}"));
        assert!(text.starts_with("Survey: 201 ms of CPU time and 0.00 s blocked"), "{text}");
        let is_command = |line: &str| line.trim_start().starts_with("advisor ");
        assert!(text.lines().all(|line| line.chars().count() <= 100 || is_command(line)), "{text}");
        let table = report(&sandbox, &format!("--view {view} --format csv"));
        let rows: Result<Vec<_>, _> =
            csv::Reader::from_reader(table.as_bytes()).records().collect();
        assert!(!rows.unwrap().is_empty(), "{view}");
    }
}

#[test]
fn the_advice_starts_with_the_outer_loop_and_its_command() {
    let text = report(&built(""), "");
    let advice: Vec<_> =
        text.split_once("Worth a look\n").unwrap().1.lines().map(str::trim).collect();
    assert_eq!(advice[0], "75.2%  loop in slow at two_loops.c:5");
    assert_eq!(
        advice[1],
        "advisor suitability --loop two_loops.c:5 --build 'gcc -O2 -g two_loops.c -o two_loops' -- ./two_loops"
    );
}

#[test]
fn the_source_view_has_lines_and_instructions() {
    let text = report(&built(""), "--view source --assembly");
    assert!(text.contains(" 75.2%              6 |         burn(0.05);"), "{text}");
    assert!(text.contains("51.0%      1257  add rdx, rax"), "{text}");
}

#[test]
fn folded_stacks_count_every_sample() {
    let text = report(&built(""), "--format folded");
    assert!(text.contains("main;slow;loop in slow at two_loops.c:5;burn;"));
    let counts = text.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
    assert!(counts.sum::<u64>().abs_diff(202) <= 2);
}

#[test]
fn filters_leave_out_what_they_should() {
    assert_eq!(names(&json("--depth 2")), ["Total", "main", "slow", "loop in main"]);
    assert!(!names(&json("--threshold 30")).contains(&"loop in main"));
    assert_eq!(percent(&json("--name slow")["tree"]).round(), 75.0);
    assert_eq!(percent(&json("--name two_loops.c:13")["tree"]).round(), 25.0);
    assert_eq!(percent(&json("--module libc")["tree"]).round(), 7.0);
    assert_eq!(names(&json("--thread nobody")), ["Total"]);
    let flattened = json("--no-inline");
    assert!(!names(&flattened).contains(&"slow") && names(&flattened).contains(&"loop in slow"));
}

#[test]
fn names_cannot_drive_a_terminal_or_a_spreadsheet() {
    let sandbox =
        built(r#"sed -i 's/"function":"slow"/"function":"=1;\\u0007"/g' format-1/result.json"#);
    for options in
        VIEWS.map(|view| format!("--view {view}")).into_iter().chain(["--format folded".into()])
    {
        assert!(!report(&sandbox, &options).contains('\u{7}'), "{options}");
    }
    assert!(report(&sandbox, "--format csv").contains(",'=1;"));
}
