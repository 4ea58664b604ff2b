//! The samplers, and what they follow.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::warning_codes;
use crate::*;

#[test]
fn kernel_time_goes_to_its_loop_with_any_permissions() {
    let sandbox = built("gcc -O2 -g kernel.c; gcc restrict.c -o restrict");
    for wrapper in ["", "./restrict no-privilege", "./restrict no-perf"] {
        sandbox.sh(&format!("{wrapper} $ADVISOR survey --interval 0.5 -- ./a.out"));
        let report = sandbox.report(&["--view", "summary"]);
        assert_expected_loops(&sandbox, &report, "kernel.c");
        assert!(!wrapper.ends_with("no-perf") || report["view"]["sampler"] == "ptrace");
    }
    let refused =
        sandbox.sh("./restrict no-perf $ADVISOR survey --sampler perf -- true || echo $?");
    assert!(refused.stdout == "125\n" && refused.stderr.contains("use --sampler ptrace"));
}

#[test]
fn stops_cut_no_call_short_and_lose_no_signal() {
    let report = survey(&built("gcc -O2 -g undisturbed.c"), "--sampler ptrace -- ./a.out");
    assert!(report["samples"].as_u64().unwrap() > 20);
}

#[test]
fn threads_and_children_are_followed_and_shown_by_process() {
    let sandbox =
        built("gcc -O2 -g -pthread family.c -o family; gcc -O2 -g two_loops.c -o two_loops");
    for sampler in SAMPLERS {
        let report = survey(&sandbox, &format!("--sampler {sampler} -- sh -c './family; true'"));
        assert_expected_loops(&sandbox, &report, "family.c");
        let is_process = |node: &&Value| node["kind"] == "root" && percent(node) > MARGIN;
        assert_eq!(items(&report["tree"]["children"]).iter().filter(is_process).count(), 3);
        assert!(report["blocked_s"].as_f64().unwrap() > 0.3);
        let worker = sandbox.report(&["--view", "threads", "--thread", "worker"]);
        assert_eq!(items(&worker["view"]).len(), 1);
        assert!((percent(&worker["tree"]) - 40.0).abs() < MARGIN);
    }
}

#[test]
fn nothing_that_advisor_runs_for_itself_is_sampled() {
    let sandbox = built("gcc -O2 -g two_loops.c");
    survey(&sandbox, "-- ./a.out");
    assert_eq!(items(&sandbox.report(&["--view", "threads"])["view"]).len(), 1);
}

#[test]
fn the_program_keeps_its_input_output_and_status() {
    let sandbox = built("");
    for sampler in SAMPLERS {
        let script = format!(
            "echo in | $ADVISOR survey --sampler {sampler} -- sh -c 'cat; exit 7' || echo $?"
        );
        assert_eq!(sandbox.sh(&script).stdout, "in\n7\n");
        assert_eq!(sandbox.report(&[])["program_exit"], 7);
    }
}

#[test]
fn a_crash_or_an_interrupt_still_gives_a_report() {
    let sandbox = built("gcc -O2 -g two_loops.c");
    for sampler in SAMPLERS {
        for (ending, status) in [("kill -SEGV $$", 139), ("kill -TERM $PPID; exec sleep 60", 143)] {
            let script = format!("./a.out; {ending}");
            sandbox
                .advisor(&["survey", "--sampler", sampler, "--", "sh", "-c", &script])
                .failed_with(status, "loop in slow");
        }
    }
}

#[test]
fn attaching_leaves_the_process_running() {
    let sandbox = built("gcc -O2 -g fibonacci.c");
    let mut program = sandbox
        .command("sh")
        .args(["-c", "echo; exec ./a.out 70"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(program.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let pid = program.id().to_string();
    let attach = |sampler| {
        sandbox.advisor(&["survey", "--sampler", sampler, "--pid", &pid, "--duration", "400ms"]);
        sandbox.advisor(&["report", "--format", "json"]).stdout
    };
    let reports = SAMPLERS.map(attach);
    let is_running = program.try_wait().unwrap().is_none();
    program.kill().unwrap();
    program.wait().unwrap();
    assert!(is_running && reports[0] != reports[1]);
    for report in reports {
        let report: Value = serde_json::from_str(&report).unwrap();
        assert!(share_of(&report, "main") > 80.0 && report["program_exit"].is_null());
    }
}

#[test]
fn only_the_chosen_part_of_a_run_is_collected() {
    let sandbox = built("gcc -O2 -g two_loops.c -o first; gcc -O2 -g fibonacci.c -o second");
    for sampler in SAMPLERS {
        let script = "'./first; kill -USR1 $PPID; ./second 38'";
        let resumed =
            survey(&sandbox, &format!("--sampler {sampler} --start-paused -- sh -c {script}"));
        assert!(share_of(&resumed, "fibonacci") > 50.0 && share_of(&resumed, "burn") == 0.0);

        let never = survey(&sandbox, &format!("--sampler {sampler} --resume-after 1h -- ./first"));
        assert!(never["samples"] == 0 && warning_codes(&never).contains(&"few-samples"));

        let ran =
            sandbox.sh(&format!("$ADVISOR survey --sampler {sampler} --duration 0.02 -- ./first"));
        assert_eq!(ran.stdout, "done\n");
        assert!(sandbox.report(&[])["cpu_s"].as_f64().unwrap() < 0.15);
    }
}

#[test]
fn without_stacks_the_running_loops_are_still_found() {
    let sandbox = built("gcc -O2 -g two_loops.c");
    let report = survey(&sandbox, "--no-stacks -- ./a.out");
    assert!(percent(loop_at(&report, "work.h", sandbox.line_of("work.h", "// burn"))) > 80.0);
    assert!(share_of(&report, "main") < MARGIN);
}

#[test]
fn time_in_processes_too_short_to_sample_is_accounted_for() {
    let sandbox = built("");
    sandbox.sh("$ADVISOR survey --interval 5 -- sh -c 'for i in $(seq 1000); do /bin/true; done'");
    assert!(warning_codes(&sandbox.report(&[])).contains(&"not-sampled"));
}

#[test]
fn recursion_is_folded_and_suggests_tasks() {
    let sandbox = built("gcc -O2 -g fibonacci.c");
    let report = survey(&sandbox, "-- ./a.out 39");
    assert!(nodes(&report["tree"]).iter().filter(|node| node["name"] == "fibonacci").count() == 1);
    assert!(
        sandbox.advisor(&["report"]).stdout.contains("recursion in fibonacci at fibonacci.c:3")
    );
    let callers = sandbox.report(&["--view", "bottom-up"]);
    let lines: Vec<_> = items(&callers["view"]["children"][0]["children"])
        .iter()
        .map(|node| node["line"].clone())
        .collect();
    assert!(lines.contains(&5.into()) && lines.contains(&6.into()), "{lines:?}");
}
