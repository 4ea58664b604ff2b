//! One site in the text report: the answer, the chart, where the rest of the gain goes, and advice.

use advisor_results::suitability::{Prediction, Schedule, Site, SiteForecast, fastest};

use super::advice::{self, limit_name, policy_name, schedule_name};
use super::{Report, times};
use crate::text::{BAD, BOLD, GOOD, count, counted, paragraph, printable, seconds};

const BAR_WIDTH: f64 = 24.0;
const BAR_ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// All that is said of a site that was timed.
pub struct SiteWords<'a> {
    pub predictions: &'a [Prediction],
    pub place: String,
    pub statistics: String,
    pub notes: Vec<String>,
    pub recommended: Advice,
    /// For each of `predictions`.
    pub alternatives: Vec<Advice>,
}

/// What is said of one thread count and one policy.
pub struct Advice {
    pub prediction: Prediction,
    /// No other policy is clearly faster on this many threads.
    pub is_fastest: bool,
    /// With ANSI styles.
    pub answer: String,
    pub losses: String,
    pub help: Vec<String>,
}

impl SiteWords<'_> {
    pub(super) fn text(&self) -> String {
        let Advice { prediction, answer, losses, help, .. } = &self.recommended;
        let mut text = format!("{answer}  --> {}\n", printable(&self.place));
        text += &paragraph("  ", &self.statistics);
        text += &format!("\n{}\n", chart(self.predictions, prediction));
        text += &paragraph("  ", losses);
        text.extend(self.notes.iter().map(|note| paragraph("  = note: ", note)));
        text.extend(help.iter().map(|help| paragraph("  = help: ", help)));
        text
    }
}

impl Report<'_> {
    /// The greatest gain first.
    pub fn site_words(&self) -> Vec<SiteWords<'_>> {
        let words = self.sites().filter_map(|(site, forecast)| {
            let best = forecast.best?;
            let hazards =
                forecast.hazards.iter().filter_map(|hazard| Some(advice::hazard(hazard)?.1));
            let alternatives = forecast.predictions.iter();
            Some(SiteWords {
                predictions: &forecast.predictions,
                place: self.place(&site.file, site.line),
                statistics: self.statistics(site),
                notes: advice::notes(forecast).into_iter().chain(hazards).collect(),
                recommended: self.advice(site, forecast, best),
                alternatives: alternatives.map(|&it| self.advice(site, forecast, it)).collect(),
            })
        });
        let mut words: Vec<_> = words.collect();
        let gain = |words: &SiteWords| words.recommended.prediction.program_speedup;
        words.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        words
    }

    fn advice(&self, site: &Site, forecast: &SiteForecast, prediction: Prediction) -> Advice {
        let has_threads = |other: &Prediction| other.threads == prediction.threads;
        let has_policy = |other: Prediction| other.policy == prediction.policy;
        let best = forecast.best.filter(has_threads);
        let rivals = forecast.predictions.iter().copied().filter(has_threads);
        let is_recommended = best.is_some_and(has_policy);
        let is_worthwhile =
            if is_recommended { forecast.is_worthwhile } else { prediction.is_worthwhile() };
        Advice {
            prediction,
            is_fastest: best.or_else(|| fastest(rivals)).is_some_and(has_policy),
            answer: answer(site, is_worthwhile, &prediction),
            losses: losses(&prediction),
            help: self.help(site, forecast, &prediction),
        }
    }

    fn statistics(&self, site: &Site) -> String {
        let share = 100.0 * site.serial_s / site.concurrency / self.found.elapsed_s;
        let mut text = format!(
            "{} ({share:.1}% of the run) in {}, with {}",
            seconds(site.serial_s),
            counted(site.instances, "instance"),
            counted(site.tasks, "task")
        );
        if site.tasks > 0 {
            text += &format!(": mean {}", seconds(site.mean_task_s));
        }
        // Among short tasks, the longest only shows when the program was interrupted.
        if site.mean_task_s > 1e-6 || site.longest_task_s > site.serial_s / 64.0 {
            text += &format!(", longest {}", seconds(site.longest_task_s));
        }
        text
    }
}

fn answer(site: &Site, is_worthwhile: bool, best: &Prediction) -> String {
    let (name, threads) = (&site.name, counted(best.threads.into(), "thread"));
    let (program, policy) = (times(best.program_speedup), policy_name(best.policy));
    if is_worthwhile {
        let text = format!(
            "threading `{name}` would make the program {program} as fast on {threads}, with {policy}"
        );
        return paragraph(&format!("{GOOD}worth it{GOOD:#}: "), &text);
    }
    let outcome =
        if best.site_speedup < 0.98 { "would slow the program down" } else { "would gain little" };
    let text = format!("threading `{name}` {outcome}: {program} on {threads}, with {policy}");
    paragraph(&format!("{BAD}not worth it{BAD:#}: "), &text)
}

/// A row for each thread count: the site's speedup under each schedule, and the program's under the
/// best of them.
fn chart(predictions: &[Prediction], best: &Prediction) -> String {
    let rows: Vec<_> = predictions.chunk_by(|a, b| a.threads == b.threads).collect();
    let greatest =
        predictions.iter().map(|prediction| prediction.program_speedup).fold(2.0, f64::max);
    let heading = |prediction: &Prediction| match prediction.policy.schedule {
        Schedule::Stealing => format!("{:>9}", "Site"),
        schedule => format!("{:>9}", schedule_name(schedule)),
    };
    let headings: String = rows.first().into_iter().copied().flatten().map(heading).collect();
    let mut text = format!("  {BOLD}Threads{headings}  Program{:26}Limit{BOLD:#}\n", "");
    for row in rows {
        let candidates = row.iter().chain(Some(best).filter(|best| best.threads == row[0].threads));
        let shown = candidates
            .max_by(|a, b| a.program_speedup.total_cmp(&b.program_speedup))
            .unwrap_or(best);
        let sites: String =
            row.iter().map(|prediction| format!("{:>9}", times(prediction.site_speedup))).collect();
        let eighths =
            (8.0 * BAR_WIDTH * (shown.program_speedup / greatest).min(1.0)).round() as usize;
        let bar = "█".repeat(eighths / 8) + BAR_ENDS[eighths % 8];
        let (threads, program) = (count(shown.threads.into()), times(shown.program_speedup));
        text +=
            &format!("  {threads:>7}{sites}{program:>9} {bar:<25}{}\n", limit_name(shown.limit));
    }
    text
}

fn losses(best: &Prediction) -> String {
    let mut losses: Vec<_> = best.losses.iter().filter(|(_, loss)| *loss >= 0.005).collect();
    losses.sort_by(|a, b| b.1.total_cmp(&a.1));
    let losses: Vec<_> =
        losses.iter().map(|(limit, loss)| format!("{} {loss:.2}", limit_name(*limit))).collect();
    let lost = if losses.is_empty() { "nothing".into() } else { losses.join(", ") };
    format!("Lost from the ideal {}×: {lost}", best.threads)
}
