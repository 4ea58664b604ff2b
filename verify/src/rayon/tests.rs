//! One statement for each way in which items can share something.

use advisor_source::{Index, Inputs};

/// `safe`, `unknown`, or the variable whose order matters.
fn judged(statement: &str, results_differ: bool) -> String {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("main.rs");
    let helper = "fn note(log: &Mutex<Vec<u64>>, item: u64) { log.lock().unwrap().push(item); }";
    std::fs::write(&file, format!("{helper}\nfn main() {{ let s = shared(); {statement}; }}"))
        .unwrap();
    let index = Index::new(&Inputs { rust_files: vec![file], ..Inputs::default() });
    let [call] = &super::calls::all(&index)[..] else { panic!("not one call in {statement}") };
    let site = super::site(call, results_differ);
    let doubt = if site.unobserved.is_empty() { "safe" } else { "unknown" };
    site.problems.first().map_or(doubt.into(), |problem| problem.variable.clone())
}

#[test]
fn each_use_is_safe_unknown_or_dependent_on_the_order() {
    let cases = [
        ("s.fetch_add(i, Ordering::Relaxed);", "safe"),
        ("if i > 3 { s.store(true, Relaxed); }", "safe"),
        ("s[i].store(f(i), Relaxed);", "safe"),
        ("let n = s.fetch_add(1, Relaxed); if n % 9 == 0 { eprintln!(\"{n}\"); }", "safe"),
        ("*s.lock().unwrap().entry(f(i)).or_insert(0) += 1;", "safe"),
        ("let mut best = s.lock().unwrap(); if f(i) > *best { *best = f(i); }", "safe"),
        ("s.lock().unwrap()[i] = f(i);", "safe"),
        ("let v = s.read().unwrap()[i]; f(v);", "safe"),
        ("let id = s.fetch_add(1, SeqCst); f(id);", "s"),
        ("s.store(s.load(Relaxed) + i, Relaxed);", "s"),
        ("let mut h = s.lock().unwrap(); *h = *h * 31 + i;", "s"),
        ("*s.lock().unwrap() = i;", "s"),
        ("writeln!(s.lock().unwrap(), \"{i}\").unwrap();", "s"),
        ("if f(i) { s.lock().unwrap().push(i); }", "unknown"),
        ("note(&s, i);", "unknown"),
        ("s.compare_exchange(0, i, SeqCst, SeqCst);", "unknown"),
        ("unsafe { *s.0.add(i) = 1 }", "unknown"),
    ];
    let for_each = |body: &str| format!("(0..9).into_par_iter().for_each(|i| {{ {body} }})");
    let wrong = cases.iter().filter(|(body, expected)| judged(&for_each(body), false) != *expected);
    assert_eq!(wrong.collect::<Vec<_>>(), [&("", ""); 0]);
    assert_eq!(judged(&for_each("note(&s, i);"), true), "log");
}

#[test]
fn a_call_is_followed_to_its_consumer() {
    assert_eq!(
        judged("let all = v.par_iter(); all.for_each(|i| println!(\"{i}\"))", false),
        "println"
    );
    assert_eq!(judged("out.par_extend(a.par_iter().zip(b.par_iter()).map(f))", false), "safe");
    assert_eq!(judged("rayon::join(|| print!(\"a\"), || print!(\"b\"))", true), "print");
    assert_eq!(judged("hand_on(v.par_iter())", false), "unknown");
    assert_eq!(judged("v.par_iter().find_any(|i| f(i))", false), "unknown");
}
