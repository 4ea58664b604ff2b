//! Turns the traces of OpenMP regions into a site for each loop, and one for the rest of a region.

mod afterwards;
mod races;
mod sorting;

use std::path::Path;

use advisor_program::Marked;
use advisor_results::Warning;
use advisor_results::dependencies::{Dependencies, Site, Verdict};
use advisor_source::tree::Node;
use advisor_source::{Index, SiteCode};

use super::sources::{self, Sources};
use super::{Case, STORED_LINES, empty_site, gaps, settle};
use crate::conflicts::team::Counts;
use crate::observation::{MarkPlace, Observation, SiteTrace, TeamTrace};
use crate::openmp::{Construct, Found, statement};
use crate::trace::Plan;
use sorting::Sorted;

fn is_at(found: &Found, place: &MarkPlace) -> bool {
    found.line == place.line && found.file == Path::new(&place.file)
}

/// A directive's site, as far as the traces so far tell.
struct Entry<'a> {
    found: &'a Found,
    node: Option<Node<'a>>,
    site: Site,
    most_tasks: u64,
    is_reached: bool,
    has_run_loop: bool,
}

impl<'a> Entry<'a> {
    fn new(found: &'a Found, index: &'a Index) -> Self {
        let node = index.file(&found.file).and_then(|file| statement(file, found));
        let is_loop =
            node.is_some_and(|node| node.loop_parts().is_some()) && found.construct.is_loop();
        let line = node.filter(|_| is_loop).map_or(found.line, Node::line);
        let what = match found.construct {
            construct if construct.is_loop() => "loop",
            Construct::Region => "region",
            _ => &found.name,
        };
        let name = match node.map(|node| node.function().name()).filter(|name| !name.is_empty()) {
            Some(function) => format!("{what} in {function}"),
            None => what.to_owned(),
        };
        let mut site =
            empty_site(&MarkPlace { name, file: found.file.display().to_string(), line });
        site.directive = Some(format!("omp {}", found.name));
        if let Some(node) = node {
            site.language = node.file.language();
            let lines = (found.line.min(line)..=node.positions().end.line).take(STORED_LINES);
            site.lines = lines.map(|line| (line, node.file.line(line))).collect();
        }
        Self { found, node, site, most_tasks: 0, is_reached: false, has_run_loop: false }
    }

    fn add(
        &mut self,
        trace: &'a SiteTrace,
        counts: Counts,
        sorted: &Sorted<'a>,
        sources: &'a Sources<'a>,
    ) {
        let case = Case { trace, code: self.node.map(SiteCode::of_loop), sources };
        let is_loop = self.found.construct == Construct::Loop;
        let is_ours = |place: &Option<MarkPlace>| {
            place.as_ref().map_or(!is_loop, |place| is_loop && is_at(self.found, place))
        };
        let races: Vec<_> =
            sorted.races.iter().filter(|(_, pairing)| is_ours(&pairing.in_loop)).copied().collect();
        for problem in case.races(&races, &sorted.races, is_loop) {
            let mut known = self.site.problems.iter_mut();
            match known.find(|known| {
                (known.kind, &known.path, &known.cure)
                    == (problem.kind, &problem.path, &problem.cure)
            }) {
                Some(known) => known.count += problem.count,
                None => self.site.problems.push(problem),
            }
        }
        let doubts = sorted.doubts.iter().filter(|(place, _)| is_ours(place));
        self.site.unobserved.extend(
            doubts.map(|(_, doubt)| doubt.clone()).chain(sorted.blind_spots.iter().cloned()),
        );
        // OpenMP allows no way out of a loop, so what looks like one is caught inside it.
        for warning in
            case.never_ran().into_iter().filter(|warning| warning.code != "exit-not-taken")
        {
            if !self.site.never_ran.contains(&warning) {
                self.site.never_ran.push(warning);
            }
        }
        self.site.instances += counts.instances;
        self.site.tasks += counts.tasks;
        self.site.truncated |= trace.is_truncated;
        self.most_tasks = self.most_tasks.max(counts.most_tasks);
    }

    fn finish(mut self) -> Site {
        let reason = match self.found.construct {
            _ if !self.is_reached && self.site.instances == 0 => None,
            Construct::Lanes => Some(Warning::new(
                "simd-lanes",
                "Advisor does not check the lanes of `omp simd`; `advisor dependencies --loop` checks whether its iterations are independent",
            )),
            Construct::Unchecked { .. } => Some(Warning::new(
                "openmp-construct",
                format!("Advisor does not check this `omp {}`", self.found.name),
            )),
            _ if self.site.instances == 0 => Some(Warning::new(
                "one-thread",
                "it ran on one thread only, because of an `if` or `num_threads` clause, or for being outside a region or in a nested one",
            )),
            _ if self.most_tasks < 2 => Some(Warning::new(
                "one-task",
                "no instance of the loop had more than one chunk; give it a larger input",
            )),
            _ => None,
        };
        self.site.unobserved.extend(reason);
        self.site
    }
}

pub fn diagnose(
    observation: &Observation,
    plan: &Plan,
    marked: &Marked,
    found: &[Found],
) -> (Dependencies, Vec<Warning>) {
    let names = sources::names(observation, plan);
    let teams: Vec<(&SiteTrace, &TeamTrace)> =
        observation.sites.iter().filter_map(|trace| Some((trace, trace.team.as_ref()?))).collect();
    let is_reached = |found: &Found| {
        teams.iter().flat_map(|(_, team)| &team.reached).any(|place| is_at(found, place))
    };
    let wanted: Vec<_> = names
        .values()
        .chain(found.iter().map(|found| &found.file))
        .map(|file| file.as_path())
        .collect();
    let index = advisor_program::index_of(&marked.built.units, &wanted, false);
    let sources = Sources { names, index: &index };
    let mut entries: Vec<_> = found
        .iter()
        .map(|found| Entry { is_reached: is_reached(found), ..Entry::new(found, &index) })
        .collect();
    let mut warnings = Vec::new();
    for &(trace, team) in teams.iter().filter(|(_, team)| team.region.instances > 0) {
        let unchecked = found.iter().filter(|found| {
            matches!(found.construct, Construct::Unchecked { .. })
                && team.reached.iter().any(|place| is_at(found, place))
        });
        let mut sorted =
            Case { trace, code: None, sources: &sources }.sort(team, unchecked.collect());
        warnings.append(&mut sorted.warnings);
        for entry in &mut entries {
            match entry.found.construct {
                Construct::Region if is_at(entry.found, &trace.place) => {
                    entry.has_run_loop |= !team.loops.is_empty();
                    entry.add(trace, team.region, &sorted, &sources);
                }
                Construct::Loop => {
                    for (_, counts) in
                        team.loops.iter().filter(|(place, _)| is_at(entry.found, place))
                    {
                        entry.add(trace, *counts, &sorted, &sources);
                    }
                }
                _ => {}
            }
        }
    }
    warnings.extend(
        entries
            .iter()
            .filter(|entry| entry.site.instances > 0)
            .flat_map(|entry| afterwards::lost_values(entry.found, entry.node)),
    );
    let mut sites = without_plain_regions(entries);
    let gaps = gaps(observation);
    sites.iter_mut().for_each(|site| settle(site, &gaps));
    sites.sort_by_key(|site| site.verdict == Verdict::NotRun);
    if sites.is_empty() {
        warnings.push(Warning::new("no-sites", "the build compiled no OpenMP loop or region; to check a serial loop, give --loop FILE:LINE in place of --openmp"));
    }
    warnings.sort();
    warnings.dedup();
    (Dependencies { sites }, warnings)
}

/// A region's loops speak for it, unless the rest of it has something of its own to report.
fn without_plain_regions(entries: Vec<Entry>) -> Vec<Site> {
    let of_loops = || entries.iter().filter(|entry| entry.found.construct == Construct::Loop);
    let is_plain = |region: &Entry| {
        let holds = |inner: &Entry| {
            region.node.zip(inner.node).is_some_and(|(outer, inner)| inner.is_within(outer))
        };
        let has_loop = region.has_run_loop
            || region.found.name.contains("for")
            || region.site.instances == 0 && of_loops().any(holds);
        let is_told = |doubt| of_loops().any(|inner| inner.site.unobserved.contains(doubt));
        region.found.construct == Construct::Region
            && has_loop
            && region.site.problems.is_empty()
            && region.site.unobserved.iter().all(is_told)
    };
    let plain: Vec<_> = entries.iter().map(is_plain).collect();
    entries
        .into_iter()
        .zip(plain)
        .filter(|(_, is_plain)| !is_plain)
        .map(|(entry, _)| entry.finish())
        .collect()
}
