//! A patch for a library crate, which its other users must be able to do without.

use crate::support::{Sandbox, warning_codes};

const LIBRARY: &str = "pub fn fill(out: &mut [u64]) {
    for i in 0..out.len() {
        std::thread::sleep(std::time::Duration::from_millis(4));
        out[i] = i as u64 * 3;
    }
}
";
const MAIN: &str = r#"fn main() {
    let mut out = vec![0; 100];
    work::fill(&mut out);
    println!("{:?}", out);
}
"#;

#[test]
fn rayon_goes_behind_a_feature_also_in_edition_2015() {
    let sandbox = Sandbox::new();
    sandbox.write("work/src/lib.rs", LIBRARY);
    sandbox.write(
        "work/Cargo.toml",
        "[package]\nname = \"work\"\n\n[dependencies]\nrayon = { version = \"1\", optional = true }\n\n[features]\nparallel = [\"dep:rayon\"]\n",
    );
    sandbox.write("src/main.rs", MAIN);
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"app\"\nedition = \"2021\"\n\n[dependencies]\nwork = { path = \"work\", default-features = false }\n\n[workspace]\n",
    );
    let report = sandbox.collect(&["advise", "--loop=lib.rs:2", "--", "cargo", "run", "--quiet"]);
    assert!(warning_codes(&report).contains(&"has-thread-feature"), "{report:#}");
    assert_eq!(report["build_flags"], serde_json::json!([]));
    assert!(sandbox.advisor(&["report"]).stdout.starts_with("note: `work` has threads of its own"));

    sandbox.advisor(&["advise", "--apply"]).succeeded();
    let (manifest, source) = (sandbox.read("work/Cargo.toml"), sandbox.read("work/src/lib.rs"));
    assert!(
        manifest.contains("default = [\"threads\"]") && manifest.contains("optional"),
        "{manifest}"
    );
    assert!(sandbox.read("Cargo.toml").contains("features = [\"threads\"]"));
    assert!(source.contains("#[cfg(feature = \"threads\")]\nextern crate rayon;"), "{source}");
    sandbox.sh("cargo rustc --quiet -p work --no-default-features --profile check -- -D warnings");
}
