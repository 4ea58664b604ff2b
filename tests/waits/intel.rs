//! Programs built with Intel's own headers and static library.

use crate::support::{site, warning_codes};
use crate::*;

/// A command that builds `file`.
fn with_itt(file: &str) -> String {
    let itt = ITT.display();
    let flags = format!("-O2 -g -fno-optimize-sibling-calls -pthread -I{itt}/include");
    format!("gcc {flags} {file} {itt}/src/ittnotify/ittnotify_static.c")
}

const LONG_NAME: &str = "работник №1, with a long name";

#[test]
fn waits_has_sync_objects_thread_names_tasks_and_frames_but_not_the_pauses() {
    let (ran, report) = collect(&built(&with_itt("itt.c")), "waits -- ./a.out");
    assert_timed(&ran, &report, &[("=счёт", "user")]);
    let lock = named(&report["objects"], "=счёт");
    assert_eq!((&lock["name"], &lock["waits"]), (&"=счёт 🔒\x1b[2J".into(), &60.into()));
    assert!(!ran.stderr.contains('\x1b') && ran.stderr.contains("=счёт 🔒"), "{}", ran.stderr);
    named(&report["threads"], LONG_NAME);
    let (task, frame) = (named(&report["tasks"], "étape"), named(&report["frames"], "世界"));
    assert_eq!((&task["count"], &frame["count"]), (&60.into(), &3.into()));
    assert!(number(&task["total_s"]) >= 0.24 && number(&frame["total_s"]) >= 0.24);
    let text = report.to_string();
    assert!(text.contains("while_resumed"), "{}", ran.stderr);
    assert!(!text.contains("while_paused") && !text.contains("when_detached"), "{}", ran.stderr);
}

#[test]
fn survey_obeys_pause_resume_and_detach_and_takes_thread_names() {
    let sandbox = built(&with_itt("itt.c"));
    for sampler in ["auto", "ptrace"] {
        let (ran, report) = collect(&sandbox, &format!("survey --sampler {sampler} -- ./a.out"));
        let time_s = |name: &str| -> f64 {
            let nodes = paths(&report["tree"]).into_iter().map(|path| path[path.len() - 1]);
            nodes.filter(|node| node["name"] == name).map(|node| number(&node["total_s"])).sum()
        };
        let unwanted_s = time_s("while_paused") + time_s("when_detached");
        assert!(time_s("while_resumed") > 4.0 * unwanted_s, "{}", ran.stderr);
        assert!(sandbox.report(&["--view", "threads"]).to_string().contains(LONG_NAME));
    }
}

#[test]
fn suitability_times_a_binary_built_with_intels_header() {
    let sandbox = built(&with_itt("intel_header.c"));
    let (_, report) = collect(&sandbox, "suitability -- ./a.out");
    let rows = site(&report, "rows");
    assert_eq!((&rows["instances"], &rows["tasks"]), (&2.into(), &40.into()));
    assert_eq!(rows["file"], sandbox.dir.join("intel_header.c").to_str().unwrap());
    assert_eq!(rows["line"], sandbox.line_of("intel_header.c", "SITE_BEGIN"));

    sandbox.sh("strip a.out");
    assert_eq!(site(&collect(&sandbox, "suitability -- ./a.out").1, "rows")["tasks"], 40);
}

#[test]
fn sources_that_use_intels_header_are_rebuilt_and_traced() {
    let sandbox = Sandbox::with("tests/waits/fixtures");
    let program = format!("--build '{}' -- ./a.out", with_itt("intel_header.c"));
    let (ran, report) = collect(&sandbox, &format!("dependencies {program}"));
    let rows = site(&report, "rows");
    assert_eq!(rows["verdict"], "fixable", "{}", ran.stderr);
    let problem = &rows["problems"][0];
    assert_eq!((&problem["variable"], &problem["remedy"]), (&"total".into(), &"reduction".into()));
    assert_eq!(rows["tasks"], 40, "{}", ran.stderr);
    assert_eq!(site(&collect(&sandbox, &format!("suitability {program}")).1, "rows")["tasks"], 40);
}

#[test]
fn the_examples_spin_lock_is_cpu_time_until_it_is_annotated() {
    let run = |features: &str| {
        let dir = cargo_build("examples/spinlock", features);
        collect(&Sandbox::new(), &format!("waits -- '{dir}/spinlock' 12000"))
    };
    let (plain, report) = run("");
    assert!(items(&report["objects"]).iter().all(|it| it["kind"] == "join"), "{}", plain.stderr);

    let (annotated, report) = run("--features itt");
    let lock = named(&report["objects"], "energy lock");
    assert!(number(&lock["spin_s"]) > 0.1 * number(&report["elapsed_s"]), "{}", annotated.stderr);
    assert!(!warning_codes(&report).contains(&"no-debug-info"));
    assert_eq!(plain.stdout, annotated.stdout);
}
