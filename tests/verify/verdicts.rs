//! One change for each way to each verdict.

use crate::support::warning_codes;
use crate::{RIGHT, project, verify_diff, with_directive, write_diff};

#[test]
fn a_missing_clause_is_racy_and_named() {
    let sandbox = project();
    write_diff(
        &sandbox,
        &[("total.c", &with_directive(&sandbox, "#pragma omp parallel for private(part)"))],
    );
    let report = verify_diff(&sandbox, "racy", &[]);
    let problem = &report["sites"][0]["problems"][0];
    assert_eq!(problem["variable"], "total");
    assert_eq!(problem["sink"]["file"], sandbox.dir.join("total.c").to_str().unwrap());
    assert_eq!(problem["sink"]["line"], sandbox.line_of("total.c", "total +=") + 1);
    assert!(problem["help"].as_str().unwrap().contains("reduction(+:total)"));
}

#[test]
fn another_input_can_show_a_difference_or_a_race() {
    let sandbox = project();
    let with = |line: &str| with_directive(&sandbox, RIGHT).replace("total += part;", line);
    write_diff(&sandbox, &[("total.c", &with("total += part + (i == 17);"))]);
    assert!(verify_diff(&sandbox, "good", &[])["measured_speedup"].as_f64().unwrap() > 1.0);
    let report = verify_diff(&sandbox, "different", &["--also=20"]);
    assert!(report["difference"].as_str().unwrap().contains("`20`"));
    verify_diff(&sandbox, "good", &["--also=20", "--tolerance=0.1"]);

    write_diff(&sandbox, &[("total.c", &with("total += part; if (i > 16) count = i;"))]);
    let report = verify_diff(&sandbox, "racy", &["--also=20"]);
    assert_eq!(report["sites"][0]["problems"][0]["variable"], "count");
}

#[test]
fn a_lock_around_the_work_is_slower_and_explained() {
    let sandbox = project();
    let locked = with_directive(&sandbox, RIGHT).replace(
        "        part = work(i);",
        "#pragma omp critical\n{ work(i); work(i); work(i); part = work(i); }",
    );
    write_diff(&sandbox, &[("total.c", &locked)]);
    let report = verify_diff(&sandbox, "slower", &[]);
    let objects = report["waits"]["objects"].as_array().unwrap();
    assert!(objects.iter().any(|object| object["kind"] == "critical"), "{objects:?}");
}

#[test]
fn what_is_not_checked_is_unknown() {
    let sandbox = project();
    let tasks = with_directive(
        &sandbox,
        "#pragma omp parallel\n#pragma omp single\n#pragma omp taskloop private(part) reduction(+:total)",
    );
    write_diff(&sandbox, &[("total.c", &tasks)]);
    assert_eq!(verify_diff(&sandbox, "unknown", &[])["unchecked"][0]["code"], "openmp-construct");

    let by_hand = sandbox
        .read("total.c")
        .replace("int main", "#include <pthread.h>\nstatic void *first(void *to) { *(long *)to = work(0); return 0; }\nint main")
        .replace("    for (long i = 0", "pthread_t thread; long own; pthread_create(&thread, 0, first, &own);\nfor (long i = 1")
        .replace("    FILE", "pthread_join(thread, 0); total += own;\nFILE");
    write_diff(&sandbox, &[("total.c", &by_hand)]);
    let report = verify_diff(&sandbox, "unknown", &[]);
    assert_eq!(report["unchecked"][0]["code"], "hand-made-threads");
    assert!(report["measured_speedup"].is_number());
}

#[test]
fn a_build_that_ignores_the_directives_is_told_so() {
    let sandbox = project();
    sandbox.write("Makefile", sandbox.read("Makefile").replace(" -fopenmp", ""));
    let slowed = with_directive(&sandbox, RIGHT).replace("20000", "80000");
    write_diff(&sandbox, &[("total.c", &slowed)]);
    assert!(warning_codes(&verify_diff(&sandbox, "slower", &[])).contains(&"no-openmp-flag"));
}

#[test]
fn a_number_of_threads_that_both_sides_print_is_no_difference() {
    let sandbox = project();
    let banner = "    printf(\"%d threads\\n\", omp_get_max_threads());\n    FILE";
    sandbox.write(
        "total.c",
        format!("#include <omp.h>\n{}", sandbox.read("total.c").replace("    FILE", banner)),
    );
    write_diff(&sandbox, &[("total.c", &with_directive(&sandbox, RIGHT))]);
    verify_diff(&sandbox, "good", &[]);
}
