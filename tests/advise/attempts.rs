//! A change that is not accepted is kept, with the reason.

use serde_json::Value;

use crate::checks::{advice, if_threaded};

/// The only attempt, and the text report on one line. Its diff must apply.
#[track_caller]
fn rejected(after: &str) -> (Value, String) {
    let (sandbox, report) = advice(after, &[]);
    let found = &report["loops"][0];
    assert!(report["patch"].is_null(), "{report:#}");
    assert_eq!(found["candidate"], found["attempts"][0]["path"]);
    sandbox.sh(&format!("patch -p1 < {}; grep 'omp parallel' prog.c", found["candidate"]));
    let text = sandbox.advisor(&["report"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains(" .advisor/patches/rejected/"), "{text}");
    (found["attempts"][0].clone(), text)
}

#[test]
fn it_comes_with_the_compilers_error_the_difference_or_the_times() {
    let (attempt, _) = rejected(&if_threaded("undeclared++;"));
    assert!(attempt["compiler_output"].as_str().unwrap().contains("undeclared++"), "{attempt:#}");

    let (attempt, _) = rejected(&(if_threaded("sum++;") + r#"printf("%d\n", sum);"#));
    assert!(attempt["reason"].as_str().unwrap().contains("`781` in place of `780`"), "{attempt:#}");

    let (attempt, text) = rejected(&if_threaded("usleep(400000);"));
    assert!(attempt["with_s"][0].as_f64().unwrap() >= 0.4 && attempt["without_s"][0].is_f64());
    assert!(text.contains("with it, and"), "{text}");
}

#[test]
fn an_accepted_change_leaves_no_candidate() {
    let (_, report) = advice(r#"printf("%d\n", sum);"#, &[]);
    assert!(report["patch"].is_string(), "{report:#}");
    assert_eq!(report["loops"][0].get("candidate"), Some(&Value::Null));
}
