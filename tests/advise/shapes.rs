//! Loops that a trace alone would rule out, and the options by which the user overrules `advise`.

use std::path::Path;

use serde_json::Value;

use crate::support::{REPOSITORY, Sandbox};

struct Program {
    sandbox: Sandbox,
    file: &'static str,
    command: &'static [&'static str],
}

impl Program {
    fn new(sandbox: Sandbox, file: &'static str, command: &'static [&'static str]) -> Self {
        sandbox.write(
            "numbers.txt",
            (0..4000).map(|number| format!("{number}\n")).collect::<String>(),
        );
        Self { sandbox, file, command }
    }

    fn in_c() -> Self {
        let command = &["--build", "gcc -O2 -Wall -Werror shapes.c -o shapes", "--", "./shapes"];
        Self::new(Sandbox::with("tests/advise/cases/shapes.c"), "shapes.c", command)
    }

    fn line(&self, name: &str) -> usize {
        let mark = format!("/* {name} */");
        self.sandbox.read(self.file).lines().position(|line| line.contains(&mark)).unwrap() + 1
    }

    fn advise(&self, options: &[&str], case: &str) -> Value {
        let mut advise = self.sandbox.advisor_command(&["advise"]);
        advise.args(options).args(self.command).arg(case).env("OMP_WAIT_POLICY", "passive");
        crate::support::Ran::from(advise.output().unwrap()).succeeded();
        self.sandbox.report(&[])
    }

    /// A busy machine may hide the gain, and that alone is no fault. Gives the diff.
    fn rewrites(&self, name: &str, report: &Value) -> String {
        let loops = report["loops"].as_array().unwrap();
        let found = loops.iter().find(|found| found["line"] == self.line(name));
        let found = found.unwrap_or_else(|| panic!("no {name} in {report:#}"));
        let diff = match found["outcome"].as_str() {
            Some("patched") => &report["patch"],
            _ if found["reason"].as_str().unwrap().contains("not faster") => &found["candidate"],
            _ => panic!("{name}: {report:#}"),
        };
        self.sandbox.read(diff.as_str().unwrap())
    }

    /// The options that the report's next step adds.
    fn next_options(&self, case: &str) -> Vec<String> {
        let report = self.advise(&[], case);
        assert!(report["patch"].is_null(), "{report:#}");
        let command = shlex::split(report["next_step"]["command"].as_str().unwrap()).unwrap();
        command.into_iter().skip(2).take_while(|word| word != self.command[0]).collect()
    }
}

#[test]
fn a_search_a_pipeline_and_a_recursion_are_rewritten_in_c() {
    let program = Program::in_c();
    for (case, name, sign) in [
        ("0", "search", "left_at"),
        ("1", "pipeline", "depend(inout"),
        ("5", "recursion", "taskwait"),
        ("6", "lines", "line = NULL;"),
    ] {
        assert!(program.rewrites(name, &program.advise(&[], case)).contains(sign), "{name}");
    }
}

#[test]
fn the_next_step_gets_further_when_it_is_followed() {
    let program = Program::in_c();
    let trusted = format!("shapes.c:{}", program.line("assembly"));
    let steps: [(_, _, &[&str]); 3] = [
        ("2", "walks", &["--split-generator"]),
        ("3", "statistics", &["--accept", "last_seen"]),
        ("4", "assembly", &["--trust", &trusted]),
    ];
    for (case, name, options) in steps {
        assert_eq!(program.next_options(case), options);
        assert!(
            program.rewrites(name, &program.advise(options, case)).contains("omp parallel for")
        );
    }
}

#[test]
fn rust_gets_its_bounds_batches_streams_and_joins() {
    let sandbox = Sandbox::new();
    let source = std::fs::read(Path::new(REPOSITORY).join("tests/advise/cases/shapes.rs")).unwrap();
    sandbox.write("src/main.rs", source);
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"shapes\"\nedition = \"2024\"\n[profile.dev]\nopt-level = 1\n",
    );
    let program = Program::new(sandbox, "src/main.rs", &["--", "cargo", "run", "--quiet", "--"]);
    let cases: [(_, _, &[&str]); 4] = [
        ("0", "bounds", &["trait Shape: Send + Sync", "-> u64 + Sync>", "Square(Arc<u64>)"]),
        ("1", "pipeline", &["by_ref()"]),
        ("2", "walks", &["seed_for("]),
        ("3", "recursion", &["split_at_mut(half)", "rayon::join"]),
    ];
    for (case, name, signs) in cases {
        let diff = program.rewrites(name, &program.advise(&["--split-generator"], case));
        assert!(signs.iter().all(|sign| diff.contains(sign)), "{diff}");
    }
}

#[test]
fn many_small_loops_are_tried_together_and_the_makefile_follows() {
    let sandbox = Sandbox::new();
    let each =
        |factor| format!("for (int i = 0; i < 20000; i++) a[i] = sin(a[i] + i * {factor});\n");
    let loops: String = (1..=40).map(each).collect();
    let head = "#include <math.h>\n#include <stdio.h>\nstatic double a[20000];\nint main(void) {\n";
    sandbox.write(
        "small.c",
        format!(
            "{head}for (int t = 0; t < 40; t++) {{\n{loops}}}\nprintf(\"%f\\n\", a[17]);\n}}\n"
        ),
    );
    sandbox.write(
        "Makefile",
        "CFLAGS = -O2\nsmall: small.c\n\t$(CC) $(CFLAGS) small.c -o small -lm\n",
    );
    sandbox.advisor(&["advise", "--build", "make -B", "--", "./small"]).succeeded();
    let report = sandbox.report(&[]);
    let is_tried =
        |found: &&Value| ["patched", "dropped"].contains(&found["outcome"].as_str().unwrap());
    assert!(
        report["loops"].as_array().unwrap().iter().filter(is_tried).count() >= 30,
        "{report:#}"
    );
    let diffs = report["patch"].as_str().map(|path| sandbox.read(path));
    assert!(diffs.is_none_or(|diff| diff.contains("+CFLAGS += -fopenmp")));
}
