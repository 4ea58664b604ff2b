//! What the memory system allows.

use advisor_results::suitability::{Hazard, Machine, Site, Suitability};

/// A machine with more cores than the one described is taken to have at least this bandwidth.
const LARGER_MACHINE_BYTES_PER_S: f64 = 100e9;
/// Moving a cache line between cores, and an allocation that other threads contend for.
const SHARED_LINE_S: f64 = 50e-9;
const ALLOCATION_S: f64 = 50e-9;
/// A hazard is worth a warning from this share of a task's time.
const NOTABLE_SHARE: f64 = 0.1;

/// The least part of its serial time that the site needs to move its data with `threads`.
pub(super) fn least_fraction(site: &Site, machine: &Machine, threads: u32) -> f64 {
    let Some(traffic) = site.traffic else { return 0.0 };
    // The serial run did move the data, so its rate is one that a core can reach.
    let demand =
        (traffic.memory_bytes * site.tasks as f64 / site.serial_s).min(machine.core_bytes_per_s);
    let larger = if threads > machine.cores { LARGER_MACHINE_BYTES_PER_S } else { 0.0 };
    (demand / machine.memory_bytes_per_s.max(larger)).min(1.0)
}

pub(super) fn hazards(found: &Suitability, site: &Site, machine: &Machine) -> Vec<Hazard> {
    let Some(traffic) = site.traffic else {
        let fits_in_cache =
            found.peak_bytes.is_some_and(|peak| peak as f64 <= machine.cache_bytes / 2.0);
        return if fits_in_cache { Vec::new() } else { vec![Hazard::UnknownTraffic] };
    };
    let is_notable = |cost_s: f64| cost_s > NOTABLE_SHARE * site.mean_task_s;
    let false_sharing = Hazard::FalseSharing { lines_per_task: traffic.shared_lines };
    let allocation = Hazard::Allocation { per_task: traffic.allocations };
    [
        (traffic.shared_lines * SHARED_LINE_S, false_sharing),
        (traffic.allocations * ALLOCATION_S, allocation),
    ]
    .into_iter()
    .filter_map(|(cost_s, hazard)| is_notable(cost_s).then_some(hazard))
    .collect()
}
