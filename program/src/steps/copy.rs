//! Commands that give a file another name.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::{Logged, Product, Step};
use crate::words::{Word, resolve};

fn step(dir: &Path, from: &OsStr, to: &Path) -> Option<Step> {
    let (from, to) = (resolve(dir, from), resolve(dir, to));
    (from != to).then(|| Step {
        inputs: vec![from],
        outputs: vec![to],
        product: Product::Intermediate,
        units: Vec::new(),
        recipe: None,
    })
}

/// The words that are neither options nor the values of the options in `with_value`.
fn operands<'a>(args: &'a [OsString], with_value: &[&str]) -> Vec<&'a OsStr> {
    let is_operand =
        |&at: &usize| !args[at].is_any(&["-*"]) && (at == 0 || !args[at - 1].is_any(with_value));
    (0..args.len()).filter(is_operand).map(|at| args[at].as_os_str()).collect()
}

fn value_of<'a>(args: &'a [OsString], option: &str) -> Option<&'a OsStr> {
    args.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_os_str())
}

/// `cp`, `mv`, `install` or `ln`.
pub(super) fn copied(dir: &Path, args: &[OsString]) -> Vec<Step> {
    let mut sources = operands(args, &["-m", "-o", "-g", "-t"]);
    let Some(target) = value_of(args, "-t").or_else(|| sources.pop()) else { return Vec::new() };
    let target = dir.join(target);
    let copy = |source: &OsStr| match Path::new(source).file_name() {
        Some(name) if target.is_dir() => step(dir, source, &target.join(name)),
        _ => step(dir, source, &target),
    };
    sources.into_iter().filter_map(copy).collect()
}

/// `strip -o TO FROM` or `objcopy FROM TO`. Stripping in place needs no step.
pub(super) fn stripped(tool: &Logged, args: &[OsString]) -> Option<Step> {
    let is_objcopy = tool.program.to_string_lossy().contains("objcopy");
    match (&operands(args, &["-o", "-R", "-K", "-N"])[..], value_of(args, "-o")) {
        ([from], Some(to)) => step(&tool.dir, from, to.as_ref()),
        ([from, to], None) if is_objcopy => step(&tool.dir, from, to.as_ref()),
        _ => None,
    }
}
