//! The chart of the program's speedup against threads. Both scales are logarithmic, so that ideal
//! scaling is a straight line.

use advisor_report::suitability::{Advice, policy_name, times};
use advisor_results::suitability::Prediction;
use maud::{Markup, html};

const LEFT: f64 = 52.0;
const RIGHT: f64 = 348.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 190.0;
/// The vertical scale goes no further than this many doublings either way.
const MOST_DOUBLINGS: f64 = 10.0;

/// The ends of each scale, as powers of two.
struct Scales {
    threads: f64,
    low: f64,
    high: f64,
}

impl Scales {
    fn x(&self, threads: f64) -> f64 {
        (LEFT + (RIGHT - LEFT) * threads.log2() / self.threads).round()
    }

    fn y(&self, speedup: f64) -> f64 {
        let share = (speedup.log2() - self.low) / (self.high - self.low);
        (BOTTOM - (BOTTOM - TOP) * share.clamp(0.0, 1.0)).round()
    }

    fn point(&self, prediction: &Prediction) -> (f64, f64) {
        (self.x(prediction.threads.into()), self.y(prediction.program_speedup))
    }
}

/// `predictions` go by thread count, each with the same policies.
/// Each of `cases` has a ring, of which only the first is shown.
pub fn chart(predictions: &[Prediction], cases: &[&Advice]) -> Markup {
    let rows: Vec<_> = predictions.chunk_by(|a, b| a.threads == b.threads).collect();
    let doublings = || cases.iter().map(|case| case.prediction.program_speedup.log2());
    let scales = Scales {
        threads: predictions.last().map_or(1.0, |last| f64::from(last.threads).log2().max(1.0)),
        low: doublings().fold(0.0, f64::min).floor().max(-MOST_DOUBLINGS),
        high: doublings().fold(1.0, f64::max).ceil().min(MOST_DOUBLINGS),
    };
    let policies = rows.first().copied().unwrap_or_default();
    let series = |index: usize| rows.iter().filter_map(move |row| row.get(index));
    let line = |index| {
        let points = series(index).map(|found| scales.point(found));
        points.map(|(x, y)| format!("{x},{y} ")).collect::<String>()
    };
    let ideal_end = scales.threads.min(scales.high).exp2();
    html! {
        figure.scaling {
            svg viewBox="0 0 360 226" role="img" aria-label="Speedup of the program, as in the table" {
                @for speedup in (scales.low as i32..=scales.high as i32).map(|power| 2f64.powi(power)) {
                    @let y = scales.y(speedup);
                    line.rule x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                    text.end x=(LEFT - 6.0) y=(y + 4.0) { (times(speedup)) }
                }
                @for row in &rows {
                    text.middle x=(scales.x(row[0].threads.into())) y=(BOTTOM + 16.0) { (row[0].threads) }
                }
                text.middle x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 32.0) { "Threads" }
                line.ideal x1=(LEFT) y1=(scales.y(1.0)) x2=(scales.x(ideal_end)) y2=(scales.y(ideal_end)) {}
                @for index in 0..policies.len() {
                    g class={ "series hue-" (index) } {
                        polyline points=(line(index)) {}
                        @for (x, y) in series(index).map(|found| scales.point(found)) {
                            circle cx=(x) cy=(y) r="3" {}
                        }
                    }
                }
                @for (index, case) in cases.iter().enumerate() {
                    @let (x, y) = scales.point(&case.prediction);
                    circle.ring data-case=(index) hidden[index > 0] cx=(x) cy=(y) r="7" {}
                }
            }
            figcaption {
                @for (index, first) in policies.iter().enumerate() {
                    span { span class={ "hue-" (index) } { "●" } " " (policy_name(first.policy)) }
                }
                span { "┄ ideal" }
                span { "○ in the headline" }
            }
        }
    }
}
