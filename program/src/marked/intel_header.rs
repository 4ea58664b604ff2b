//! A build may carry Intel's own `advisor-annotate.h`, which gives a mark no file or line. Marked
//! builds read Advisor's header in its place.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::HEADER;
use crate::CompiledUnit;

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
