//! A slice of the benchmark that is small enough for every change.

use std::path::Path;

use advisor_differential::{Language, Options};

#[test]
fn patches_behave_as_their_serial_loops() {
    let options = Options {
        loops: 150,
        seed: 1,
        languages: Language::ALL.to_vec(),
        keep: None,
        cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential-rayon"),
    };
    let report = advisor_differential::test(&options, |_| {}).unwrap();
    assert!(report.differences().next().is_none(), "{report}");
    // Refusing every loop would pass the first check.
    let safe = report.count(|tested| tested.is_safe);
    let patched = report.count(|tested| tested.is_safe && tested.is_patched);
    assert!(safe > 0 && 2 * patched >= safe, "{report}");
}
