//! The stored sample of each kind of result, with values that no run would give.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::support::{REPOSITORY, Sandbox};
use crate::{CAPS, for_cases};

const REPORTS: [&str; 8] = [
    "",
    "--format json --call-stacks --threads 2,7",
    "--format csv --threads 1",
    "--format html --threads 3",
    "--view source --assembly --scale-iterations 1000 --threads 4",
    "--format sarif",
    "--format pprof",
    "--format folded",
];

fn samples() -> Vec<Value> {
    let files = walkdir::WalkDir::new(Path::new(REPOSITORY).join("tests")).sort_by_file_name();
    let files =
        files.into_iter().map(Result::unwrap).filter(|file| file.file_name() == "result.json");
    files
        .map(|file| serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap())
        .collect()
}

/// The JSON pointer of every value in `value`.
fn pointers(value: &Value, own: String, all: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect()
        }
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.replace('/', "~1"), field)).collect()
        }
        _ => Vec::new(),
    };
    children.into_iter().for_each(|(step, child)| pointers(child, format!("{own}/{step}"), all));
    all.push(own);
}

/// Values of the same type, so that the damage gets past the parser.
fn replacements(value: &Value) -> Vec<Value> {
    let listed = match value {
        Value::Number(number) if number.is_f64() => json!([0.0, -1.0, 1e-300, 1e9, 1e300, -1e300]),
        Value::Number(_) => json!([0, 1, 7, u32::MAX, u64::MAX]),
        Value::String(_) => json!(["", "é\u{1b}[2J\n\0`", "/", "漢".repeat(300)]),
        Value::Bool(flag) => json!([!flag]),
        Value::Array(items) => {
            let (front, back) = items.split_at(items.len() / 2);
            let doubled = [front, back, front, back].concat();
            json!([[], front, back, doubled])
        }
        Value::Null | Value::Object(_) => json!([null, 0]),
    };
    listed.as_array().unwrap().clone()
}

#[test]
fn a_damaged_result_gives_a_report_or_an_error() {
    let (sandbox, samples) = (Sandbox::new(), samples());
    assert!(samples.len() >= 5);
    let changes = prop::collection::vec(any::<(Index, Index)>(), 1..4);
    for_cases(100, (any::<Index>(), changes), |(sample, changes)| {
        let (mut stored, mut changed) = (sample.get(&samples).clone(), Vec::new());
        for (place, replacement) in changes {
            let mut all = Vec::new();
            pointers(&stored, String::new(), &mut all);
            let value = stored.pointer_mut(place.get(&all).as_str()).unwrap();
            *value = replacement.get(&replacements(value)).clone();
            changed.push(format!("{} = {:.60}", place.get(&all), value.to_string()));
        }
        sandbox.write("damaged/result.json", stored.to_string());
        for options in REPORTS {
            let ran =
                sandbox.sh(&format!("{CAPS}; $ADVISOR report damaged {options} -o out || echo $?"));
            let is_explained =
                ["2\n", "125\n"].contains(&&*ran.stdout) && ran.stderr.starts_with("error: ");
            assert!(ran.stdout.is_empty() || is_explained, "{changed:?} {options}: {ran:?}");
            if options.is_empty() && ran.stdout.is_empty() {
                assert!(!sandbox.read("out").contains(['\u{1b}', '\0']), "{changed:?}");
            }
        }
    });
}
