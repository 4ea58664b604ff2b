//! A build may carry Intel's own `advisor-annotate.h`, which gives a mark no file or line. Marked
//! builds read Advisor's header in its place.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::HEADER;
use crate::CompiledUnit;

const ITS_GUARD: &str = "_ADVISOR_ANNOTATE_H_";
/// Sources may rely on Intel's header for these.
const ITS_INCLUDES: &str =
    "#include <pthread.h>\n#include <dlfcn.h>\n#include <errno.h>\n#include <stdlib.h>\n";

/// An edit for each copy that the units read.
pub(super) fn stand_ins(units: &[CompiledUnit]) -> Vec<(PathBuf, Vec<u8>)> {
    let files = units.iter().flat_map(|unit| &unit.files);
    let mut headers: BTreeSet<_> = files.filter(|file| file.ends_with(HEADER)).collect();
    headers.retain(|file| {
        std::fs::read(file).is_ok_and(|it| String::from_utf8_lossy(&it).contains("__itt_model_"))
    });
    let contents = [ITS_INCLUDES, advisor_annotate::C_HEADER].concat().into_bytes();
    headers.into_iter().map(|file| (file.clone(), contents.clone())).collect()
}

/// The options with which the parser reads the stand-in, and passes over Intel's header.
pub(super) fn parser_args(unit: &CompiledUnit) -> Option<[String; 3]> {
    let (_, contents) = stand_ins(std::slice::from_ref(unit)).pop()?;
    let path = crate::unpack(HEADER, &contents).ok()?;
    Some([format!("-D{ITS_GUARD}"), "-include".into(), path.display().to_string()])
}
