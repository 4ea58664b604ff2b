//! A difference must come from a patch, so the generated programs must not differ without one.

use std::collections::BTreeSet;

use crate::Language;
use crate::compiler::Compiler;
use crate::grammar::Grammar;
use crate::inputs::INPUTS;
use crate::project::{Files, Project};
use crate::run::run;

#[test]
fn every_statement_compiles_and_gives_one_result_until_it_is_patched() {
    let (grammar, folder) = (Grammar::load().unwrap(), tempfile::tempdir().unwrap());
    let cache = std::env::current_exe().unwrap().with_file_name("differential-rayon");
    for language in Language::ALL {
        let (mut random, mut seen) = (fastrand::Rng::with_seed(1), BTreeSet::new());
        let loops: Vec<_> = std::iter::repeat_with(|| grammar.draw(language, &mut random))
            .take(5000)
            .filter(|drawn| drawn.statements.len() == 1 && seen.insert(drawn.statements.clone()))
            .collect();
        let (project, all) = (Project::new(language, &loops), Vec::from_iter(0..loops.len()));
        let compilers = Compiler::all_for(language, &cache).unwrap();
        let builds = [
            (&compilers[0], project.files.clone()),
            (compilers.last().unwrap(), project.patched(Files::new())),
        ];
        let [even, uneven] = builds.map(|(compiler, files)| {
            let built = compiler.build_patched(&files, folder.path()).unwrap();
            let program = built.unwrap_or_else(|rejection| panic!("{}", rejection.output));
            Vec::from_iter(INPUTS.iter().map(|input| run(&program, input, 2, &all).unwrap()))
        });
        for (number, source) in project.sources.iter().enumerate() {
            assert_eq!(even[0][number].failure, None, "on the traced input:\n{source}");
            for (position, input) in INPUTS.iter().enumerate() {
                let (even, uneven) = (&even[position][number], &uneven[position][number]);
                assert_eq!(even, uneven, "on {}:\n{source}", input.name);
            }
        }
    }
}
