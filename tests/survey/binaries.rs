//! Binaries as people ship them.

use crate::support::warning_codes;
use crate::*;

macro_rules! builds {
    ($($name:ident: $build:expr,)*) => {$(
        #[test]
        fn $name() {
            let sandbox = built($build);
            let report = survey(&sandbox, "--search-dir elsewhere -- ./a.out");
            assert_expected_loops(&sandbox, &report, "two_loops.c");
            assert!(share_of(&report, "slow") > 50.0, "the inlined function is missing");
        }
    )*};
}

builds! {
    not_position_independent: "gcc -O2 -g -no-pie -fno-omit-frame-pointer two_loops.c",
    statically_linked: "gcc -O2 -g -static two_loops.c",
    dwarf_4_by_gold: "gcc -O3 -gdwarf-4 -fuse-ld=gold two_loops.c",
    dwarf_5_by_lld: "clang -O3 -gdwarf-5 -fuse-ld=lld two_loops.c",
    compressed_by_mold: "gcc -O2 -g -gz -fuse-ld=mold two_loops.c",
    link_time_optimised: "gcc -O2 -g -flto two_loops.c",
    only_debug_frame: "gcc -O2 -g -fno-asynchronous-unwind-tables two_loops.c",
    split_dwarf: "gcc -O2 -g -gsplit-dwarf -c two_loops.c; gcc two_loops.o",
    moved_split_dwarf: "clang -O2 -g -gsplit-dwarf -c two_loops.c; clang two_loops.o
        mkdir elsewhere; mv two_loops.dwo elsewhere",
    dwarf_package: "gcc -O2 -gdwarf-4 -gsplit-dwarf -c two_loops.c; gcc two_loops.o
        dwp -e a.out; rm two_loops.dwo",
    debuglink: "gcc -O2 -g -Wl,--build-id=none two_loops.c; objcopy --only-keep-debug a.out a.dbg
        strip a.out; objcopy --add-gnu-debuglink=a.dbg a.out",
    build_id: "gcc -O2 -g -Wl,--build-id=0xabcdef0123 two_loops.c; mkdir -p elsewhere/.build-id/ab
        objcopy --only-keep-debug a.out elsewhere/.build-id/ab/cdef0123.debug; strip a.out",
    moved_sources: "mkdir old elsewhere; cp two_loops.c work.h old; (cd old; gcc -O2 -g two_loops.c -o ../a.out)
        cp old/* elsewhere; rm -r old",
}

#[test]
fn a_stripped_binary_has_machine_loops_and_says_so() {
    let report = survey(&built("gcc -O2 -s two_loops.c"), "-- ./a.out");
    assert!(warning_codes(&report).contains(&"no-debug-info"));
    let hottest = &report["loops"][0];
    assert!(
        percent(hottest) > 80.0 && hottest["from_source"] == false && hottest["file"].is_null()
    );
    assert!(share_of(&report, "[callers unknown]") < MARGIN);
}

#[test]
fn a_debug_file_of_another_build_is_not_used() {
    let sandbox = built(
        "gcc -O2 -g two_loops.c; objcopy --only-keep-debug a.out a.out.debug; gcc -O1 -s two_loops.c",
    );
    assert!(warning_codes(&survey(&sandbox, "-- ./a.out")).contains(&"no-debug-info"));
}

#[test]
fn a_changed_or_missing_source_gives_a_warning_and_no_source_loops() {
    for (change, code) in [
        ("sed -i '1i // new\\n' two_loops.c work.h", "source-changed"),
        ("rm two_loops.c work.h", "source-missing"),
    ] {
        let report = survey(&built(&format!("gcc -O2 -g two_loops.c; {change}")), "-- ./a.out");
        assert!(warning_codes(&report).contains(&code), "{change}");
        assert!(!items(&report["loops"]).is_empty());
        assert!(items(&report["loops"]).iter().all(|found| found["from_source"] == false));
    }
}

#[test]
fn unoptimised_code_is_pointed_out() {
    for (build, expected) in
        [("gcc -g", true), ("clang -g", true), ("gcc -g -O2", false), ("clang -g -O2", false)]
    {
        let report = survey(&built(&format!("{build} fibonacci.c")), "-- ./a.out 34");
        assert_eq!(warning_codes(&report).contains(&"unoptimised"), expected, "{build}");
    }
}

#[test]
fn deep_stacks_and_signal_handlers_reach_main() {
    for file in ["deep.c", "handlers.c"] {
        let sandbox = built(&format!("gcc -O2 -g {file}"));
        for sampler in SAMPLERS {
            assert_expected_loops(
                &sandbox,
                &survey(&sandbox, &format!("--sampler {sampler} -- ./a.out")),
                file,
            );
        }
    }
}

#[test]
fn libraries_that_take_each_others_address_are_told_apart() {
    let sandbox = built(
        "for n in 25 75; do
            sed s/SECONDS/0.0$n/';'s/SHARE/$n/ plugin.c > $n.c; gcc -O2 -g -shared -fPIC $n.c -o $n.so
        done
        gcc -O2 -g plugins.c",
    );
    for sampler in SAMPLERS {
        let report = survey(&sandbox, &format!("--sampler {sampler} -- ./a.out ./25.so ./75.so"));
        for file in ["plugins.c", "25.c", "75.c"] {
            assert_expected_loops(&sandbox, &report, file);
        }
    }
}
