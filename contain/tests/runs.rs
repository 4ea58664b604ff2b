//! A later run must do all that the first did, and leave the files as the first left them.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use advisor_contain::{Change, Effect, Exempt, FirstRun, LaterRun, Limits, Originals};
use tempfile::TempDir;

const LIMITS: Limits = Limits { bytes: 1 << 20, paths: 1000 };

/// The user's folder, and one for Advisor.
struct Folders {
    _temp: TempDir,
    user: PathBuf,
    own: PathBuf,
}

impl Folders {
    fn with(setup: &str) -> Self {
        let temp = TempDir::new().unwrap();
        let [user, own] =
            ["user", "own"].map(|name| temp.path().canonicalize().unwrap().join(name));
        [&user, &own].into_iter().for_each(|dir| fs::create_dir(dir).unwrap());
        let folders = Self { _temp: temp, user, own };
        assert!(folders.shell(setup).status().unwrap().success());
        folders
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.user).stdin(Stdio::null());
        shell
    }

    fn store(&self) -> PathBuf {
        TempDir::new_in(&self.own).unwrap().keep()
    }

    fn watch(&self, command: &mut Command) -> FirstRun {
        let run = FirstRun::new(&self.store(), Exempt(vec![self.own.clone()]), LIMITS).unwrap();
        run.watch(command).unwrap();
        run
    }

    fn first(&self, script: &str) -> (String, Originals) {
        let mut shell = self.shell(script);
        let run = self.watch(&mut shell);
        (printed(shell), run.finish())
    }

    fn later(&self, originals: &Originals, script: &str) -> (String, LaterRun) {
        let (mut shell, run) =
            (self.shell(script), LaterRun::new(originals, &self.store()).unwrap());
        run.contain(&mut shell).unwrap();
        (printed(shell), run)
    }

    /// It changes if any file is as much as touched.
    fn state(&self) -> String {
        printed(
            self.shell("find . -printf '%p %i %m %n %s %C@ %T@ %l\\n' -type f -exec cksum {} +"),
        )
    }

    /// Returns what every run printed.
    #[track_caller]
    fn assert_repeats(&self, script: &str) -> String {
        let (first, originals) = self.first(script);
        assert_eq!(originals.effect, None);
        let state = self.state();
        for _ in 0..2 {
            let (later, run) = self.later(&originals, script);
            assert_eq!((later, run.refused()), (first.clone(), None));
            assert_eq!(self.state(), state);
        }
        first
    }
}

fn printed(mut command: Command) -> String {
    let output = command.output().unwrap();
    let text = [output.stdout, output.stderr].concat();
    format!("{}{}", String::from_utf8_lossy(&text), output.status)
}

#[test]
fn a_static_program_changes_files_at_random_and_is_killed_at_random() {
    let tools = TempDir::new().unwrap();
    let (source, churn) = (Path::new(env!("CARGO_MANIFEST_DIR")), tools.path().join("churn"));
    let mut gcc = Command::new("gcc");
    gcc.arg(source.join("tests/fixtures/churn.c")).args(["-static", "-o"]).arg(&churn);
    assert!(gcc.status().unwrap().success());
    let churn = churn.display();
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let folders =
            Folders::with(&format!("mkdir -p d/e e; echo 1 > a; {churn} 1{seed}0 30 > /dev/null"));
        let script = format!("exec {churn} {seed} {}", random.u32(10..120));
        let (first, originals) = folders.first(&script);
        assert!(first.ends_with("exit status: 0") && originals.effect.is_none(), "{first}");
        let state = folders.state();
        let (killed, _) = folders.later(&originals, &format!("{script} {}", random.u32(..10)));
        assert!(killed.ends_with("(SIGKILL)"), "{killed}");
        let (later, _) = folders.later(&originals, &script);
        let difference = later.lines().zip(first.lines()).find(|(later, first)| later != first);
        assert_eq!(difference, None, "seed {seed}");
        // A run may also do what the first did not.
        folders.later(&originals, &format!("exec {churn} 7{seed}7 100"));
        assert_eq!(folders.state(), state, "seed {seed}");
    }
}

#[test]
fn the_usual_tools_find_the_original_files() {
    let folders = Folders::with(
        "mkdir -p queue/sub done; seq 300 | (cd queue; xargs touch); echo old > notes; ln notes twin
         echo deep > queue/sub/file; touch -d 2001-02-03 notes",
    );
    let printed = folders.assert_repeats(
        r#"date -r notes +%F; sed -i.bak s/old/new/ twin; echo more >> notes; cat twin twin.bak
           mv queue/$(ls queue | head -1) done; ls done; ls queue | wc -l
           cp -a queue copy; tar cf all.tar copy; rm -r queue copy; tar xf all.tar
           find . -type f | sort | cksum; cat copy/sub/file; chmod 600 notes; stat -c %a notes
           mkfifo pipe; echo through > pipe & cat pipe; wait; echo shown > /dev/stdout"#,
    );
    let expected = "2001-02-03\nnew\nold\nmore\n1\n300\n";
    assert!(
        printed.starts_with(expected) && printed.ends_with("shown\nexit status: 0"),
        "{printed}"
    );
}

#[test]
fn a_run_may_enter_a_folder_and_start_a_program_that_it_made() {
    let printed = Folders::with("echo 'int main() { return puts(\"built\") < 0; }' > a.c").assert_repeats(
        r#"top=$PWD; cd "$(mktemp -d work.XXXXXX)"; gcc -include stdio.h ../a.c -o a; ./a
           printf '#!/bin/sh\necho script' > "$(pwd -P)/s"; chmod +x s; ./s; ls; cd "$top"; rm -r work.*"#,
    );
    assert_eq!(printed, "built\nscript\na\ns\nexit status: 0");
}

#[test]
fn the_changes_leave_out_temporary_files() {
    let folders = Folders::with("echo 1 > log; touch job");
    let script = "echo 2 >> log; rm job; echo x > tmp; mv tmp out; touch gone; rm gone";
    let (_, originals) = folders.first(script);
    let (_, run) = folders.later(&originals, script);
    let show = |(path, change): (PathBuf, Change)| match change {
        Change::Written(contents) => {
            format!("{:?} {}", path.file_name().unwrap(), fs::read_to_string(contents).unwrap())
        }
        Change::Removed => format!("{:?} removed\n", path.file_name().unwrap()),
    };
    let shown: String = run.changes().into_iter().map(show).collect();
    assert_eq!(shown, "\"job\" removed\n\"log\" 1\n2\n\"out\" x\n");
}

#[test]
fn what_no_copy_can_stand_in_for_is_named() {
    let folders = Folders::with(
        "truncate -s 2M large; mkfifo pipe; mkdir many; cd many; seq 1001 | xargs touch",
    );
    let effect = |script| folders.first(script).1.effect;
    assert!(
        matches!(effect("echo >> large"), Some(Effect::TooMuch { limit, .. }) if limit == "1 MiB")
    );
    assert!(
        matches!(effect("mv many more"), Some(Effect::TooMuch { limit, .. }) if limit == "1000 files")
    );
    assert_eq!(effect("exec 3<> pipe"), Some(Effect::Pipe(folders.user.join("pipe"))));
    assert_eq!(effect("cat large > /dev/null; id"), None);
}

#[test]
fn a_later_run_reaches_a_socket_only_if_that_is_allowed() {
    let folders = Folders::with(
        r#"printf '#include <sys/socket.h>\n#include <sys/un.h>
           int main() { struct sockaddr_un to = {AF_UNIX, "server"};
           return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&to, sizeof to) != 0; }' | gcc -xc - -o client"#,
    );
    let _server = UnixListener::bind(folders.user.join("server")).unwrap();
    let effect = Some(Effect::Socket(folders.user.join("server").display().to_string()));
    let (first, originals) = folders.first("./client");
    assert_eq!((first.as_str(), &originals.effect), ("exit status: 0", &effect));
    let (later, run) = folders.later(&originals, "./client");
    assert_eq!((later.as_str(), run.refused()), ("exit status: 1", effect));
    let mut shell = folders.shell("./client");
    run.allow_effects();
    run.contain(&mut shell).unwrap();
    assert_eq!(printed(shell), first);
}

#[test]
fn a_process_that_outlives_its_run_can_write_only_if_that_was_the_first() {
    let folders = Folders::with("");
    let outlive = |mut shell: Command, end_run: Box<dyn FnOnce()>| {
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();
        end_run();
        child.stdin.take().unwrap().write_all(b"\n").unwrap();
        output.read_to_end(&mut Vec::new()).unwrap();
        child.wait().unwrap().success()
    };
    let script = "echo started; read line; echo late >> log";
    let mut shell = folders.shell(script);
    let run = folders.watch(&mut shell);
    assert!(outlive(shell, Box::new(|| drop(run))));

    let (mut shell, originals) = (folders.shell(script), folders.first("").1);
    let run = LaterRun::new(&originals, &folders.store()).unwrap();
    run.contain(&mut shell).unwrap();
    assert!(!outlive(shell, Box::new(|| drop(run))));
    assert_eq!(fs::read_to_string(folders.user.join("log")).unwrap(), "late\n");
}
