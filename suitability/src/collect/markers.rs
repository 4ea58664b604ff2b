//! The variants whose markers call the timing runtime.

use advisor_program::Variant;
use advisor_runtime::{mark, timing};
use advisor_source::Marks;

const CONSTANTS: [(&str, usize); 10] = [
    ("SITE_BEGIN", mark::SITE_BEGIN),
    ("TASK_BEGIN", mark::TASK_BEGIN),
    ("TASK_END", mark::TASK_END),
    ("ITERATION_TASK", mark::ITERATION_TASK),
    ("LOCK_ACQUIRE", mark::LOCK_ACQUIRE),
    ("LOCK_RELEASE", mark::LOCK_RELEASE),
    ("GUARD_STRIDE", timing::GUARD_STRIDE),
    ("DEPTH_BITS", timing::DEPTH_BITS),
    ("GUARD_END", timing::GUARD_END),
    ("COUNTED_ITERATION", timing::COUNTED_ITERATION),
];

pub(super) fn timed_variant(marks: Marks) -> Variant {
    let times_tasks = marks == Marks::Tasks;
    let mut c = format!("#define __ADVISOR_TIMES_TASKS {}\n", u8::from(times_tasks));
    let mut rust = format!("const TIMES_TASKS: bool = {times_tasks};\n");
    for (name, value) in CONSTANTS {
        c += &format!("#define __ADVISOR_{name} {value}\n");
        rust += &format!("const {name}: usize = {value};\n");
    }
    Variant {
        name: "timed".into(),
        c_prelude: Some(c + include_str!("../../markers/timed.h")),
        rust_support: Some(include_str!("../../markers/timed.rs").to_owned() + &rust),
        drop_static: true,
        ..Variant::default()
    }
}
