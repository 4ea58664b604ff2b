//! Finds threads that are neither OpenMP's nor rayon's, whose races are not checked.

use std::path::Path;
use std::sync::LazyLock;

use advisor_program::{Built, fetched_package};
use advisor_results::verify::Verification;
use advisor_results::waits::Waits;
use advisor_results::{Language, Warning};
use regex::Regex;

use crate::changes::Changes;

static STARTS_THREAD: LazyLock<Regex> = LazyLock::new(|| {
    let c = r"\b(pthread_create|thrd_create|fork|clone3)\s*\(|\bstd::(j?thread\b\s*[^:\s]|async\b|execution::par)|<j?thread>\s*\w|\btbb::";
    let rust = r"\bthread::(spawn|scope|Builder)\b|\b(crossbeam\w*|tokio)::(\w+::)*(spawn|scope)|\bThreadPool::new\b";
    Regex::new(&format!("{c}|{rust}")).expect("the pattern is valid")
});

fn starts_thread(line: &str) -> bool {
    let code = line
        .split("//")
        .next()
        .unwrap_or_default()
        .split("/*")
        .next()
        .unwrap_or_default()
        .trim_start();
    !["* ", "use ", "#include"].iter().any(|start| code.starts_with(start))
        && STARTS_THREAD.is_match(code)
}

/// `waits` is of a run in which OpenMP and rayon had `found.threads` threads.
pub fn hand_made(
    built: &Built,
    changes: &Changes,
    waits: &Waits,
    found: &Verification,
) -> Option<Warning> {
    let own_units = || built.units.iter().filter(|unit| fetched_package(&unit.main_file).is_none());
    let is_compiled =
        |file: &Path| own_units().any(|unit| unit.files.iter().any(|read| read == file));
    let added = changes.files().filter(|(path, _)| is_compiled(path)).find_map(|(path, file)| {
        file.new_lines().find(|(_, line)| starts_thread(line)).map(|(number, _)| (path, number))
    });
    let anywhere = || {
        own_units().flat_map(|unit| &unit.files).find_map(|path| {
            let text = std::fs::read(path).ok()?;
            let index = String::from_utf8_lossy(&text).lines().position(starts_thread)?;
            Some((path.as_path(), index as u32 + 1))
        })
    };
    let threads = waits.timeline.threads.len() as u64 + waits.timeline.omitted_threads;
    // Rayon's threads are beside the main one, and OpenMP's include it.
    let accounted_for = |is_rust: bool| match found.sites.iter().any(|site| {
        (site.language == Language::Rust) == is_rust
            && site.verdict != advisor_results::dependencies::Verdict::NotRun
    }) {
        true => u64::from(found.threads) - u64::from(!is_rust),
        false => 0,
    };
    let checked = 1 + accounted_for(true) + accounted_for(false);
    let message = "the program starts threads by hand, or through a library; their races were not checked, so run it under ThreadSanitizer too";
    let warning = Warning::new("hand-made-threads", message);
    match added.or_else(|| anywhere().filter(|_| threads > checked)) {
        Some((file, line)) => Some(warning.at(file.display().to_string(), line)),
        None => (checked == 1 && threads > 1).then_some(warning),
    }
}
