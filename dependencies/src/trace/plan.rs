//! What the tracer knows about the build that it runs, and its limits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use advisor_debuginfo::{Binary, FileAddress, Location};
use advisor_program::Marked;
use advisor_source::{MarkedFile, MarkedSite, Position};

use super::windows::Sampling;
use crate::observation::MarkPlace;

#[derive(Debug, Clone, Copy)]
pub struct TimeLimit {
    /// From the first site on. After it the program runs on untraced.
    pub tracing: Duration,
    /// How long it may run on for, before it is killed.
    pub grace: Option<Duration>,
}

pub struct Plan {
    files: BTreeMap<PathBuf, MarkedFile>,
    compiled: BTreeSet<PathBuf>,
    time_limit: Option<TimeLimit>,
    /// When a thread first reached a site.
    pub(super) start: OnceLock<Instant>,
    pub(super) has_ended: AtomicBool,
    pub sampling: Option<Sampling>,
    /// The files and lines of the sites that have had a window, and when the last of them had.
    sampled_sites: Mutex<BTreeSet<(String, u32)>>,
    all_sampled_at: OnceLock<Instant>,
    pub shadow_budget: usize,
    pub instance_limit: Option<u64>,
    /// Later launches run even if one fails.
    pub goes_on_after_failure: bool,
    /// To measure traffic through a cache of this size, instead of looking for conflicts.
    pub cache_bytes: Option<u64>,
}

/// The least of the machine's memory, a container's, and half of `ulimit -v`: a growing shadow
/// reserves twice what it uses.
fn usable_memory() -> usize {
    let mut addresses = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: both calls only answer a question, and `addresses` is a valid place for an answer.
    let machine = unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &raw mut addresses);
        libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE)
    };
    let container = ["memory.max", "memory/memory.limit_in_bytes"].into_iter().filter_map(|name| {
        std::fs::read_to_string(Path::new("/sys/fs/cgroup").join(name)).ok()?.trim().parse().ok()
    });
    container.fold(machine as usize, usize::min).min(addresses.rlim_cur as usize / 2)
}

impl Plan {
    pub fn new(marked: &Marked, time_limit: Option<TimeLimit>, cache_bytes: Option<u64>) -> Self {
        Self {
            files: marked.files.clone(),
            compiled: marked
                .built
                .units
                .iter()
                .flat_map(|unit| unit.files.iter().chain([&unit.main_file]))
                .cloned()
                .collect(),
            time_limit,
            start: OnceLock::new(),
            has_ended: AtomicBool::new(false),
            sampling: None,
            sampled_sites: Mutex::default(),
            all_sampled_at: OnceLock::new(),
            shadow_budget: usable_memory() / 2,
            instance_limit: None,
            goes_on_after_failure: false,
            cache_bytes,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    pub fn is_out_of_time(&self) -> bool {
        self.has_lasted(self.tracing_time())
    }

    /// Whether the program has run on untraced for as long as it may.
    pub fn is_overdue(&self) -> bool {
        let grace = self.time_limit.and_then(|limit| limit.grace);
        self.has_lasted(self.tracing_time().and_then(|time| time.checked_add(grace?)))
    }

    /// A sample ends before the time limit once it has something of each site.
    fn tracing_time(&self) -> Option<Duration> {
        let limit = self.time_limit?.tracing;
        let enough = || {
            let needed = self.all_sampled_at.get()?.duration_since(*self.start.get()?);
            Some(self.sampling.as_ref()?.enough.max(needed))
        };
        Some(enough().map_or(limit, |enough| enough.min(limit)))
    }

    pub(super) fn note_window(&self, site: &MarkPlace) {
        let mut sampled = self.sampled_sites.lock().unwrap_or_else(PoisonError::into_inner);
        sampled.insert((site.file.clone(), site.line));
        if self.sampling.iter().flat_map(|it| &it.awaited).all(|site| sampled.contains(site)) {
            self.all_sampled_at.get_or_init(Instant::now);
        }
    }

    fn has_lasted(&self, time: Option<Duration>) -> bool {
        self.start.get().zip(time).is_some_and(|(start, time)| start.elapsed() > time)
    }

    /// The name that the build knows a file by, if it read that file.
    pub fn compiled(&self, file: &Path) -> Option<&PathBuf> {
        self.compiled.get(file).or_else(|| self.compiled.get(&file.canonicalize().ok()?))
    }

    fn marked(&self, file: &Path) -> Option<&MarkedFile> {
        self.files.get(self.compiled(file)?)
    }

    /// Where a place in the traced build is in the user's file.
    pub fn original(&self, location: &Location) -> Position {
        let position = Position { line: location.line, column: location.column };
        self.marked(&location.file).map_or(position, |file| file.columns.original(position))
    }

    pub fn is_in_sharing_function(&self, file: &Path, line: u32) -> bool {
        self.marked(file)
            .is_some_and(|file| file.sharing_functions.iter().any(|lines| lines.contains(&line)))
    }

    /// Whether the function that starts at `start` and holds `address` has a site or a task.
    pub fn shares_frame(&self, binary: &Binary, start: FileAddress, address: FileAddress) -> bool {
        [start, address].into_iter().filter_map(|address| binary.frames(address).pop()).any(
            |frame| {
                frame.location.is_some_and(|at| {
                    let line = if at.line == 0 { frame.function_line } else { at.line };
                    self.is_in_sharing_function(&at.file, line)
                })
            },
        )
    }

    /// Gives a mark's place the full path of its file, which the compiler may have spelled otherwise.
    pub fn locate(&self, mut place: MarkPlace) -> MarkPlace {
        let parts = Path::new(&place.file).components();
        let tail: PathBuf = parts
            .rev()
            .take_while(|part| {
                !matches!(part, std::path::Component::ParentDir | std::path::Component::CurDir)
            })
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect();
        let candidates = || self.files.iter().filter(|(path, _)| path.ends_with(&tail));
        let with_site =
            candidates().find(|(_, file)| file.sites.iter().any(|site| site.line == place.line));
        let path = with_site.or(candidates().next()).map(|(path, _)| path);
        if let Some(path) = path
            .or_else(|| self.compiled(Path::new(&place.file)))
            .or_else(|| self.compiled.iter().find(|path| path.ends_with(&tail)))
        {
            place.file = path.display().to_string();
        }
        place
    }

    /// The site in the source that a mark at `place` begins.
    pub fn site(&self, place: &MarkPlace) -> Option<&MarkedSite> {
        let sites = &self.files.get(Path::new(&place.file))?.sites;
        // A macro call that spans lines may report its last.
        let near = sites.iter().filter(|site| (site.line..site.line + 4).contains(&place.line));
        near.max_by_key(|site| (site.line, site.name == place.name))
    }

    pub fn marks_advance(&self, place: &MarkPlace) -> bool {
        self.site(place).is_some_and(|site| site.iterations.is_some())
    }
}
