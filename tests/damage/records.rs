//! What the runtimes write: the log of a build, and the buffers that a program can overwrite.

use advisor_runtime::build::log::Invocation;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Ran, Sandbox};
use crate::{for_cases, scribble, scribbles};

const BUILD: &str = "gcc -O1 -g vandal.c -o vandal";

#[test]
fn a_damaged_build_log_keeps_the_commands_before_the_damage() {
    let command = Invocation {
        dir: "/project".into(),
        words: ["cc", "@flags", "a.c"].map(Into::into).into(),
        env: vec!["LANG=C".into()],
        response_files: ["@flags", "-O2"].map(Into::into).into(),
    };
    for_cases(2000, (scribbles(), any::<Index>()), |(scribbles, cut)| {
        let mut rest = command.encode().repeat(3);
        scribble(&mut rest, &scribbles);
        rest.truncate(cut.index(rest.len()));
        assert_eq!(Invocation::decode_all(&[command.encode(), rest].concat())[0], command);
    });
}

fn survives_scribbling(verb: &[&str]) {
    let sandbox = Sandbox::with("tests/product/fixtures");
    sandbox.sh(BUILD);
    for_cases(8, any::<u16>().no_shrink(), |seed| {
        // The time limit only turns a hang into a failure.
        let mut command = sandbox.command("timeout");
        command.args(["--signal=KILL", "30", env!("CARGO_BIN_EXE_advisor")]).args(verb);
        let ran = Ran::from(
            command.args(["--", "./vandal", "scribble", &seed.to_string()]).output().unwrap(),
        );
        assert!(ran.stderr.contains("Result stored"), "{ran:?}");
        assert_eq!(sandbox.report(&[])["kind"], verb[0]);
    });
}

#[test]
fn timings_survive_scribbling() {
    survives_scribbling(&["suitability"]);
}

#[test]
fn a_trace_survives_scribbling() {
    survives_scribbling(&["dependencies", "--build", BUILD]);
}
