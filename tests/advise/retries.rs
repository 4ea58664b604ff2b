//! A retry uses the earlier runs, unless anything that they depended on has changed.

use crate::checks::{BUILD, program};
use crate::support::Sandbox;

/// Each run notes its kind where all may write, and reads a number from a file and one from its input.
const AFTER: &str = r#"
    FILE *log = fopen(".advisor/builds/log", "a"), *data = fopen("data", "r");
    fputs(getenv("ADVISOR_TRACE_SOCKET") ? "t" : getenv("ADVISOR_TIMING_DIR") ? "m" : "p", log);
    int first = 0, second = 0;
    if (fscanf(data, "%d", &first) + scanf("%d", &second) == 2 && access("flag", F_OK))
        printf("%d\n", sum + first + second + OFFSET);"#;

struct Project {
    sandbox: Sandbox,
    input: &'static str,
    variable: &'static str,
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let source = program("", AFTER).replace("<time.h>", "\"offset.h\"");
        sandbox.write("prog.c", source);
        sandbox.sh("echo '#define OFFSET 1' >offset.h; echo 1 >one; echo 2 >two; ln -s one data");
        Self { sandbox, input: "1", variable: "a" }
    }

    /// A letter for each run that it made.
    fn advise(&self, options: &str) -> String {
        let Self { sandbox, input, variable } = self;
        let script = format!(
            "rm -f .advisor/builds/log; echo {input} | SETTING={variable} OMP_WAIT_POLICY=passive \
             $ADVISOR advise --loop=prog.c:8 --build '{BUILD}' {options} -- ./prog"
        );
        sandbox.sh(&script).succeeded();
        sandbox.read(".advisor/builds/log")
    }
}

#[test]
fn another_option_repeats_only_what_it_adds() {
    let project = Project::new();
    let first = project.advise("");
    assert!(first.contains('m') && first.contains('t') && first.len() >= 9, "{first}");
    let patch = project.sandbox.report(&[]);
    let retry = project.advise("--tolerance 1e-6 --ignore-lines ^never");
    // A race that other programs disturbed is run again once they are gone.
    let was_crowded = crate::support::warning_codes(&patch).contains(&"busy-machine");
    assert!(retry == "p" || was_crowded && !retry.contains(['m', 't']), "{retry}");
    assert!(patch["patch"].is_string() && project.sandbox.report(&[])["patch"] == patch["patch"]);

    let also = project.advise("--also 7");
    assert!(also.len() >= 4 && !also.contains(['m', 't']), "{also}");
    assert!(project.advise("--fresh").contains('t'));
}

#[test]
fn any_change_to_the_program_or_its_input_repeats_all() {
    let mut project = Project::new();
    project.advise("");
    let edits = [
        "echo '// more' >>prog.c",
        "echo '#define OFFSET 2' >offset.h",
        "cp -p one old; echo 3 >one; touch -r old one",
        "ln -sf two data",
        "touch flag",
    ];
    for edit in edits {
        project.sandbox.sh(edit);
        assert!(project.advise("").contains('t'), "{edit}");
    }
    project.input = "2";
    assert!(project.advise("").contains('t'));
    project.variable = "b";
    assert!(project.advise("").contains('t'));
    assert!(!project.advise("").contains('t'));
}

#[test]
fn a_program_that_changes_its_own_input_is_always_run_anew() {
    let project = Project::new();
    let source = project.sandbox.read("prog.c");
    let append = r#"fputs(" ", fopen("data", "a")); int first"#;
    project.sandbox.write("prog.c", source.replace("int first", append));
    project.advise("");
    assert!(project.advise("").contains('t'));
}
