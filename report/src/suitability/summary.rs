//! The text report as a whole.

use advisor_results::suitability::Model;

use super::advice::model_name;
use super::{Report, SiteWords, times};
use crate::text::{self, BOLD, counted, paragraph, seconds};

impl Report<'_> {
    pub fn text(&self) -> String {
        let mut sections: Vec<_> = self.site_words().iter().map(SiteWords::text).collect();
        sections.extend(self.remarks());
        sections.push(text::warnings(&self.record.invocation, &self.record.warnings));
        sections.push(self.next_command());
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    /// The paragraphs that follow the sites, with ANSI styles.
    pub fn remarks(&self) -> Vec<String> {
        match self.forecast.sites.iter().filter(|site| site.best.is_some()).count() {
            0 => {
                vec![format!("No site was timed in a run of {}.\n", seconds(self.found.elapsed_s))]
            }
            1 => vec![self.assumptions()],
            _ => vec![self.combined(), self.assumptions()],
        }
    }

    fn combined(&self) -> String {
        let figures: Vec<_> = self
            .forecast
            .combined
            .iter()
            .map(|all| format!("{} on {}", times(all.program_speedup), all.threads))
            .collect();
        let text = format!("the program would run {} threads.", figures.join(", "));
        paragraph(&format!("{BOLD}all sites together{BOLD:#}: "), &text)
    }

    fn assumptions(&self) -> String {
        let scenario = self.scenario;
        let mut models: Vec<Model> =
            self.forecast.sites.iter().filter_map(|site| Some(site.best?.policy.model)).collect();
        models.sort_by_key(|&model| model_name(model));
        models.dedup();
        let mut text = String::new();
        for model in models {
            let name = model_name(model);
            text += &match scenario.machine.overheads(model).measured_on_cores {
                0 => format!(
                    "The overheads of {name} are default figures; `advisor calibrate` measures them for later runs. "
                ),
                cores => format!("The overheads of {name} were measured on {cores} cores. "),
            };
        }
        if scenario.threads.last().is_some_and(|&threads| threads > scenario.machine.cores) {
            let cores = counted(scenario.machine.cores.into(), "core");
            text += &format!(
                "The machine has {cores}; more threads suppose a larger one with the same speed. "
            );
        }
        let what_ifs = [
            (scenario.without_contention, "no lock contention".to_owned()),
            (scenario.without_site_overhead, "no site overhead".to_owned()),
            (scenario.without_task_overhead, "no task overhead".to_owned()),
            (scenario.without_lock_overhead, "no lock overhead".to_owned()),
            (
                scenario.iterations_factor != 1,
                format!("{} times as many tasks", scenario.iterations_factor),
            ),
            (
                scenario.duration_factor != 1.0,
                format!("tasks {} times as long", scenario.duration_factor),
            ),
            (scenario.machine != self.found.machine, "the machine in the file".to_owned()),
        ];
        let what_ifs: Vec<_> =
            what_ifs.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect();
        if !what_ifs.is_empty() {
            text += &format!("The figures suppose {}.", what_ifs.join(", "));
        }
        paragraph("", text.trim_end())
    }

    pub fn next_command(&self) -> String {
        let worthwhile: Vec<_> =
            self.sites().filter(|(_, forecast)| forecast.is_worthwhile).collect();
        if worthwhile.is_empty() {
            return String::new();
        }
        let chosen = worthwhile.iter().filter_map(|(site, _)| site.chosen_as.as_deref());
        let arguments: Vec<_> = ["dependencies"]
            .into_iter()
            .chain(chosen.flat_map(|choice| ["--loop", choice]))
            .collect();
        let invocation = &self.record.invocation;
        let is_rebuildable = invocation.build.is_some()
            || invocation.command.first().is_some_and(|name| name.ends_with("cargo"));
        let condition =
            if is_rebuildable { "" } else { ", adding --build with your build command" };
        let command = text::next_command(invocation, &arguments);
        format!("These figures say nothing of races. Find those next{condition}:\n  {command}\n")
    }
}
