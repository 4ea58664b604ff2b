//! The report of `advisor compare` for a prediction and a run of the threaded program.

use advisor_results::suitability::{Forecast, Suitability};
use advisor_results::waits::gain::{Split, Threaded};
use advisor_results::{Record, Warning};
use anyhow::Result;
use serde::Serialize;

use super::with_kind;
use crate::formats;
use crate::suitability::{policy_name, times};
use crate::text::{BOLD, counted, next_command, paragraph, seconds, warnings};

/// A difference within this part of the predicted time is no more than runs vary by.
const TOLERANCE: f64 = 0.1;

pub struct Gain<'a> {
    /// Of the serial program, and of the threaded one.
    pub records: [&'a Record; 2],
    pub serial: &'a Suitability,
    pub run: Threaded<'a>,
    /// For `threads` alone.
    pub forecast: &'a Forecast,
    pub threads: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Cause {
    SerialWork,
    ExtraWork,
    Locks,
    OtherWaits,
    Idle,
}

#[derive(Serialize)]
struct Part<'a> {
    cause: Cause,
    predicted_s: f64,
    achieved_s: f64,
    difference_s: f64,
    /// The costliest, for a cause that is waiting.
    object: Option<&'a str>,
}

impl Gain<'_> {
    fn splits(&self) -> [Split; 2] {
        [
            Split::predicted(self.serial, self.forecast, self.threads),
            Split::achieved(self.serial, self.run, self.threads),
        ]
    }

    fn is_survey(&self) -> bool {
        matches!(self.run, Threaded::Survey(_))
    }

    fn parts(&self) -> Vec<Part<'_>> {
        let splits = self.splits();
        let part = |cause, time_s: fn(&Split) -> f64| {
            let [predicted_s, achieved_s] = splits.each_ref().map(time_s);
            let is_waiting = matches!(cause, Cause::Locks | Cause::OtherWaits) && achieved_s > 0.0;
            let object = self.run.costliest(cause == Cause::Locks).filter(|_| is_waiting);
            let (difference_s, object) = (achieved_s - predicted_s, object.map(|it| &*it.name));
            Part { cause, predicted_s, achieved_s, difference_s, object }
        };
        let mut parts = vec![
            part(Cause::SerialWork, |it| it.even_s),
            part(Cause::ExtraWork, |it| it.extra_work_s),
        ];
        if self.is_survey() {
            parts.push(part(Cause::Idle, |it| it.locks_s + it.other_waits_s + it.idle_s));
        } else {
            parts.push(part(Cause::Locks, |it| it.locks_s));
            parts.push(part(Cause::OtherWaits, |it| it.other_waits_s));
            parts.push(part(Cause::Idle, |it| it.idle_s));
        }
        parts
    }

    pub fn text(&self) -> String {
        let [predicted_s, achieved_s] = self.splits().map(|split| split.elapsed_s());
        let serial_s = self.serial.elapsed_s;
        let mut text = format!(
            "{BOLD}Predicted {}, achieved {}{BOLD:#} with {}; the serial program took {}\n",
            times(serial_s / predicted_s),
            times(serial_s / achieved_s),
            counted(self.threads.into(), "thread"),
            seconds(serial_s)
        );
        text += &self.answer(predicted_s, achieved_s);
        text += &format!("\n{BOLD}Predicted  Achieved  Difference  Elapsed time{BOLD:#}\n");
        let row = |predicted_s: f64, achieved_s: f64, name: &str| {
            // Far below this, figures are only rounding.
            let shown = |time_s: f64| if time_s.abs() < 1e-4 * serial_s { 0.0 } else { time_s };
            let difference_s = shown(achieved_s - predicted_s);
            let sign = if difference_s > 0.0 { "+" } else { "" };
            let [predicted, achieved] = [predicted_s, achieved_s].map(|it| seconds(shown(it)));
            let difference = sign.to_owned() + &seconds(difference_s);
            format!("{predicted:>9}  {achieved:>8}  {difference:>10}  {name}\n")
        };
        for part in self.parts() {
            text += &row(part.predicted_s, part.achieved_s, self.name(part.cause));
        }
        text += &row(predicted_s, achieved_s, "total");
        let mut policies: Vec<_> = self
            .forecast
            .sites
            .iter()
            .filter_map(|it| Some(policy_name(it.best?.policy)))
            .collect();
        policies.sort_unstable();
        policies.dedup();
        let assumed = format!(
            "The prediction is for {}. If the program differs, give --threads, --model or \
             --schedule. Both runs must have had the same input.",
            policies.join(" and ")
        );
        text + "\n"
            + &paragraph("", &assumed)
            + &warnings(&self.records[1].invocation, &self.warnings())
    }

    fn name(&self, cause: Cause) -> &'static str {
        match cause {
            Cause::SerialWork => "the serial program's work, shared evenly",
            Cause::ExtraWork => "extra work: overhead, and slower memory",
            Cause::Locks => "waiting for locks",
            Cause::OtherWaits => "waiting for channels, conditions, sleeps and I/O",
            Cause::Idle if self.is_survey() => "idle threads: serial code, imbalance and waits",
            Cause::Idle => "idle threads: serial code and imbalance",
        }
    }

    fn answer(&self, predicted_s: f64, achieved_s: f64) -> String {
        let lost_s = achieved_s - predicted_s;
        let parts = self.parts().into_iter();
        let greatest = parts.max_by(|a, b| a.difference_s.total_cmp(&b.difference_s));
        let Some(part) = greatest.filter(|_| lost_s > TOLERANCE * predicted_s) else {
            let verb = if lost_s < -TOLERANCE * predicted_s { "beat" } else { "met" };
            return format!("The threaded program {verb} the prediction.\n");
        };
        let (cause, verb) = match (part.cause, self.run.costliest(part.cause == Cause::Locks)) {
            (Cause::Locks | Cause::OtherWaits, Some(object)) => {
                (format!("waiting, mostly for {}.", with_kind(object)), None)
            }
            (Cause::Idle, _) if self.is_survey() => {
                ("idle threads. To see what they wait for:".to_owned(), Some("waits"))
            }
            (Cause::Idle, _) => (
                "threads with nothing to do. To see the loops that are still serial, and the \
                 cores that the others use:"
                    .to_owned(),
                Some("survey"),
            ),
            _ if self.is_survey() => (
                "work that the serial program did not do, which in a survey includes spinning at \
                 locks and barriers. To tell them apart:"
                    .to_owned(),
                Some("waits"),
            ),
            _ => (
                "work that the serial program did not do, such as false sharing, spinning or \
                 waiting for memory. To see which loops grew, compare surveys of both programs:"
                    .to_owned(),
                Some("survey"),
            ),
        };
        let sentence = format!(
            "It took {} longer than predicted. The greatest part, {}, is {cause}",
            seconds(lost_s),
            seconds(part.difference_s)
        );
        let command =
            verb.map(|verb| format!("  {}\n", next_command(&self.records[1].invocation, &[verb])));
        paragraph("", &sentence) + &command.unwrap_or_default()
    }

    pub fn json(&self) -> Result<String> {
        let [predicted_s, achieved_s] = self.splits().map(|split| split.elapsed_s());
        let report = serde_json::json!({
            "schema": formats::SCHEMA,
            "kind": "compare",
            "program_exit": null,
            "warnings": self.warnings(),
            "threads": self.threads,
            "serial_s": self.serial.elapsed_s,
            "predicted_s": predicted_s,
            "achieved_s": achieved_s,
            "predicted_speedup": self.serial.elapsed_s / predicted_s,
            "achieved_speedup": self.serial.elapsed_s / achieved_s,
            "parts": self.parts(),
        });
        Ok(serde_json::to_string_pretty(&report)? + "\n")
    }

    pub fn csv(&self) -> Result<String> {
        let cells = |part: Part| {
            let cause = serde_json::json!(part.cause).as_str().unwrap_or_default().to_owned();
            let times = [part.predicted_s, part.achieved_s, part.difference_s];
            let times = times.map(|time_s| format!("{time_s:.6}"));
            [cause]
                .into_iter()
                .chain(times)
                .chain([part.object.unwrap_or_default().into()])
                .collect()
        };
        let header = ["cause", "predicted_s", "achieved_s", "difference_s", "object"];
        formats::csv(&header, self.parts().into_iter().map(cells))
    }

    /// What limits either result limits their comparison.
    fn warnings(&self) -> Vec<Warning> {
        let mut all = Vec::new();
        for (record, which) in self.records.iter().zip(["serial", "threaded"]) {
            all.extend(record.warnings.iter().map(|warning| Warning {
                message: format!("{which} run: {}", warning.message),
                ..warning.clone()
            }));
        }
        let [serial, threaded] = self.records;
        if serial.program_exit != threaded.program_exit {
            let message = "the two runs ended differently, so they may not have done the same work";
            all.push(Warning::new("different-runs", message));
        }
        if self.threads == 1 {
            let message = "only one thread had both work and a core; check that the threaded \
                           program was run, and built with its runtime's flag, such as -fopenmp";
            all.push(Warning::new("one-thread", message));
        }
        all
    }
}
