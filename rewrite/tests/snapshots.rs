//! From source and evidence to plan and diff, with nothing built or timed.
//!
//! In each file of `snapshots/`, `// loop` marks a loop, and `// cut` one whose trace was cut short.
//! `// fork` marks the first of two recursive calls.
//! Options of `advise` may follow. The trace saw no conflict, and reached every line but those marked `// never ran`. The expected
//! text is beside the file. `UPDATE_SNAPSHOTS=1` rewrites it.

use std::fmt::Write;
use std::path::Path;

use advisor_plan::evidence::{Coverage, Evidence, Instruction};
use advisor_plan::{Guidance, Role, Target};
use advisor_results::advise::Obstacle;
use advisor_results::suitability::Schedule;
use advisor_rewrite::{Request, Rewrite, fork_rewrites, rewrites, rewritten};
use advisor_source::{Index, Inputs, SourceFile, Unit};

fn coverage(file: &SourceFile) -> Coverage {
    let statements = file.nodes().filter(|node| node.entry().discarded);
    let mut all: Vec<_> = statements
        .filter(|statement| statement.descendants().skip(1).all(|part| !part.entry().discarded))
        .map(|statement| Instruction {
            position: statement.positions().start,
            acts: true,
            has_run: !file.line(statement.line()).contains("// never ran"),
            is_beside_site: true,
        })
        .collect();
    all.sort();
    Coverage([(file.path().to_owned(), all)].into())
}

fn refusal(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Doubt(doubt) => format!("refused: {:?} on line {}\n", doubt.cause, doubt.line),
        other => format!("refused: {other:?}\n"),
    }
}

fn describe(target: Target) -> String {
    let roles = target.with_plans(|plan| {
        let named = plan.objects.iter().filter(|object| object.role != Role::Counter);
        let role = |role: &Role| {
            if let Role::InOrder(doubt) = role {
                format!("InOrder({:?})", doubt.cause)
            } else {
                format!("{role:?}")
            }
        };
        Ok(named
            .map(|object| format!("{}: {}\n", object.text(), role(&object.role)))
            .collect::<String>())
    });
    let text = roles.unwrap_or_default().concat();
    let request = Request {
        schedule: Schedule::Static,
        chunk: None,
        least_trips: None,
        task_s: 1e-3,
        collapses: false,
        beside: &[],
    };
    text + &describe_first(rewrites(target, request), target.index)
}

fn describe_first(all: Result<Vec<Rewrite>, Obstacle>, index: &Index) -> String {
    let (first, mut text) = match all {
        Ok(mut all) => (all.remove(0), String::new()),
        Err(obstacle) => return refusal(&obstacle),
    };
    for assumption in &first.assumptions {
        writeln!(text, "assumes {:?} {:?}", assumption.kind, assumption.names).unwrap();
    }
    for (path, after) in rewritten(index, &[&first]).unwrap() {
        let [before, after] = [&index.file(&path).unwrap().bytes, &after]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let diff = similar::TextDiff::from_lines(&before, &after);
        let changes =
            diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal);
        changes.for_each(|change| write!(text, "{}{change}", change.tag()).unwrap());
    }
    text
}

fn check(name: &str) {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots").canonicalize().unwrap();
    let path = folder.join(name);
    let index = Index::new(&match name.ends_with(".rs") {
        true => Inputs { rust_files: vec![path.clone()], ..Inputs::default() },
        false => Inputs {
            units: vec![Unit { main_file: path.clone(), dir: folder, args: Vec::new() }],
            ..Inputs::default()
        },
    });
    let (file, mut found) = (index.file(&path).unwrap(), String::new());
    let mut loops = file.loops();
    loops.dedup_by_key(|code| code.start.line);
    for code in &loops {
        let line = file.line(code.start.line);
        let mut words = line.rsplit_once("// ").map_or("", |(_, words)| words).split(' ');
        if let Some(mark @ ("loop" | "cut")) = words.next() {
            let options: Vec<_> = words.collect();
            let accepted = options.iter().filter_map(|option| option.strip_prefix("--accept="));
            let guidance = Guidance {
                is_trusted: options.contains(&"--trust"),
                splits_generator: options.contains(&"--split-generator"),
                accepted: accepted.map(str::to_owned).collect(),
                ..Guidance::default()
            };
            let evidence = Evidence {
                coverage: coverage(file),
                is_whole: mark == "loop",
                ..Evidence::default()
            };
            let text = describe(Target {
                index: &index,
                file: &path,
                code,
                evidence: &evidence,
                guidance: &guidance,
            });
            writeln!(found, "== {}\n{}", code.function, text).unwrap();
        }
    }
    for function in file.functions() {
        let mut lines = function.start.line..=function.end.line;
        if let Some(line) = lines.find(|&line| file.line(line).contains("// fork")) {
            let guidance = Guidance {
                is_trusted: file.line(line).ends_with("--trust"),
                ..Guidance::default()
            };
            let text = describe_first(fork_rewrites(&index, &path, line, &guidance), &index);
            writeln!(found, "== {}\n{text}", function.name).unwrap();
        }
    }
    assert!(!found.is_empty());
    let snapshot = path.with_file_name(format!("{name}.txt"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&snapshot, &found).unwrap();
    }
    let expected = std::fs::read_to_string(snapshot).unwrap();
    assert!(
        expected == found,
        "{}",
        similar::TextDiff::from_lines(&expected, &found).unified_diff()
    );
}

#[test]
fn subscripts_are_proven_guarded_or_assumed() {
    check("subscripts.c");
}

#[test]
fn effects_in_c_are_accounted_for() {
    check("effects.c");
}

#[test]
fn effects_in_cpp_are_accounted_for() {
    check("effects.cpp");
}

#[test]
fn rust_keeps_its_edges() {
    check("edges.rs");
}

#[test]
fn what_cpp_calls_by_itself_is_followed() {
    check("implicit.cpp");
}

#[test]
fn loops_of_other_shapes_are_counted_searched_or_split() {
    ["shapes.c", "shapes.cpp", "shapes.rs"].into_iter().for_each(check);
}

#[test]
fn two_recursive_calls_run_at_once() {
    ["forks.c", "forks.rs"].into_iter().for_each(check);
}

#[test]
fn what_would_go_wrong_on_another_input_is_refused_or_kept_right() {
    ["traps.c", "traps.cpp", "traps.rs"].into_iter().for_each(check);
}
