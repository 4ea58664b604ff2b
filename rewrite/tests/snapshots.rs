//! From source and evidence to plan and diff, with nothing built or timed.
//!
//! In each file of `snapshots/`, `// loop` marks a loop, and `// cut` one whose trace was cut short.
//! The trace saw no conflict, and reached every line but those marked `// never ran`. The expected
//! text is beside the file. `UPDATE_SNAPSHOTS=1` rewrites it.

use std::fmt::Write;
use std::path::Path;

use advisor_plan::evidence::{Coverage, Evidence, Instruction};
use advisor_plan::{Role, Target};
use advisor_results::advise::Obstacle;
use advisor_results::suitability::Schedule;
use advisor_rewrite::{Request, rewrites, rewritten};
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

fn describe(target: Target) -> Result<String, Obstacle> {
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
    })?;
    let mut text = roles.concat();
    let request =
        Request { schedule: Schedule::Static, chunk: None, collapses: false, beside: &[] };
    let first = match rewrites(target, request) {
        Ok(mut all) => all.remove(0),
        Err(obstacle) => return Ok(text + &refusal(&obstacle)),
    };
    for assumption in &first.assumptions {
        writeln!(text, "assumes {:?} {:?}", assumption.kind, assumption.names).unwrap();
    }
    for (path, after) in rewritten(target.index, &[&first]).unwrap() {
        let [before, after] = [&target.index.file(&path).unwrap().bytes, &after]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let diff = similar::TextDiff::from_lines(&before, &after);
        let changes =
            diff.iter_all_changes().filter(|change| change.tag() != similar::ChangeTag::Equal);
        changes.for_each(|change| write!(text, "{}{change}", change.tag()).unwrap());
    }
    Ok(text)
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
        if line.ends_with("// loop") || line.ends_with("// cut") {
            let evidence = Evidence {
                coverage: coverage(file),
                is_whole: line.ends_with("// loop"),
                ..Evidence::default()
            };
            let text = describe(Target { index: &index, file: &path, code, evidence: &evidence });
            writeln!(
                found,
                "== {}\n{}",
                code.function,
                text.unwrap_or_else(|obstacle| refusal(&obstacle))
            )
            .unwrap();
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
