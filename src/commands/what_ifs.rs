//! The what-ifs that an HTML report offers. The model is run for every combination of them.

use advisor_html::{Choice, Section};
use advisor_report::suitability::{Report, model_name};
use advisor_results::Record;
use advisor_results::suitability::{Forecast, Model, Scenario, Suitability};

/// With many sites, the last what-ifs are left out to keep the page to this many charts.
const MOST_CHARTS: usize = 400;
const CHUNKS: [u64; 2] = [16, 1024];

type Change = Box<dyn Fn(&mut Scenario)>;

/// Its first option leaves the scenario as the user gave it.
struct WhatIf {
    title: &'static str,
    options: Vec<(String, Change)>,
}

impl WhatIf {
    fn new(title: &'static str, as_given: impl ToString) -> Self {
        Self { title, options: Vec::new() }.or(as_given, |_| {})
    }

    fn or(mut self, label: impl ToString, change: impl Fn(&mut Scenario) + 'static) -> Self {
        self.options.push((label.to_string(), Box::new(change)));
        self
    }
}

pub fn section(record: &Record, found: &Suitability, given: Scenario) -> Section {
    let forecast = |scenario: &Scenario| advisor_suitability::forecast(found, scenario);
    let first = forecast(&given);
    let timed_sites = first.sites.iter().filter(|site| site.best.is_some()).count();
    let (mut choices, mut scenarios) = (Vec::new(), vec![given.clone()]);
    for WhatIf { title, options } in what_ifs(found, &given, &first) {
        let charts = timed_sites * scenarios.len() * options.len();
        if options.len() > 1 && (1..=MOST_CHARTS).contains(&charts) {
            let changed = scenarios.iter().flat_map(|scenario| {
                options.iter().map(|(_, change)| {
                    let mut scenario = scenario.clone();
                    change(&mut scenario);
                    scenario
                })
            });
            scenarios = changed.collect();
            choices.push(Choice {
                title,
                options: options.into_iter().map(|(label, _)| label).collect(),
            });
        }
    }
    let forecasts: Vec<_> =
        [first].into_iter().chain(scenarios[1..].iter().map(forecast)).collect();
    let reports = scenarios.iter().zip(&forecasts);
    let reports: Vec<_> =
        reports.map(|(scenario, forecast)| Report { record, found, scenario, forecast }).collect();
    advisor_html::suitability(&choices, &reports)
}

fn what_ifs(found: &Suitability, given: &Scenario, forecast: &Forecast) -> [WhatIf; 5] {
    let models = [Model::Rayon, Model::Openmp, Model::Tbb];
    let is_used = |&model: &Model| {
        forecast.sites.iter().filter_map(|site| site.best).any(|best| best.policy.model == model)
    };
    let used: Vec<_> = models.into_iter().filter(is_used).collect();
    let names: Vec<_> = used.iter().map(|&model| model_name(model)).collect();
    let mut runtime = WhatIf::new("Runtime", names.join(" and "));
    for model in models.into_iter().filter(|&model| used != [model]) {
        runtime = runtime.or(model_name(model), move |scenario| scenario.model = Some(model));
    }

    let mut contention = WhatIf::new("Lock contention", "counted");
    if found.sites.iter().any(|site| site.lock.is_some()) && !given.without_contention {
        contention = contention.or("none", |scenario| scenario.without_contention = true);
    }

    let is_counted = !(given.without_site_overhead
        || given.without_task_overhead
        || given.without_lock_overhead);
    let overhead = WhatIf::new("Overhead", if is_counted { "counted" } else { "as given" }).or(
        "none",
        |scenario| {
            scenario.without_site_overhead = true;
            scenario.without_task_overhead = true;
            scenario.without_lock_overhead = true;
        },
    );

    let is_measured = given.iterations_factor == 1 && given.duration_factor == 1.0;
    let work = WhatIf::new("Tasks", if is_measured { "as measured" } else { "as given" })
        .or("10× as many", |scenario| scenario.iterations_factor *= 10)
        .or("10× as long", |scenario| scenario.duration_factor *= 10.0);

    let mut chunk =
        WhatIf::new("Chunk", given.chunk.map_or("default".into(), |tasks| tasks.to_string()));
    let has_several =
        |&tasks: &u64| found.sites.iter().any(|site| site.tasks / site.instances.max(1) > tasks);
    for tasks in CHUNKS.into_iter().filter(has_several).filter(|&tasks| given.chunk != Some(tasks))
    {
        chunk = chunk.or(tasks, move |scenario| scenario.chunk = Some(tasks));
    }
    [runtime, contention, overhead, work, chunk]
}
