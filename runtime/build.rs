//! Compiles this crate once for each role, as the shared libraries that Advisor embeds.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const ROLES: [&str; 7] = ["build", "itt", "skew", "team", "timing", "tracing", "waits"];

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(preloaded)");
    println!("cargo::rustc-check-cfg=cfg(advisor_role, values(\"{}\"))", ROLES.join("\", \""));
    let from_cargo = |name| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let out_dir = PathBuf::from(from_cargo("OUT_DIR"));
    let compilers = ROLES.map(|role| {
        let mut rustc = Command::new(from_cargo("RUSTC"));
        rustc.args(["src/lib.rs", "--edition=2024", "--crate-type=cdylib", "--cap-lints=allow"]);
        rustc.args(["-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1", "-Cstrip=debuginfo"]);
        // Stacks are unwound through the hooks, also when a thread is cancelled.
        rustc.arg("-Cforce-unwind-tables");
        rustc.args(["--cfg=preloaded", &format!("--cfg=advisor_role=\"{role}\"")]);
        rustc.arg(format!("--crate-name=advisor_{role}"));
        rustc.arg("--target").arg(from_cargo("TARGET")).arg("--out-dir").arg(&out_dir);
        if let Ok(linker) = env::var("RUSTC_LINKER") {
            rustc.arg(format!("-Clinker={linker}"));
        }
        rustc.spawn().expect("rustc starts")
    });
    for (role, mut rustc) in ROLES.into_iter().zip(compilers) {
        assert!(rustc.wait().expect("rustc ends").success(), "the {role} runtime does not compile");
    }
}
