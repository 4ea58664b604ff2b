//! The patch in the user's hands.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::checks::{advise, program};
use crate::support::Sandbox;

const PRAGMA: &str = "#pragma omp parallel for reduction(+:sum)";

#[test]
fn apply_refuses_changed_files_and_names_the_flag() {
    let (sandbox, source) = (Sandbox::new(), program("", r#"printf("%d\n", sum);"#));
    sandbox.write("prog.c", &source);
    advise(&sandbox, &[]).succeeded();
    assert_eq!(sandbox.read("prog.c"), source);
    assert_eq!(sandbox.report(&[])["build_flags"][0], "-fopenmp");

    sandbox.write("prog.c", source.clone() + "\n");
    sandbox.advisor(&["advise", "--apply"]).failed_with(125, "has changed since");
    sandbox.write("prog.c", &source);
    let ran = sandbox.advisor(&["advise", "--apply"]).succeeded();
    assert!(ran.stderr.contains("Add -fopenmp") && sandbox.read("prog.c").contains(PRAGMA));
}

#[test]
fn apply_keeps_links_owner_and_mode_and_refuses_a_read_only_file() {
    let (sandbox, source) = (Sandbox::new(), program("", r#"printf("%d\n", sum);"#));
    sandbox.write("prog.c", &source);
    advise(&sandbox, &[]).succeeded();
    sandbox.sh("chmod 444 prog.c");
    sandbox.advisor(&["advise", "--apply"]).failed_with(125, "may not be written");
    assert_eq!(sandbox.read("prog.c"), source);

    let status =
        || sandbox.dir.join("prog.c").metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
    for (setup, patched) in [("true", "prog.c"), ("ln prog.c twin.c", "twin.c")] {
        sandbox.sh(&format!("chmod 660 prog.c; [ $(id -u) != 0 ] || chown 12:34 prog.c; {setup}"));
        sandbox.write("prog.c", &source);
        let before = status();
        sandbox.advisor(&["advise", "--apply"]).succeeded();
        assert!(sandbox.read(patched).contains(PRAGMA) && status() == before);
    }
}

#[test]
fn a_file_keeps_its_encoding_line_endings_and_tabs() {
    let sandbox = Sandbox::new();
    let text = program("", r#"printf("%d\n", sum);"#).replace("    ", "\t").replace('\n', "\r\n");
    let (head, tail) = text.split_once("usleep(2000);").unwrap();
    let source =
        [b"\xEF\xBB\xBF", head.as_bytes(), b"usleep(2000); /* caf\xE9 */", tail.as_bytes()]
            .concat();
    sandbox.write("my séance/prog.c", &source);
    let build = "gcc -O2 'my séance/prog.c' -o prog";
    let report = sandbox.collect(&["advise", "--loop=prog.c:8", "--build", build, "--", "./prog"]);
    sandbox.sh(&format!("patch --binary -p1 < {}", report["patch"]));

    let patched = fs::read(sandbox.dir.join("my séance/prog.c")).unwrap();
    let mut lines: Vec<_> = patched.split_inclusive(|&byte| byte == b'\n').collect();
    let added = str::from_utf8(lines.remove(7)).unwrap();
    assert!(added.starts_with(&format!("\t{PRAGMA}")) && added.ends_with(")\r\n"), "{added:?}");
    assert_eq!(lines.concat(), source);
}
