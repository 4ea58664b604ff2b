//! The smaller verbs, slips on the command line, and `cargo advisor`.

use std::path::Path;

use crate::support::{Ran, Sandbox};
use crate::{advisor, printed};

#[test]
fn doctor_tries_what_is_there_and_names_the_fix_for_the_rest() {
    let sandbox = Sandbox::new();
    // Only gcc is left, and a clang that is broken.
    sandbox.write("bin/clang", "#!/bin/sh\necho 'error: no such target' >&2; exit 1");
    let links = "for tool in sh gcc as ld; do ln -s $(command -v $tool) bin; done";
    let report =
        sandbox.sh(&format!("chmod +x bin/clang; {links}; PATH=$PWD/bin $ADVISOR doctor")).stdout;
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for entry in [
        "ok ptrace sampler",
        "ok libclang",
        "ok gcc",
        "ok OpenMP (gcc)",
        "missing rustc the compiler is not on PATH fix: rustup",
        "fails clang no such target fix: sudo apt-get install clang",
    ] {
        assert!(report.contains(entry), "no `{entry}` in {report}");
    }
}

#[test]
fn a_program_with_no_dashes_before_it_gets_a_tip() {
    advisor(&Sandbox::new(), "survey ./prog input").failed_with(2, "put `--` between");
}

#[test]
fn a_verb_with_no_result_takes_the_shared_options_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let folder = printed(&sandbox, "include-dir --project-dir here -r one --search-dir .");
    assert!(Path::new(folder.trim()).join("advisor-annotate.h").exists());
    assert!(!sandbox.dir.join("here").exists());
}

#[test]
fn annotate_takes_a_place_as_a_survey_prints_it() {
    let sandbox = Sandbox::new();
    let source = "fn main() {\n    for _ in 0..3 {}\n}\n";
    sandbox.write("one/src/solve.rs", source);
    assert!(printed(&sandbox, "annotate solve.rs:2").starts_with("--- one/src/solve.rs\n"));
    sandbox.write("two/src/solve.rs", source);
    advisor(&sandbox, "annotate solve.rs:2 --write").failed_with(2, "\n  two/src/solve.rs");
    advisor(&sandbox, "annotate olve.rs:2").failed_with(2, "there is no olve.rs");
}

#[test]
fn bash_completes_an_option_of_a_verb() {
    let sandbox = Sandbox::new();
    sandbox.write("advisor.bash", printed(&sandbox, "completions bash"));
    let script = ". ./advisor.bash; COMP_WORDS=(advisor survey --samp); COMP_CWORD=2; \
                  _advisor advisor --samp survey; echo $COMPREPLY";
    assert_eq!(sandbox.sh(&format!("bash -c '{script}'")).stdout, "--sampler\n");
}

#[test]
fn each_verb_has_a_man_page() {
    let sandbox = Sandbox::new();
    assert!(printed(&sandbox, "man").contains("advisor\\-survey(1)"));
    printed(&sandbox, "man man1");
    assert!(sandbox.read("man1/advisor-dependencies.1").contains("\\-\\-fail\\-on\\-problems"));
}

#[test]
fn cargo_advisor_chooses_targets_and_features_as_cargo_does() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = 'tiny'\nedition = '2024'\n[features]\nloud = []\n[workspace]",
    );
    sandbox.write("src/main.rs", r#"fn main() { println!("main") }"#);
    sandbox.write(
        "examples/greet.rs",
        r#"fn main() {
            (0..50_000_000).for_each(|sampled| _ = std::hint::black_box(sampled));
            let word = std::env::args().nth(1).unwrap();
            println!("{word} {} {}", cfg!(feature = "loud"), cfg!(debug_assertions));
        }"#,
    );
    sandbox.write("tests/check.rs", "#[test] fn passes() {}");
    let folder = Path::new(env!("CARGO_BIN_EXE_cargo-advisor")).parent().unwrap().display();
    let cargo =
        |arguments: &str| sandbox.sh(&format!("PATH='{folder}':$PATH cargo advisor {arguments}"));
    let ran = cargo("survey --example greet --interval 1 --features=loud -- --bin");
    assert_eq!(ran.stdout, "--bin true false\n");
    assert_eq!(cargo("survey").stdout, "main\n");
    assert!(cargo("survey --test check").stdout.contains("test passes ... ok"));
    assert!(cargo("report r000 --view summary").stdout.contains("every 1.00 ms"));

    let mut both = sandbox.command(env!("CARGO_BIN_EXE_cargo-advisor"));
    both.args(["advisor", "survey", "--bin", "a", "--example", "b"]);
    Ran::from(both.output().unwrap()).failed_with(2, "cannot be used with");
}
