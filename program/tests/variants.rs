//! Each test builds a small project in one of the ways people do, and changes its answer from 1 to
//! 2 in a variant.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use advisor_program::{BuildFailed, Built, Program, Variant};
use tempfile::TempDir;

const MAIN_C: (&str, &str) = (
    "main.c",
    "#include <stdio.h>\nint answer(void);\nint main(void) { printf(\"%d\", answer()); }\n",
);
const ANSWER_C: (&str, &str) =
    ("lib/answer.c", "#include \"value.h\"\nint answer(void) { return VALUE; }\n");
const VALUE_H: (&str, &str) = ("lib/value.h", "#pragma once\n#define VALUE 1\n");

struct Project {
    _temp: TempDir,
    root: PathBuf,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let temp = TempDir::with_prefix("é project ").unwrap();
        let root = temp.path().canonicalize().unwrap();
        for (name, contents) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), contents).unwrap();
        }
        Self { _temp: temp, root }
    }

    fn built_by(&self, build: &str, program: &str) -> Program {
        let build = format!("cd '{}' && ({build}) >/dev/null", self.root.display());
        Program::new(vec![self.root.join(program).into()], Some(build), self.root.join(".advisor"))
    }

    fn run_by_cargo(&self, verb: &str) -> Program {
        let mut command: Vec<_> =
            ["cargo", verb, "-q", "--release", "--manifest-path"].map(Into::into).into();
        command.push(self.root.join("Cargo.toml").into());
        Program::new(command, None, self.root.join(".advisor"))
    }

    fn edit(&self, file: &str, contents: &str) -> Variant {
        Variant {
            name: "test".into(),
            edits: vec![(self.root.join(file), contents.into())],
            c_prelude: Some("#define TWO 2".into()),
            rust_support: Some("#![no_std] pub const TWO: u32 = 2;".into()),
            ..Variant::default()
        }
    }

    fn check(&self, program: &Program, variant: &Variant) -> Built {
        let plain = program.prepare().unwrap();
        let before = contents(&self.root);
        let changed = program.build_variant(variant).unwrap();
        assert_eq!((output(&plain), output(&changed)), ("1".into(), "2".into()));
        assert!(before == contents(&self.root), "the user's files changed");
        changed
    }
}

fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => [(path, bytes)].into(),
        Err(_) => contents(&path),
    };
    paths.filter(|path| !path.ends_with(".advisor")).flat_map(read).collect()
}

fn output(built: &Built) -> String {
    let output = built.launches[0].command().output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn check_c(more_files: &[(&str, &str)], build: &str, program: &str) -> bool {
    let project = Project::new(&[&[MAIN_C, ANSWER_C, VALUE_H], more_files].concat());
    let variant = project.edit(VALUE_H.0, "#pragma once\nstatic int unused;\n#define VALUE TWO\n");
    let program = project.built_by(build, program);
    let changed = project.check(&program, &variant);
    let executable = fs::read(&changed.launches[0].executable).unwrap();
    executable.windows(11).any(|bytes| bytes == b".debug_line")
}

#[test]
fn direct_compiler_commands_give_a_variant_with_debug_info() {
    for build in [
        "gcc -O2 -Wall -Werror -s main.c lib/answer.c -o prog -Wl,-Map,prog.map",
        "clang -O2 -Wall -Werror -MD -c main.c lib/answer.c && clang *.o -o prog && rm *.o",
        "gcc -g -flto main.c lib/answer.c && strip a.out && mv a.out prog",
        "echo 'lib/answer.c -include stdio.h' >args && ccache gcc @args main.c -o prog && rm args",
        "cc -c lib/answer.c && ar rc liba.a answer.o && cc main.c -L. -la -o b && install -s b prog",
        "cat lib/answer.c >lib/made.c && gcc -x c++ main.c lib/made.c -static -o prog",
    ] {
        assert!(check_c(&[], build, "prog"), "{build}");
    }
}

#[test]
fn cmake_with_static_and_shared_libraries() {
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n\
        add_library(answer lib/answer.c)\nset_target_properties(answer PROPERTIES VERSION 1.2)\n\
        target_precompile_headers(answer PRIVATE lib/value.h)\n\
        add_executable(prog main.c)\ntarget_link_libraries(prog answer)\n";
    for options in
        ["-G Ninja -DBUILD_SHARED_LIBS=ON -DCMAKE_C_COMPILER=clang", "-DCMAKE_BUILD_TYPE=Release"]
    {
        let build = format!("cmake -B build {options} && cmake --build build");
        assert!(check_c(&[("CMakeLists.txt", lists)], &build, "build/prog"));
    }
}

#[test]
fn a_script_runs_the_variant() {
    let script = ("run.sh", "#!/bin/sh\ncd \"$(dirname \"$0\")\" && LD_LIBRARY_PATH=. ./prog\n");
    let build =
        "chmod +x run.sh && cc -shared -fPIC lib/answer.c -o liba.so && cc main.c -L. -la -o prog";
    check_c(&[script], build, "run.sh");
}

#[test]
fn plain_rustc_with_a_library() {
    let main = ("main.rs", "fn main() { print!(\"{}\", my_lib::answer()) }");
    let project = Project::new(&[main, ("my-lib.rs", "pub fn answer() -> u32 { 1 }")]);
    let build = "rustc --crate-type rlib my-lib.rs && rustc -O --edition 2021 main.rs --extern my_lib=libmy_lib.rlib";
    let variant = project.edit("my-lib.rs", "pub fn answer() -> u32 { __advisor::TWO }");
    project.check(&project.built_by(build, "main"), &variant);
}

#[test]
fn a_cargo_workspace_with_lto_and_c_from_a_build_script() {
    let package =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}");
    let app = "[workspace]\n[dependencies]\nmid.path = 'mid'\n[profile.release]\nlto = true\nstrip = true\npanic = 'abort'";
    let build_script = r#"fn main() {
        let script = "cc -c ../lib/answer.c -o \"$OUT_DIR/a.o\" && cd \"$OUT_DIR\" && ar cq liba.a a.o";
        assert!(std::process::Command::new("sh").args(["-c", script]).status().unwrap().success());
        println!("cargo:rustc-link-search=native={}", std::env::var("OUT_DIR").unwrap());
        println!("cargo:rustc-link-lib=static=a");
    }"#;
    let project = Project::new(&[
        ("Cargo.toml", &package("app", app)),
        ("src/main.rs", "fn main() { print!(\"{}\", mid::answer()) }"),
        ("mid/Cargo.toml", &package("mid", "[dependencies]\nlow.path = '../low'")),
        ("mid/src/lib.rs", "pub use low::answer;"),
        ("low/Cargo.toml", &package("low", "")),
        ("low/build.rs", build_script),
        ("low/src/lib.rs", "#![deny(warnings)] mod c; pub use c::get as answer;"),
        (
            "low/src/c.rs",
            "extern \"C\" { fn answer() -> u32; } pub fn get() -> u32 { unsafe { answer() } }",
        ),
        ANSWER_C,
        VALUE_H,
    ]);
    let in_rust =
        project.edit("low/src/c.rs", "fn unused() {} pub fn get() -> u32 { __advisor::TWO }");
    project.check(&project.run_by_cargo("run"), &Variant { drop_lto: true, ..in_rust });
    // Cargo has nothing to do the second time.
    let changed =
        project.check(&project.run_by_cargo("run"), &project.edit(VALUE_H.0, "#define VALUE TWO"));
    assert_eq!(changed.units.len(), 4);
    assert!(!project.root.join("target").exists());
}

#[test]
fn an_edited_manifest_leaves_the_lock_file_alone() {
    let manifest = "[package]\nname = 'app'\nedition = '2021'\n";
    let project = Project::new(&[
        ("Cargo.toml", manifest),
        ("src/main.rs", "fn main() { print!(\"1\") }"),
        ("two/Cargo.toml", "[package]\nname = 'two'\nedition = '2021'\n"),
        ("two/src/lib.rs", "pub const TWO: u32 = 2;"),
    ]);
    let mut variant =
        project.edit("Cargo.toml", &format!("{manifest}[dependencies]\ntwo.path = 'two'"));
    variant
        .edits
        .extend(project.edit("src/main.rs", "fn main() { print!(\"{}\", two::TWO) }").edits);
    project.check(&project.run_by_cargo("run"), &variant);
}

#[test]
fn cargo_test_launches_each_test_binary() {
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n"),
        ("src/lib.rs", "/// ```\n/// panic!()\n/// ```\npub fn f() {}"),
        (
            "tests/it.rs",
            "#[test] fn in_its_package() { assert!(std::fs::exists(\"tests\").unwrap()) }",
        ),
    ]);
    let launches = project.run_by_cargo("test").prepare().unwrap().launches;
    assert_eq!(launches.len(), 2);
    assert!(launches.iter().all(|launch| launch.command().output().unwrap().status.success()));
}

#[test]
fn failures_say_what_happened() {
    let project = Project::new(&[MAIN_C, ANSWER_C, VALUE_H]);
    let variant = project.edit(VALUE_H.0, "#define VALUE nonsense");
    let build = "test -e prog || cc main.c lib/answer.c -o prog";
    let rejected = project.built_by(build, "prog").build_variant(&variant).unwrap_err();
    assert!(rejected.downcast_ref::<BuildFailed>().unwrap().output.contains("nonsense"));
    let up_to_date = project.built_by(build, "prog").build_variant(&variant).unwrap_err();
    assert!(up_to_date.to_string().contains("make -B"));
}
