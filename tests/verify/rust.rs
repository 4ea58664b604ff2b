//! Changes that add rayon to a package.

use crate::support::Sandbox;
use crate::{verify, write_diff};

const MANIFEST: &str = "[package]\nname = \"items\"\nedition = \"2024\"\n\n[workspace]\n";

#[test]
fn rayon_is_judged_by_what_its_items_share() {
    let (sandbox, serial) = (Sandbox::new(), include_str!("fixtures/items.rs"));
    sandbox.write("Cargo.toml", MANIFEST);
    let judge = |verdict: &str, serial: &str| {
        sandbox.write("src/main.rs", serial);
        let parallel = format!(
            "use rayon::prelude::*;\n{}",
            serial.replace("(0..16).", "(0..16).into_par_iter().")
        );
        write_diff(
            &sandbox,
            &[
                ("Cargo.toml", &format!("{MANIFEST}[dependencies]\nrayon = \"1\"\n")),
                ("src/main.rs", &parallel),
            ],
        );
        verify(&sandbox, verdict, &["--patch=change.diff", "--", "cargo", "run", "--quiet"])
    };
    assert_eq!(judge("good", serial)["sites"][0]["verdict"], "independent");

    let report = judge("racy", &serial.replace("    kept.sort();\n", ""));
    let problem = &report["sites"][0]["problems"][0];
    assert_eq!([&problem["kind"], &problem["variable"]], ["order-dependence", "kept"]);
    assert_eq!(problem["sink"]["line"], sandbox.line_of("src/main.rs", ".push(") + 1);

    let printing = judge("racy", &serial.replace("let part =", "println!(\"next\");\nlet part ="));
    assert_eq!(printing["sites"][0]["problems"][0]["variable"], "println");

    let raw = serial.replace(
        "let part =",
        "let mut own = 0;\nunsafe { *(&raw mut own) = item };\nlet part = own - item +",
    );
    assert_eq!(judge("unknown", &raw)["unchecked"][0]["code"], "unsafe");
}
