//! Each kind of object, against the program's own timing.

use crate::*;

#[test]
fn posix_objects_and_io() {
    let sandbox = built("gcc -O2 -g posix.c -pthread");
    let (ran, report) = collect(&sandbox, "waits -- ./a.out");
    let kinds = [
        ("ledger", "mutex"),
        ("account->lock", "mutex"),
        ("index_lock", "rwlock"),
        ("spin", "spinlock"),
        ("phase", "barrier"),
        ("tokens", "semaphore"),
        ("ready", "condvar"),
        ("read", "io"),
    ];
    assert_timed(&ran, &report, &kinds);
    let objects = &report["objects"];
    assert_eq!(named(objects, "sleep")["kind"], "sleep");
    assert_eq!(named(&report["harmless"], "join")["harmless"], "behind-lock");
    assert!(items(objects).is_sorted_by(|a, b| number(&a["wait_s"]) >= number(&b["wait_s"])));

    let (ledger, spin) = (named(objects, "ledger"), named(objects, "spin"));
    let line = |text| sandbox.line_of("posix.c", text);
    assert_eq!(ledger["waited_at"][0]["stack"][0]["line"], line("waits for the ledger"));
    assert_eq!(ledger["released_at"][0]["stack"][0]["line"], line("releases the ledger"));
    assert_eq!(named(objects, "account->lock")["line"], line("pthread_mutex_init"));
    assert_eq!(ledger["spin_s"], 0.0);
    assert!(number(&ledger["idle_core_s"]) > number(&ledger["wait_s"]) / 2.0);
    assert!(number(&spin["spin_s"]) > number(&spin["wait_s"]) / 2.0);
}

#[test]
fn cpp_objects() {
    let sandbox = built("g++ -std=c++20 -O2 -g standard.cpp -pthread");
    let (ran, report) = collect(&sandbox, "waits -- ./a.out");
    let kinds =
        [("ledger", "mutex"), ("shelf", "rwlock"), ("tokens", "semaphore"), ("phase", "barrier")];
    assert_timed(&ran, &report, &kinds);
}

#[test]
fn rust_locks_and_channels_beside_idle_pools() {
    let (ran, report) = collect(&Sandbox::new(), &format!("waits -- '{}'", rust_fixture("locks")));
    let kinds = [
        ("LEDGER", "mutex"),
        ("index", "rwlock"),
        ("parked", "mutex"),
        ("shelf", "rwlock"),
        ("phase", "barrier"),
        ("results", "channel"),
        ("ready", "condvar"),
    ];
    assert_timed(&ran, &report, &kinds);
    assert_eq!(named(&report["harmless"], "queue")["harmless"], "idle-pool");
    assert!(items(&report["objects"]).iter().all(|it| it["kind"] != "pool"), "{}", ran.stderr);
    let task = named(&report["tasks"], "runde ü");
    assert_eq!((&task["domain"], &task["count"]), (&"données".into(), &10.into()));
}

#[test]
fn openmp_constructs_under_both_runtimes() {
    for compiler in ["gcc", "clang"] {
        let sandbox = built(&format!("{compiler} -O2 -g -fopenmp openmp.c"));
        let (ran, report) = collect(&sandbox, "waits -- ./a.out");
        let kinds =
            [("tally", "critical"), ("barrier", "barrier"), ("door", "mutex"), ("end", "barrier")];
        assert_timed(&ran, &report, &kinds);
    }
}

#[test]
fn running_tasks_at_a_barrier_is_not_waiting() {
    for compiler in ["gcc", "clang"] {
        let sandbox = built(&format!("{compiler} -O2 -g -fopenmp tasks.c"));
        let (ran, report) = collect(&sandbox, "waits -- ./a.out");
        let wait_s: f64 = items(&report["objects"]).iter().map(|it| number(&it["wait_s"])).sum();
        assert!(wait_s < number(&report["elapsed_s"]) / 2.0, "{}", ran.stderr);
    }
}
