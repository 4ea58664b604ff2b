//! Long runs are traced in windows. Each program does far more than a trace would have time for.

use std::process::Stdio;
use std::time::Duration;

use advisor_dependencies::{Sampling, SiteSize, Traced};
use advisor_program::{LoopChoice, Program};
use advisor_results::dependencies::{Site, Verdict};
use serde_json::Value;

use crate::support::Sandbox;

/// The stored loop that starts on the line with `text`, and how many traces were made.
fn advise(source: &str, text: &str) -> (Value, usize) {
    let sandbox = Sandbox::new();
    // The parallel build ends at once with another status, so that no time goes to a race.
    let head = "#include <stdio.h>\n#include <stdlib.h>\n#ifdef _OPENMP\n\
        __attribute__((constructor)) static void leave(void) { exit(3); }\n#endif\n";
    sandbox.write("prog.c", format!("{head}{source}"));
    let build = "gcc -O2 prog.c -o prog";
    let ran = sandbox.advisor(&["advise", "--build", build, "--", "./prog"]).succeeded();
    let stored: Value =
        serde_json::from_str(&sandbox.read(".advisor/r000-advise/result.json")).unwrap();
    let loops = stored["record"]["findings"]["advise"]["loops"]
        .as_array()
        .unwrap_or_else(|| panic!("{stored:#}"));
    let found = loops.iter().find(|found| found["line"] == sandbox.line_of("prog.c", text));
    (found.unwrap().clone(), ran.stderr.matches("\nTracing ").count())
}

#[test]
fn time_steps_leave_the_budget_to_the_loop_inside() {
    let source = r#"static double a[400][2000], b[400][2000];
int main(void) {
    a[1][1] = 1;
    for (int step = 0; step < 400; step++) {
        for (int y = 1; y < 399; y++)
            for (int x = 1; x < 1999; x++)
                b[y][x] = (a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]) / 4.1 + 1;
        for (int row = 0; row < 400; row++)
            for (int x = 0; x < 2000; x++) a[row][x] = b[row][x];
    }
    printf("%f\n", a[9][9]);
}"#;
    let (found, traces) = advise(source, "int y = 1");
    let trace = &found["trace"];
    assert_eq!(
        (&trace["verdict"], &trace["truncated"], traces),
        (&"independent".into(), &true.into(), 1)
    );
    assert!(trace["tasks"].as_u64().unwrap() < 400 * 398 / 10, "{trace:#}");
}

#[test]
fn the_ends_of_a_few_long_tasks_are_seen() {
    let source = r#"int main(void) {
    unsigned total = 0;
    for (int job = 0; job < 4; job++) {
        unsigned *table = calloc(4096, sizeof *table);
        for (unsigned r = 0; r < 40000000; r++)
            table[r % 4096] = table[(r * 7 + 1) % 4096] * 31 + r + job;
        total += table[5];
        free(table);
    }
    printf("%u\n", total);
}"#;
    let trace = &advise(source, "int job").0["trace"];
    assert_eq!((&trace["verdict"], &trace["truncated"]), (&"fixable".into(), &true.into()));
    assert_eq!(trace["problems"][0]["variable"], "total");
}

#[test]
fn a_dependence_among_the_last_tasks_is_found() {
    let source = r#"static double out[4000], in[20000];
int main(void) {
    for (int k = 0; k < 20000; k++) in[k] = k;
    for (int i = 0; i < 4000; i++) {
        double sum = i > 3900 ? out[i - 1] : 0;
        for (int k = 0; k < 20000; k++) sum = sum * 0.5 + in[k] * i;
        out[i] = sum;
    }
    printf("%f\n", out[3999]);
}"#;
    let trace = &advise(source, "int i = 0").0["trace"];
    assert_eq!(trace["verdict"], "serial", "{trace:#}");
}

#[test]
fn a_write_that_was_skipped_does_not_make_a_loop_serial() {
    let source = r#"static unsigned scratch[3000000];
int main(void) {
    unsigned results[12];
    for (int job = 0; job < 12; job++) {
        unsigned state = job;
        for (int k = 0; k < 3000000; k++) {
            int at = job % 2 ? 2999999 - k : k;
            scratch[at] = state = state * 31 + k / (job + 1);
        }
        unsigned sum = 0;
        for (int k = 0; k < 3000000; k += 1000) sum += scratch[k];
        results[job] = sum;
    }
    printf("%u\n", results[3] + results[10]);
}"#;
    let trace = &advise(source, "int job").0["trace"];
    assert_ne!(trace["verdict"], "serial", "{trace:#}");
}

/// Samples `calls` runs of a loop of `tasks` tasks, with no limit on the time. Where `condition`
/// holds, a task reads what the one before it wrote.
fn sample(calls: u64, tasks: u64, condition: &str) -> Site {
    let sandbox = Sandbox::new();
    let source = format!(
        "static double out[{tasks}], in[4000];
        __attribute__((noinline)) void fill(int call) {{
            for (int i = 1; i <= {tasks}; i++) {{
                double sum = i > 1 && ({condition}) ? out[i - 2] : 0;
                for (int k = 0; k < 4000; k++) sum = sum * 0.5 + in[k];
                out[i - 1] = sum;
            }}
        }}
        int main(int count, char **words) {{
            in[count] = 1;
            for (int call = 0; call < {calls}; call++) fill(call);
            return out[count] > 9;
        }}"
    );
    sandbox.write("prog.c", source);
    let dir = sandbox.dir.canonicalize().unwrap();
    let build = format!("cd '{}' && gcc -O2 prog.c -o prog", dir.display());
    let program = Program::new(vec![dir.join("prog").into()], Some(build), dir.join(".advisor"));
    let choice = LoopChoice { file: dir.join("prog.c"), line: 3, column: None };
    let place = (choice.file.display().to_string(), choice.line);
    let mut traced = Traced::build(&program, &program.find_sites(&[choice]).unwrap()).unwrap();
    traced.sampling = Some(Sampling {
        window: 1 << 20,
        enough: Duration::MAX,
        awaited: Vec::new(),
        sizes: [(place, SiteSize { instances: calls, tasks: calls * tasks })].into(),
    });
    let mut checked = traced
        .check(None, &mut |command| {
            command.stdin(Stdio::null());
            Ok(())
        })
        .unwrap();
    assert!(checked.is_partial && checked.exit_code == 0);
    let site = checked.dependencies.sites.remove(0);
    assert!(site.truncated && site.tasks < calls * tasks / 5, "{site:#?}");
    site
}

#[test]
fn windows_fall_on_the_middle_and_the_last_tasks_and_instances() {
    for (calls, tasks, condition) in [
        (1, 30_000, "i > 15000 && i < 15020"),
        (1, 30_000, "i == 30000"),
        (1000, 30, "call == 501"),
        (1000, 30, "call == 999"),
    ] {
        assert_eq!(sample(calls, tasks, condition).verdict, Verdict::Serial, "{condition}");
    }
}

#[test]
fn a_gap_is_neither_a_conflict_nor_an_early_exit() {
    for (calls, tasks) in [(1, 30_000), (10, 3000), (1000, 30)] {
        let site = sample(calls, tasks, "call < 0");
        assert!(site.problems.is_empty() && site.verdict == Verdict::Unknown, "{site:#?}");
        assert!(site.unobserved.iter().all(|gap| gap.code == "limit"), "{site:#?}");
    }
}
