//! Programs that a wait profiler must survive or see through.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use crate::support::warning_codes;
use crate::*;

const BUILD: &str = "gcc -O2 -g shapes.c -pthread";

/// Presses Ctrl-C once the program has said that it is stuck.
fn interrupted(sandbox: &Sandbox, program: &[&str]) -> (Ran, Value) {
    let mut command = sandbox.advisor_command(&[&["waits", "--"], program].concat());
    command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A shell's background job ignores Ctrl-C, and so would the program.
    let heed = || {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: `signal` may be called between `fork` and `exec`.
    let mut advisor = unsafe { command.pre_exec(heed) }.spawn().unwrap();
    let mut line = String::new();
    BufReader::new(advisor.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "stuck\n");
    // Nothing shows from outside that Advisor has looked at the threads.
    std::thread::sleep(Duration::from_millis(500));
    // SAFETY: it takes no pointer, and the group is the one made above.
    unsafe { libc::killpg(advisor.id().cast_signed(), libc::SIGINT) };
    let ran = Ran::from(advisor.wait_with_output().unwrap()).failed_with(130, "Still waiting");
    (ran, sandbox.report(&[]))
}

#[test]
fn an_interrupted_deadlock_shows_who_waits_for_whom() {
    let (ran, report) = interrupted(&built(BUILD), &["./a.out", "deadlock"]);
    let [one, other, join] = items(&report["unfinished"]) else { panic!("{}", ran.stderr) };
    let mut objects = [one, other].map(|wait| wait["object"].as_str().unwrap());
    objects.sort_unstable();
    assert_eq!((objects, &join["kind"]), (["left", "right"], &"join".into()));
    assert_eq!((&one["holder"], &other["holder"]), (&other["tid"], &one["tid"]));
    assert!(ran.stderr.contains("deadlock: thread"), "{}", ran.stderr);
}

#[test]
fn an_interrupted_deadlock_in_rust_names_both_locks() {
    let (ran, report) = interrupted(&Sandbox::new(), &[&rust_fixture("deadlock")]);
    let [one, other, ..] = items(&report["unfinished"]) else { panic!("{}", ran.stderr) };
    let mut waits = [one, other].map(|wait| {
        (wait["thread"].as_str().unwrap(), wait["object"].as_str().unwrap().split(' ').next())
    });
    waits.sort_unstable();
    assert_eq!(waits, [("deadlock", Some("savings")), ("payer", Some("checking"))]);
}

#[test]
fn a_contended_lock_comes_before_an_idle_pool() {
    let (ran, report) = collect(&built(BUILD), "waits -- ./a.out pool");
    assert_eq!(report["objects"][0]["name"], "left", "{}", ran.stderr);
    assert_eq!(named(&report["harmless"], "has_job")["harmless"], "idle-pool");
    assert!(number(&report["average_running"]) < 3.0, "{}", ran.stderr);
    assert!(number(&report["overhead_s"]) > 0.0);
}

#[test]
fn five_hundred_threads() {
    let (_, report) = collect(&built(BUILD), "waits -- ./a.out threads 500");
    assert_eq!(named(&report["objects"], "met")["waits"], 500);
}

#[test]
fn a_million_locks_become_one_row() {
    let (_, report) = collect(&built(BUILD), "waits -- ./a.out locks 1000000");
    let locks: Vec<_> =
        items(&report["objects"]).iter().filter(|it| it["kind"] == "mutex").collect();
    assert!(locks.len() <= 5 && locks.iter().any(|lock| lock["group"] == true), "{locks:#?}");
    assert_eq!(locks.iter().map(|lock| number(&lock["waits"])).sum::<f64>(), 1e6);
}

#[test]
fn cancellation_errno_forks_and_the_exit_status_are_kept() {
    let sandbox = built(BUILD);
    let ran = sandbox.advisor(&["waits", "--", "./a.out", "odd"]).failed_with(7, "left");
    assert_eq!(ran.stdout, "cleaned up\n");
    assert_eq!(sandbox.report(&[])["program_exit"], 7);
}

#[test]
fn a_static_program_is_sampled_and_says_so() {
    let (ran, report) = collect(&built(&format!("{BUILD} -static")), "waits -- ./a.out contend 8");
    assert!(warning_codes(&report).contains(&"not-preloaded"), "{}", ran.stderr);
    assert_eq!(named(&report["objects"], "left")["sampled"], true);
}
