//! The commands of `docs/tutorial.md`, in their order.

use crate::support::Sandbox;

#[test]
fn the_tutorial_leads_to_a_patched_program() {
    let sandbox = Sandbox::with("examples/matmul");
    // Smaller, and with rows that sleep, so that threads gain however busy the machine is.
    let row = "for row in 0..n {";
    let pause = format!("{row} std::thread::sleep(std::time::Duration::from_millis(1));");
    let source = sandbox.read("src/main.rs").replace("900", "260").replace(row, &pause);
    sandbox.write("src/main.rs", source);

    let blocks = include_str!("../../docs/tutorial.md").split("```sh\n").skip(1);
    let commands = blocks.flat_map(|block| block.lines().take_while(|&line| line != "```"));
    let run = |command: &str| sandbox.sh(&command.replacen("advisor", "$ADVISOR", 1));
    let ran: Vec<_> = commands.map(run).collect();

    let sites = &sandbox.report(&["r002"])["sites"];
    assert_eq!([&sites[0]["verdict"], &sites[1]["verdict"]], ["independent", "fixable"]);
    assert!(sandbox.read("src/main.rs").contains("par_chunks_mut"));
    assert_eq!(ran[0].stdout, ran[5].stdout);
    assert!(sandbox.read("matmul.html").contains("par_chunks_mut"));
}
