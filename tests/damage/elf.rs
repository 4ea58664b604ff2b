//! An executable with one of its parts damaged, asked all that the analyses ask.

use advisor_debuginfo::{Binary, FileAddress, MachineCode};
use object::{Object, ObjectSection};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::Sandbox;
use crate::{for_cases, scribble, scribbles};

const HEADER_BYTES: usize = 64;

/// Returns how many of the addresses have a source line.
fn question(binary: &Binary, addresses: impl Iterator<Item = FileAddress>) -> usize {
    let ask = |&address: &FileAddress| {
        let _ = (binary.unwind_rule(address), binary.data_symbol(address));
        let _ = (binary.compilation_unit(address), binary.unit_files(address));
        let _ = binary.image().load_bias(address.0, 0x5555_0000_0000);
        if let Some(symbol) = binary.function_symbol(address) {
            binary.line_rows(symbol.addresses.clone());
            if let Some(code) = MachineCode::decode(binary.image(), symbol.addresses) {
                let _ = (code.assembly(address), code.looks_unoptimised());
                code.loops_at(address)
                    .for_each(|found| _ = (code.vector_bits(found), code.controls(found)));
            }
        }
        binary.frames(address).iter().any(|frame| frame.location.is_some())
    };
    addresses.filter(ask).count()
}

#[test]
fn a_damaged_executable_gives_answers_or_an_error() {
    let sandbox = Sandbox::with("tests/product/fixtures");
    for build in ["gcc -O2 -g", "clang -O2 -gdwarf-4 -gz -xc++"] {
        sandbox.sh(&format!("{build} -fdebug-prefix-map=$PWD=. shop.c -o whole"));
        let whole = std::fs::read(sandbox.dir.join("whole")).unwrap();
        let file = object::File::parse(&*whole).unwrap();
        let text = file.section_by_name(".text").unwrap();
        let addresses = (text.address()..text.address() + text.size()).step_by(37).map(FileAddress);
        assert!(
            question(&Binary::open(&sandbox.dir.join("whole")).unwrap(), addresses.clone()) > 5
        );

        let sections = file.sections().filter_map(|section| section.file_range());
        let mut parts: Vec<_> =
            sections.map(|(start, size)| start as usize..(start + size) as usize).collect();
        parts.retain(|part| !part.is_empty());
        let section_table = parts.iter().map(|part| part.end).max().unwrap()..whole.len();
        parts.extend([0..HEADER_BYTES, HEADER_BYTES..parts[0].start, section_table]);
        let cut = prop::option::weighted(0.05, any::<Index>());
        for_cases(400, (any::<Index>(), scribbles(), cut), |(part, scribbles, cut)| {
            let mut damaged = whole.clone();
            scribble(&mut damaged[part.get(&parts).clone()], &scribbles);
            damaged.truncate(cut.map_or(whole.len(), |cut| cut.index(whole.len())));
            sandbox.write("damaged", damaged);
            if let Ok(binary) = Binary::open(&sandbox.dir.join("damaged")) {
                question(&binary, addresses.clone());
            }
        });
    }
}
