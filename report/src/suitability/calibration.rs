//! The report of `advisor calibrate`.

use std::path::Path;

use advisor_results::suitability::{Machine, Model};
use advisor_results::{Invocation, Warning};

use super::advice::model_name;
use crate::text::{self, BOLD, printable, seconds};

pub fn calibration(machine: &Machine, warnings: &[Warning], file: &Path) -> String {
    let row = |name: &str, cells: [String; 5], source: &str| {
        format!("{name:<8}{}  {source}", cells.map(|cell| format!("{cell:>13}")).concat())
    };
    let headings = ["Pool start", "Region", "Chunk", "Local task", "Stolen task"].map(String::from);
    let mut report = format!("{BOLD}{}{BOLD:#}\n", row("Runtime", headings, "Figures"));
    for model in [Model::Rayon, Model::Openmp, Model::Tbb] {
        let costs = machine.overheads(model);
        let cells = [costs.start_s, costs.region_s, costs.chunk_s, costs.fork_s, costs.spawn_s]
            .map(seconds);
        report += &row(
            model_name(model),
            cells,
            if costs.measured_on_cores > 0 { "measured\n" } else { "default\n" },
        );
    }
    report += &format!(
        "\nA lock costs {}, and {} more when it changes hands.\n\
         Memory moves {:.1} GB/s for one core, and {:.1} GB/s for all {}.\n{}\n\
         Later runs of `advisor suitability` use these figures, which are kept in\n  {}\n",
        seconds(machine.lock_s),
        seconds(machine.handover_s),
        machine.core_bytes_per_s / 1e9,
        machine.memory_bytes_per_s / 1e9,
        machine.cores,
        text::warnings(&Invocation::default(), warnings),
        printable(&file.to_string_lossy()),
    );
    report
}
