//! What to do about a problem, in rayon's terms or OpenMP's.

use advisor_results::Language;
use advisor_results::dependencies::{Combination, Cure, Problem, ProblemKind, Storage};

/// What it is called, OpenMP's operator, and rayon's way.
fn spelling(combination: Combination) -> (&'static str, &'static str, &'static str) {
    match combination {
        Combination::Sum => ("a sum", "+", ".sum()"),
        Combination::Product => ("a product", "*", ".product()"),
        Combination::Min => ("a minimum", "min", ".reduce_with(|a, b| a.min(b))"),
        Combination::Max => ("a maximum", "max", ".reduce_with(|a, b| a.max(b))"),
        Combination::BitAnd => ("a bitwise and", "&", ".reduce(|| !0, |a, b| a & b)"),
        Combination::BitOr => ("a bitwise or", "|", ".reduce(|| 0, |a, b| a | b)"),
        Combination::BitXor => ("a bitwise xor", "^", ".reduce(|| 0, |a, b| a ^ b)"),
        Combination::And => ("a logical and", "&&", ".all(…)"),
        Combination::Or => ("a logical or", "||", ".any(…)"),
        Combination::Flag | Combination::Witness => ("", "", ""),
    }
}

fn reduction(problem: &Problem, combination: Combination, is_rust: bool) -> String {
    let (name, (what, operator, method)) = (problem.full_name(), spelling(combination));
    match (combination, is_rust, problem.is_element) {
        (Combination::Flag, true, _) => "tasks only set one value: make it an atomic, or have each task return whether it would".into(),
        (Combination::Flag, false, _) => "tasks only set one value: put `#pragma omp atomic write` before the store".into(),
        (Combination::Witness, true, _) => "it goes with a minimum or maximum: keep both in a tuple, and pick with `.reduce_with(…)`, preferring the earlier".into(),
        (Combination::Witness, false, _) => "it goes with a minimum or maximum: keep both in a struct, with `#pragma omp declare reduction`, preferring the lower index".into(),
        (_, true, false) => format!("{what}: have each task return its part, and combine them with `{method}`"),
        (_, true, true) => format!("{what} in each element: give each thread its own `{name}` with `.fold(…)`, and merge them with `.reduce(…)`"),
        (_, false, is_element) => {
            let what = if is_element { format!("{what} in each element") } else { what.to_owned() };
            // OpenMP's `min` and `max` start from a finite number, and `atomic` has neither.
            let is_extreme = matches!(combination, Combination::Min | Combination::Max);
            let exclusion = if is_extreme || matches!(combination, Combination::And | Combination::Or) { "critical" } else { "atomic" };
            match problem.storage {
                Storage::Variable | Storage::Array => {
                    let caveat = if is_extreme && problem.is_float { ", which starts from the largest finite number, so an infinite result is lost" } else { "" };
                    format!("{what}: give each thread its own with `reduction({operator}:{name})`{caveat}")
                }
                Storage::Object if !is_element => format!("{what}: give each thread a `{name}` of its own, and combine them under `#pragma omp critical`"),
                _ => format!("{what}: put `#pragma omp {exclusion}` before each update of `{name}`, or give each thread a copy and combine them afterwards"),
            }
        }
    }
}

/// A clause makes a copy of the variable, which neither a callee nor a pointer would lead to.
fn scratch(problem: &Problem, keeps_last: bool) -> String {
    let name = problem.full_name();
    let last = if keeps_last {
        "; the code after the loop needs the last iteration's contents, so copy those back"
    } else {
        ""
    };
    match (&problem.storage, keeps_last) {
        (Storage::Variable, true) => format!(
            "a temporary whose last value is used: add `firstprivate({name}) lastprivate({name})`"
        ),
        (Storage::Variable, false) => {
            format!("a temporary: declare it in the loop, or add `private({name})`")
        }
        (Storage::Array | Storage::Object, true) => format!(
            "scratch space whose last contents are used: add `firstprivate({name}) lastprivate({name})`"
        ),
        (Storage::Array | Storage::Object, false) => {
            format!("scratch space: declare it in the loop, or add `firstprivate({name})`")
        }
        (Storage::Global, _) => format!(
            "scratch space that a callee uses: put `#pragma omp threadprivate({name})` after its declaration, or make it a local and pass it on{last}"
        ),
        _ => format!(
            "scratch space: give each thread its own copy of the memory that `{name}` stands for, allocated inside `#pragma omp parallel`{last}"
        ),
    }
}

fn by_kind(kind: ProblemKind) -> &'static str {
    match kind {
        ProblemKind::EarlyExit => {
            "later iterations would already be running: search first and work afterwards, or let the loop run to its end"
        }
        ProblemKind::LockHierarchyViolation => {
            "threads could deadlock: take the locks in one order everywhere"
        }
        ProblemKind::DanglingLock => "release the lock before its task ends",
        ProblemKind::MissingSiteEnd => "end the site on every way out of it",
        ProblemKind::MissingTaskEnd => "end the task on every way out of it",
        _ => "begin a task before ending it",
    }
}

pub fn help(problem: &Problem, language: Language) -> String {
    let (name, is_rust) = (problem.full_name(), language == Language::Rust);
    let either = |rust: String, c: String| if is_rust { rust } else { c };
    match &problem.cure {
        Cure::Reduction(combination) => reduction(problem, *combination, is_rust),
        Cure::Private { keeps_last: true } => either(
            format!("scratch space whose last value is used: declare `{name}` in the task, and keep the last task's"),
            scratch(problem, true),
        ),
        Cure::Private { .. } => either(
            format!("scratch space: declare `{name}` in the task, or make one for each thread with `.for_each_init(…)`"),
            scratch(problem, false),
        ),
        Cure::Restored => either(
            format!("each iteration leaves `{name}` as it found it: declare it in the task"),
            format!("each iteration leaves it as it found it: give each thread its own with `firstprivate({name})`"),
        ),
        Cure::SharedCount => "tasks only count references: use `Arc` in place of `Rc`".into(),
        Cure::PackedBits => format!("`{name}` packs its elements into bits, so neighbours share a word: use `std::vector<char>`"),
        Cure::Reentrant { function } => format!("the library keeps the result in one place for all threads: call `{function}`, which puts it in a variable of yours"),
        Cure::Induction { step } if problem.is_float => format!("it moves by {step} in each iteration: compute it from the counter, which may change the rounding"),
        Cure::Induction { step } if !is_rust && problem.storage != Storage::Variable => format!("it moves by {step} in each iteration: compute it from the counter, and pass it to the code that uses it"),
        Cure::Induction { step } => either(
            format!("it moves by {step} in each iteration: compute it from the index that `.enumerate()` gives"),
            format!("it moves by {step} in each iteration: compute it from the counter, or add `linear({name}:{step}) schedule(static)`"),
        ),
        Cure::CollectAppends => either(
            "an ordered append: have each task return its items, and gather them with `.collect()` or `par_extend`".into(),
            "an ordered append: store each task's items in a slot of its own and append them afterwards, or use `#pragma omp ordered`".into(),
        ),
        Cure::CollectOutput => either(
            "output in order: have each task return its text, `.collect()` them, and print afterwards".into(),
            "output in order: store each task's results and print them afterwards, or use `#pragma omp ordered`".into(),
        ),
        Cure::CollectItems => either(
            "`.collect()` the items into a `Vec` first, and use `.into_par_iter()` on that".into(),
            "gather the items in an array first, or start an `#pragma omp task` for each".into(),
        ),
        Cure::Copy => either(
            format!("tasks need the old values: read from `{name}.clone()`, taken before the loop"),
            format!("tasks need the old values: read from a copy of `{name}` taken before the loop"),
        ),
        Cure::Lock => either(
            "the order does not matter: put it in a `Mutex`, or `.fold(…)` one for each thread and merge them".into(),
            "the order does not matter: put every use under one `#pragma omp critical`".into(),
        ),
        Cure::Barrier => "nothing makes one wait for the other: remove the `nowait` between them, or add `#pragma omp barrier` (`master` has none of its own)".into(),
        Cure::Recurrence => "no remedy: each task's result depends on the order in which they run".into(),
        Cure::LastWriteIsRead => "no remedy: the code after the site reads what the last writer left, and that is not always the last task".into(),
        Cure::HiddenState => "no remedy keeps the result: the library carries state from each call to the next; call it before the loop, or give each task state of its own".into(),
        Cure::TasksSteer => "no remedy: the tasks change what the loop goes through, or when it ends".into(),
        Cure::None => by_kind(problem.kind).into(),
    }
}
