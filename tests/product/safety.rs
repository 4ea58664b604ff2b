//! Runs that collide, fail or are killed, and folders that others could tamper with.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use crate::support::Sandbox;
use crate::{advisor, collected, printed};

const BUILD: &str = "gcc -O1 -g vandal.c -o vandal";

fn project_entries(sandbox: &Sandbox) -> Vec<String> {
    sandbox.sh("ls -A .advisor").stdout.lines().map(str::to_owned).collect()
}

#[test]
fn runs_at_once_each_get_a_result_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("for status in 0 1 2 3 4 5; do $ADVISOR survey -- sh -c \"exit $status\" & done; wait");
    let status =
        |number| sandbox.report(&[&format!("r00{number}")])["program_exit"].as_u64().unwrap();
    let mut statuses: Vec<_> = (0..6).map(status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [0, 1, 2, 3, 4, 5]);
}

/// A limit on the size of files stands in for the full disk. Its signal, unless ignored, kills.
#[test]
fn a_write_that_fails_or_is_killed_harms_no_result() {
    let sandbox = collected();
    let (entries, latest) = (project_entries(&sandbox), printed(&sandbox, "report"));
    let limited = "ulimit -c 0; ulimit -f 0; $ADVISOR survey -- true || echo $?";

    let ran = sandbox.sh(&format!("trap '' XFSZ; {limited}"));
    assert_eq!(ran.stdout, "125\n");
    assert!(ran.stderr.contains("Survey: ") && ran.stderr.contains("make room"), "{}", ran.stderr);
    assert_eq!(project_entries(&sandbox), entries);

    assert_eq!(sandbox.sh(limited).stdout, format!("{}\n", 128 + libc::SIGXFSZ));
    assert_eq!(printed(&sandbox, "report"), latest);
    printed(&sandbox, "survey -- true");
    assert_eq!(project_entries(&sandbox), [entries, vec!["r003-survey".into()]].concat());
}

#[test]
fn killing_advisor_leaves_no_program_behind() {
    let sandbox = Sandbox::with("tests/product/fixtures");
    sandbox.sh(BUILD);
    for verb in
        [&["survey", "--sampler=ptrace"][..], &["suitability"], &["dependencies", "--build", BUILD]]
    {
        let mut command = sandbox.advisor_command(&[verb, &["--", "./vandal", "wait"]].concat());
        let mut advisor =
            command.env("TMPDIR", &sandbox.dir).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut pid) = (BufReader::new(advisor.stdout.take().unwrap()), String::new());
        output.read_line(&mut pid).unwrap();
        assert!(pid.trim().parse::<u32>().is_ok(), "{verb:?}");
        advisor.kill().unwrap();
        advisor.wait().unwrap();
        // The pipe ends only when the program does.
        output.read_to_string(&mut pid).unwrap();
    }
    let modes = sandbox.sh("stat -c %a advisor-* .advisor/builds/* | sort -u").stdout;
    assert_eq!(modes, "700\n", "the temporary folders are private");
}

#[test]
fn a_result_that_cannot_be_read_says_why() {
    let sandbox = collected();
    let whole = sandbox.read(".advisor/r000-survey/result.json");
    sandbox.write("cut/result.json", &whole[..whole.len() / 2]);
    sandbox.write("newer/result.json", r#"{"format": 99, "record": {"unheard-of": 1}}"#);

    for (name, cause) in [("cut", "damaged"), ("newer", "upgrade")] {
        advisor(&sandbox, &format!("report {name}")).failed_with(125, cause);
    }
}

#[test]
fn nothing_is_unpacked_where_others_can_write() {
    let sandbox = Sandbox::new();
    let unpack =
        |cache: &str| format!("XDG_CACHE_HOME=$PWD/{cache} TMPDIR=$PWD/tmp $ADVISOR include-dir");
    sandbox.sh("mkdir -m 700 tmp own; mkdir -m 777 open; mkdir -p inner; mkdir -m 777 inner/advisor; ln -s open link");
    for (cache, used) in [("own", "own"), ("open", "tmp"), ("link", "tmp"), ("inner", "tmp")] {
        let dir = sandbox.sh(&format!("umask 0; {}", unpack(cache))).stdout;
        let header = format!("{}/advisor-annotate.h", dir.trim());
        assert!(header.starts_with(sandbox.dir.join(used).to_str().unwrap()), "{cache}: {header}");
        for path in [dir.trim(), &header] {
            assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{path}");
        }
    }
    let ran = sandbox.sh(&format!("chmod 777 tmp; {} || echo $?", unpack("open")));
    assert_eq!(ran.stdout, "125\n");
    assert!(ran.stderr.contains("XDG_CACHE_HOME"), "{}", ran.stderr);
}

#[test]
fn an_unpacked_file_that_has_changed_is_replaced() {
    let sandbox = Sandbox::new();
    let script =
        "export XDG_CACHE_HOME=$PWD; echo junk > $($ADVISOR include-dir)/advisor-annotate.h
                  cat $($ADVISOR include-dir)/advisor-annotate.h";
    assert_eq!(sandbox.sh(script).stdout, advisor_annotate::C_HEADER);
}
