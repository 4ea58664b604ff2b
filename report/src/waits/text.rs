//! The text report: the answer, the concurrency, the objects, and what measuring cost.

use advisor_results::waits::{Harmless, Kind, Object};

use super::{Report, harmless_reason, with_kind};
use crate::text::{BAD, BOLD, count, counted, paragraph, printable, seconds, warnings};

const BAR_WIDTH: f64 = 50.0;
const MOST_LEVELS: usize = 12;
const MOST_SPANS: usize = 15;
const MOST_UNFINISHED: usize = 12;
/// The share of the elapsed time from which an object's idle core time is worth a sentence.
const TELLING_SHARE: f64 = 0.03;

impl Report<'_> {
    pub fn text(&self) -> String {
        let parts = [
            self.headline(),
            self.unfinished(),
            self.histogram(),
            self.table(),
            self.details(),
            self.spans(),
            self.footnotes(),
            warnings(&self.record.invocation, &self.record.warnings),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The answer, and the objects that were waited for.
    pub(crate) fn summary(&self) -> String {
        let parts = [self.headline(), self.table()];
        parts.into_iter().filter(|part| !part.is_empty()).map(|part| part + "\n").collect()
    }

    fn headline(&self) -> String {
        let found = self.found;
        let busy = found.average_running(found.cores);
        let text = format!(
            "{BOLD}Waits{BOLD:#}: {busy:.2} of {} busy on average, over {}\n",
            counted(found.cores.into(), "core"),
            seconds(found.elapsed_s)
        );
        let is_telling = |object: &&Object| object.lost_core_s >= TELLING_SHARE * found.elapsed_s;
        // A join lasts as long as whatever holds up the threads that it joins.
        let costliest = self.suspects().filter(is_telling).max_by(|a, b| {
            let is_cause = |object: &Object| object.kind != Kind::Join;
            is_cause(a).cmp(&is_cause(b)).then(a.lost_core_s.total_cmp(&b.lost_core_s))
        });
        let answer = match costliest {
            Some(object) if object.kind != Kind::Join => format!(
                "The costliest wait is for {}, which left cores idle for {}.",
                with_kind(object),
                seconds(object.lost_core_s)
            ),
            _ if found.concurrency_s.is_empty() => return text,
            _ if busy >= 0.9 * f64::from(found.cores) => {
                "No wait left a core idle for long.".into()
            }
            _ => "No wait explains the idle cores: too few threads had work. `advisor survey` \
                  shows the loops that are still serial."
                .into(),
        };
        let holder = costliest.and_then(|object| self.holder(object));
        text + &paragraph("", &answer) + &holder.map(|it| paragraph("", &it)).unwrap_or_default()
    }

    fn unfinished(&self) -> String {
        let waits = &self.found.unfinished;
        if waits.is_empty() {
            return String::new();
        }
        let mut text = format!("{BOLD}Still waiting when the program was ended{BOLD:#}\n");
        for wait in waits.iter().take(MOST_UNFINISHED) {
            let object = &self.found.objects[wait.object];
            let holder = wait.holder.map(|tid| format!(", which thread {tid} holds"));
            let sentence = format!(
                "thread {} ({}) had waited {} for {}{}",
                wait.tid,
                wait.thread,
                seconds(wait.wait_s),
                with_kind(object),
                holder.unwrap_or_default()
            );
            text += &paragraph("  ", &sentence);
            text += &self.stack_lines(wait.stack);
        }
        if waits.len() > MOST_UNFINISHED {
            text += &format!("  and {} more\n", waits.len() - MOST_UNFINISHED);
        }
        if let Some(cycle) = self.cycle_of_holders() {
            let chain: Vec<_> = cycle.iter().map(|tid| format!("thread {tid}")).collect();
            let sentence =
                format!("{} waits for {}", chain[0], chain[1..].join(", which waits for "));
            text += &paragraph(&format!("{BAD}deadlock{BAD:#}: "), &sentence);
        }
        text
    }

    /// Threads that each wait for a lock that the next holds. The last is the first again.
    fn cycle_of_holders(&self) -> Option<Vec<i32>> {
        let waits = &self.found.unfinished;
        let holder = |tid: &i32| waits.iter().find(|wait| wait.tid == *tid)?.holder;
        waits.iter().find_map(|wait| {
            let chain: Vec<_> =
                std::iter::successors(Some(wait.tid), holder).take(waits.len() + 1).collect();
            let back = chain[1..].iter().position(|&tid| tid == wait.tid)?;
            Some(chain[..back + 2].to_vec())
        })
    }

    fn histogram(&self) -> String {
        let (levels, cores) = (&self.found.concurrency_s, self.found.cores as usize);
        let watched_s: f64 = levels.iter().sum();
        if watched_s <= 0.0 {
            return String::new();
        }
        let (within, beyond) = levels.split_at(levels.len().min(cores + 1));
        let step = within.len().div_ceil(MOST_LEVELS);
        let rows = within.chunks(step).enumerate().map(|(row, times)| {
            let label = match (row * step, times.len()) {
                (first, 1) => first.to_string(),
                (first, width) => format!("{first} to {}", first + width - 1),
            };
            (label, times.iter().sum::<f64>())
        });
        let surplus = (!beyond.is_empty()).then(|| (format!("over {cores}"), beyond.iter().sum()));
        let mut text = format!("{BOLD}Threads running   Elapsed{BOLD:#}\n");
        for (label, time_s) in rows.chain(surplus) {
            let share = (time_s / watched_s).clamp(0.0, 1.0);
            let bar = "█".repeat((share * BAR_WIDTH).round() as usize);
            let line =
                format!("{label:>15}  {:>8}  {:5.1}%  {bar}", seconds(time_s), share * 100.0);
            text += line.trim_end();
            text.push('\n');
        }
        text
    }

    fn spans(&self) -> String {
        let spans = &self.found.spans;
        if spans.is_empty() {
            return String::new();
        }
        let mut text = format!("{BOLD}   Total       Count   Longest  ITT task or frame{BOLD:#}\n");
        for span in spans.iter().take(MOST_SPANS) {
            let name = match &span.task {
                Some(task) => format!("task {task} in {}", span.domain),
                None => format!("frame of {}", span.domain),
            };
            let (total, longest) = (seconds(span.total_s), seconds(span.longest_s));
            text += &paragraph(
                &format!("{total:>8}  {:>10}  {longest:>8}  ", count(span.count)),
                &name,
            );
        }
        if spans.len() > MOST_SPANS {
            text += &format!("The JSON report has {} more.\n", spans.len() - MOST_SPANS);
        }
        text
    }

    fn footnotes(&self) -> String {
        let mut text = String::new();
        for reason in [Harmless::IdlePool, Harmless::BehindLock] {
            let objects = self.harmless().filter(|object| object.harmless == Some(reason));
            let wait_s: f64 = objects.map(|object| object.wait_s).sum();
            if wait_s > 0.0 {
                let sentence = format!("{} of {}.", seconds(wait_s), harmless_reason(reason));
                text += &paragraph("Not listed: ", &sentence);
            }
        }
        let mut names: Vec<_> = self.found.timeline.threads.iter().map(|one| &*one.name).collect();
        let threads = names.len() as u64 + self.found.timeline.omitted_threads;
        names.sort_unstable();
        names.dedup();
        let shown = names.iter().take(MOST_LEVELS).map(|name| printable(name)).collect::<Vec<_>>();
        let more = if names.len() > MOST_LEVELS { ", …" } else { "" };
        if threads > 0 {
            let seen = format!("{} seen: {}{more}.", counted(threads, "thread"), shown.join(", "));
            text += &paragraph("", &seen);
        }
        let overhead = self.found.overhead;
        let sentence = format!(
            "{} in the program to record its waits, and {} of Advisor's CPU time to watch it.",
            seconds(overhead.recording_s),
            seconds(overhead.watching_s)
        );
        text + &paragraph("Overhead: ", &sentence)
    }
}
