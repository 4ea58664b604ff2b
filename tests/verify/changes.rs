//! The forms that a change and a project can take.

use crate::support::Sandbox;
use crate::{LOOP, MAKEFILE, RIGHT, project, verify, verify_diff, with_directive, write_diff};

const GIT: &str =
    "git init -q . && git add . && git -c user.name=A -c user.email=a@example.org commit -qm first";

#[test]
fn a_diff_may_change_the_makefile_and_add_and_delete_files_with_crlf() {
    let sandbox = project();
    sandbox.write("Makefile", MAKEFILE.replace(" -fopenmp", ""));
    sandbox.write("total.c", sandbox.read("total.c").replace('\n', "\r\n"));
    sandbox.write("old.c", "int moved;\n");
    sandbox.sh("make");
    let source = sandbox
        .read("total.c")
        .replace(LOOP, &format!("EACH\r\n{LOOP}"))
        .replace("<unistd.h>", "\"each.h\"");
    let header = "#include <unistd.h>\n#define EACH _Pragma(\"omp parallel for private(part) reduction(+:total)\")\n";
    write_diff(
        &sandbox,
        &[
            ("Makefile", MAKEFILE),
            ("total.c", &source),
            ("each.h", header),
            ("old.c", ""),
            ("new.c", "int moved = 1;\n"),
        ],
    );
    let report = verify_diff(&sandbox, "good", &[]);
    assert_eq!(report["changed_files"].as_array().unwrap().len(), 5);
    assert_eq!(report["compared_files"][0], "log.txt");
    assert_eq!(report["sites"][0]["verdict"], "independent");
}

#[test]
fn a_revision_is_judged_against_a_tree_with_untracked_files() {
    let sandbox = project();
    sandbox.write("old.c", "int moved = 1;\n");
    sandbox.sh(GIT);
    sandbox.sh("mv old.c untracked.c && echo 12 >input");
    sandbox.write("total.c", with_directive(&sandbox, RIGHT));
    verify(
        &sandbox,
        "good",
        &["--since=HEAD", "--build=make", "--", "sh", "-c", "./total $(cat input)"],
    );
    let wrong = ["verify", "--since=nowhere", "--build=make", "--", "./total"];
    sandbox.advisor(&wrong).failed_with(125, "git knows no revision `nowhere`");
}

#[test]
fn a_configured_cmake_build_in_a_folder_with_a_space_stays_untouched() {
    let mut sandbox = Sandbox::new();
    sandbox.dir.push("my prögram");
    sandbox.write("total.c", include_str!("fixtures/total.c"));
    let lists =
        "cmake_minimum_required(VERSION 3.16)\nproject(total C)\nadd_executable(total total.c)\n";
    sandbox.write("CMakeLists.txt", lists);
    sandbox.sh("CC=clang cmake -B build && cmake --build build");
    let threaded =
        format!("{lists}find_package(OpenMP)\ntarget_link_libraries(total OpenMP::OpenMP_C)\n");
    write_diff(
        &sandbox,
        &[("CMakeLists.txt", &threaded), ("total.c", &with_directive(&sandbox, RIGHT))],
    );
    let program = sandbox.dir.join("build/total");
    verify(
        &sandbox,
        "good",
        &["--patch=change.diff", "--build=cmake --build build", "--", program.to_str().unwrap()],
    );
}

#[test]
fn a_build_that_writes_outside_the_project_is_held_back() {
    let (sandbox, elsewhere) = (project(), Sandbox::new());
    elsewhere.write("kept", "mine");
    write_diff(&sandbox, &[("total.c", &with_directive(&sandbox, RIGHT))]);
    let build = format!("--build=make && cp total {}/kept", elsewhere.dir.display());
    sandbox
        .advisor(&["verify", "--patch=change.diff", &build, "--", "./total"])
        .failed_with(125, "outside the folder");
    assert_eq!(elsewhere.read("kept"), "mine");
}

#[test]
fn a_change_that_cannot_be_judged_is_an_error() {
    let sandbox = project();
    let judge =
        || sandbox.advisor(&["verify", "--patch=change.diff", "--build=make", "--", "./total"]);
    judge().failed_with(2, "change.diff is no file");
    write_diff(&sandbox, &[("total.c", &with_directive(&sandbox, "nonsense"))]);
    judge().failed_with(125, "does not build with the change");
    sandbox.sh("patch -p1 <change.diff");
    judge().failed_with(125, "is applied already");
    sandbox.write("total.c", "int main(void) {}\n");
    judge().failed_with(125, "does not apply");
    sandbox.advisor(&["verify", "--", "./total"]).failed_with(2, "--patch");
}
