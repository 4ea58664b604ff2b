//! Loops stand where the source has them.

use crate::support::warning_codes;
use crate::*;

#[test]
fn rust_chains_closures_and_macros() {
    for flags in ["-O -g", "-C opt-level=3 -C lto -C debuginfo=line-tables-only"] {
        let sandbox = built(&format!("rustc {flags} shapes.rs"));
        let report = survey(&sandbox, "-- ./shapes");
        assert_expected_loops(&sandbox, &report, "shapes.rs");
        assert_eq!(
            report["tree"]["children"][0]["file"],
            sandbox.dir.join("shapes.rs").to_str().unwrap()
        );
    }
}

#[test]
fn cpp_templates_lambdas_algorithms_and_macros() {
    for compiler in ["g++", "clang++"] {
        let sandbox = built(&format!("{compiler} -O2 -g shapes.cpp"));
        let report = survey(&sandbox, "-- ./a.out");
        assert_expected_loops(&sandbox, &report, "shapes.cpp");
        assert!(share_of(&report, "geometry::Grid<double>::relax") > 5.0, "{compiler}");
    }
}

#[test]
fn fortran_loops_come_from_machine_code() {
    let sandbox = built("gfortran -O2 -g nest.f90");
    let report = survey(&sandbox, "-- ./a.out");
    assert!(warning_codes(&report).contains(&"machine-loops"));
    let outer = nodes(&report["tree"]).into_iter().find(|node| node["kind"] == "loop").unwrap();
    assert_eq!(outer["line"], sandbox.line_of("nest.f90", "! outer"));
    assert_eq!(outer["children"][0]["line"], sandbox.line_of("nest.f90", "! inner"));
    assert!(percent(&outer["children"][0]) > 80.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn loops_show_their_vector_width() {
    for compiler in ["gcc", "clang"] {
        let sandbox = built(&format!("{compiler} -O3 -g widths.c"));
        let report = survey(&sandbox, "-- ./a.out");
        let bits = |mark| {
            loop_at(&report, "widths.c", sandbox.line_of("widths.c", mark))["vector_bits"].clone()
        };
        assert_eq!((bits("// vector"), bits("// scalar")), (128.into(), 0.into()), "{compiler}");
    }
}

#[test]
fn the_builds_own_flags_are_used_to_parse() {
    let sandbox = built(
        "sed -i 's/^static inline void slow/#ifdef WANTED\\n&/; s/^int main/#endif\\n&/' two_loops.c",
    );
    let build = "clang -O2 -g -DWANTED two_loops.c";
    assert_expected_loops(
        &sandbox,
        &survey(&sandbox, &format!("--build '{build}' -- ./a.out")),
        "two_loops.c",
    );
    assert!(
        warning_codes(&survey(&sandbox, "-- ./a.out")).iter().any(|code| [
            "machine-loops",
            "source-errors"
        ]
        .contains(code))
    );
    let database =
        serde_json::json!([{ "directory": sandbox.dir, "file": "two_loops.c", "command": build }]);
    sandbox.write("compile_commands.json", database.to_string());
    assert_expected_loops(&sandbox, &survey(&sandbox, "-- ./a.out"), "two_loops.c");
}

#[test]
fn line_endings_encodings_and_odd_paths_change_nothing() {
    let sandbox = built("");
    let text = sandbox.read("two_loops.c").replace('\n', "\r\n").replace("    ", "\t");
    sandbox.write("déjà vu.c", [b"\xef\xbb\xbf/* caf\xe9 */\r\n", text.as_bytes()].concat());
    sandbox.sh("gcc -O2 -g 'déjà vu.c' -o 'mon programme'");
    let report = survey(&sandbox, "-- './mon programme'");
    assert_expected_loops(&sandbox, &report, "déjà vu.c");
    assert!(!warning_codes(&report).contains(&"source-changed"));
}

#[test]
fn cargo_run_and_test_profile_only_the_program() {
    let sandbox = built(
        "mkdir src; mv shapes.rs src/main.rs; echo '#[test] fn all() { main() }' >> src/main.rs",
    );
    sandbox.write("Cargo.toml", "[package]\nname = \"shapes\"\nedition = \"2021\"\n[workspace]\n");
    for verb in ["run", "test"] {
        let report = survey(&sandbox, &format!("-- cargo {verb} --release"));
        assert_expected_loops(&sandbox, &report, "src/main.rs");
    }
}
