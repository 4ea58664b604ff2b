//! Bad input gets a message that says what to do.

use crate::*;

#[test]
fn a_program_that_cannot_be_run() {
    let sandbox = built("");
    sandbox.advisor(&["survey", "--", "./missing"]).failed_with(127, "missing");
    sandbox.advisor(&["survey", "--", "./work.h"]).failed_with(126, "work.h");
    sandbox.advisor(&["survey", "--build", "false", "--", "true"]).failed_with(125, "failed");
    sandbox.advisor(&["survey", "--pid", "2147483647"]).failed_with(125, "there is no process");
}

#[test]
fn options_that_make_no_sense() {
    let sandbox = built("");
    for (option, value, advice) in [
        ("--interval", "0", "from 0.05"),
        ("--interval", "nan", "from 0.05"),
        ("--duration", "soon", "such as 500ms"),
        ("--resume-after", "1e99", "such as 500ms"),
        ("--threshold", "101", "from 0 to 100"),
        ("--format", "json", "-o FILE"),
        ("--pid", "1", "cannot be used with"),
    ] {
        sandbox.advisor(&["survey", option, value, "--", "true"]).failed_with(2, advice);
    }
}

#[test]
fn a_result_whose_indices_point_nowhere() {
    let sandbox = built("sed -i 's/\"parent\": *null/\"parent\":0/' format-1/result.json");
    sandbox.advisor(&["report", "format-1"]).failed_with(125, "damaged");
    sandbox.advisor(&["compare", "format-1", "format-1"]).failed_with(125, "damaged");
}
