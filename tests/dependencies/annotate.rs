//! `advisor annotate`.

use crate::outcomes;
use crate::support::Sandbox;

const C: &str = "#include <stdio.h>\r\n\r\nint main(void) {\r\n\tint sum = 0; /* caf\u{e9} */\r\n\tfor (int i = 0; i < 9; i++) { // all\r\n\t\tsum += i;\r\n\t}\r\n\tprintf(\"%d\", sum);\r\n}\r\n";

#[test]
fn the_edit_is_shown_and_made_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write("sum.c", C);
    let shown = sandbox.advisor(&["annotate", "sum.c:5"]).succeeded().stdout;
    assert!(
        shown.contains("+\tANNOTATE_SITE_BEGIN(main_5);\r\n")
            && shown.contains("+\t\tANNOTATE_ITERATION_TASK(main_5);\r\n"),
        "{shown}"
    );
    assert_eq!(sandbox.read("sum.c"), C);

    sandbox.advisor(&["annotate", "sum.c:5", "--write"]).succeeded();
    let report =
        sandbox.collect(&["dependencies", "--build", "gcc -O2 sum.c -o sum", "--", "./sum"]);
    assert_eq!(outcomes(&report), ["fixable sum:reduction"]);
    sandbox.advisor(&["annotate", "sum.c:7"]).failed_with(125, "annotated already");
}

#[test]
fn a_rust_loop_is_wrapped_in_a_site() {
    let sandbox = Sandbox::new();
    sandbox
        .write("main.rs", "fn main() {\n    for _ in 0..3 {}\n    let _: u8 = (0..3).sum();\n}\n");
    for line in ["main.rs:2", "main.rs:3"] {
        sandbox.advisor(&["annotate", line, "--write"]).succeeded();
    }
    let expected = "fn main() {\n    advisor_annotate::site!(\"main_2\", for _ in 0..3 {});\n    let _: u8 = advisor_annotate::site!(\"main_3\", (0..3).sum());\n}\n";
    assert_eq!(sandbox.read("main.rs"), expected);
}
