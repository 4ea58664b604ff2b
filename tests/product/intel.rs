//! Intel's spelling of the command line.

use serde_json::Value;

use crate::support::{Sandbox, site, warning_codes};
use crate::{BUILD, advisor, collected, printed, shop};

#[test]
fn reports_equal_those_of_the_native_spelling() {
    let sandbox = collected();
    for (intel, native) in [
        ("--report=survey", "report r000"),
        ("-report top-down -r r000", "report r000"),
        ("-R hotspots -format csv", "report r000 --view functions --format csv"),
        ("-report hotspots -group-by module", "report r000 --view modules"),
        ("-report=summary -user-data-dir=.advisor", "report r000 --view summary"),
        ("-report summary -r r002", "report r002"),
        ("-finalize -result-dir r000", "report r000 --view summary"),
        ("--report=suitability --threading-model=TBB", "report r001 --model tbb"),
        ("--report dependencies --project-dir .advisor", "report r002"),
        ("-report hotspots -r r000 -r r000", "compare r000 r000"),
    ] {
        assert_eq!(printed(&sandbox, intel), printed(&sandbox, native), "{intel}");
    }
}

#[test]
fn a_table_can_be_cut_short_and_delimited() {
    let sandbox = collected();
    let options = "-format=csv -csv-delimiter semicolon -cumulative-threshold-percent 50";
    printed(&sandbox, &format!("-report hotspots {options} -report-output top.csv"));
    let table = sandbox.read("top.csv");
    let names: Vec<_> = table.lines().map(|row| row.split(';').nth(2).unwrap()).collect();
    assert_eq!(names, ["name", "price"]);
}

#[test]
fn a_collection_takes_knobs_and_needs_no_separator() {
    let sandbox = shop();
    printed(&sandbox, "-collect hotspots -knob sampling-interval=0.5 -r mine ./shop -r");
    let report = sandbox.report(&["mine", "--view", "summary"]);
    assert_eq!(report["view"]["interval_s"], 0.0005);
}

#[test]
fn a_whole_number_after_resume_after_is_milliseconds() {
    let sandbox = shop();
    for (delay, has_samples) in [("20", true), ("20.0", false)] {
        printed(&sandbox, &format!("--collect=survey --resume-after={delay} -- ./shop"));
        assert_eq!(sandbox.report(&[])["samples"] != 0, has_samples, "{delay}");
    }
}

#[test]
fn moved_sources_are_found_at_any_depth() {
    let sandbox = shop();
    sandbox.sh("mkdir -p moved/far/down; mv shop.c moved/far/down");
    printed(&sandbox, "--collect=survey --search-dir src:r=moved -- ./shop");
    assert!(printed(&sandbox, "report --view source").contains("/* hot */"));
}

#[test]
fn loops_are_selected_and_instances_limited() {
    let sandbox = shop();
    let select = format!("--select=shop.c:{}", sandbox.line_of("shop.c", "/* hot */"));
    let collect = |option: &str| {
        sandbox.collect(&[
            "--collect=correctness",
            option,
            "--build",
            BUILD,
            "--",
            "./shop",
            "small",
        ])
    };
    assert_eq!(collect(&select)["sites"].as_array().unwrap().len(), 4);

    let report = collect("--loop-call-count-limit=2");
    let limited = &report["sites"][0];
    assert_eq!((&limited["instances"], &limited["tasks"]), (&2.into(), &128.into()));
    assert_eq!((&limited["verdict"], &limited["truncated"]), (&"unknown".into(), &true.into()));
    assert_eq!(site(&report, "takings")["verdict"], "fixable");
    assert_eq!(warning_codes(&report), [""; 0]);
}

#[test]
fn what_has_no_counterpart_is_refused_by_name() {
    let sandbox = collected();
    for (arguments, named) in [
        ("--collect=tripcounts -- true", "tripcounts"),
        ("--collect=survey --flop -- true", "--flop"),
        ("-collect hotspots -knob enable-stack-collection=true true", "enable-stack-collection"),
        ("--collect=survey --select=a.c:1 -- true", "--select"),
        ("--report=suitability --threading-model=cilk", "cilk"),
        ("--report=roofline", "roofline"),
        ("--report=suitability -r r000", "no suitability result"),
        ("-finalize -search-dir sym:=.", "collect again"),
        ("--project-dir x survey -- true", "start with a verb"),
        ("--collect", "needs a value"),
    ] {
        advisor(&sandbox, arguments).failed_with(2, named);
    }
}

#[test]
fn the_lists_name_what_is_accepted() {
    let sandbox = Sandbox::new();
    for (list, entry) in [
        ("-collect-list", "hotspots"),
        ("-report-list", "top-down"),
        ("-knob-list survey", "sampling-interval"),
    ] {
        assert!(printed(&sandbox, list).contains(entry), "{list}");
    }
}

#[test]
fn annotations_are_listed_but_not_mentions_of_them() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "src/a.cpp",
        "// ANNOTATE_SITE_BEGIN(comment)\n#define ANNOTATE_SITE_END()\nint n = 1'000;\n\
         auto s = \"ANNOTATE_TASK_BEGIN(text)\"; ANNOTATE_SITE_BEGIN( \"a, (b\" )\nANNOTATE_LOCK_ACQUIRE(&f(1, 2));",
    );
    sandbox.write(
        "src/deep/b.rs",
        "fn f() { // site!(\"comment\", {})\n site!(\"rows\", {\n task!(\"left\", lock!(mutex)) }) }",
    );
    sandbox.write("src/broken.rs", "fn f( {");
    sandbox.write("other.c", "ANNOTATE_SITE_BEGIN(outside)");
    let report = printed(&sandbox, "--report=annotations --search-dir src:r=src --format=json");
    let report: Value = serde_json::from_str(&report).unwrap();
    let describe = |found: &Value| {
        format!("{} {} {}", found["line"], found["kind"], found["name"]).replace('"', "")
    };
    let found: Vec<_> = report["annotations"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(
        found,
        [
            "4 ANNOTATE_SITE_BEGIN a, (b",
            "5 ANNOTATE_LOCK_ACQUIRE &f(1, 2)",
            "2 site! rows",
            "3 task! left"
        ]
    );
    assert_eq!(warning_codes(&report), ["not-searched"]);
    assert!(printed(&sandbox, "report --annotations").contains("other.c:1"));
}
