//! Looks this test program up in its own file.

use std::path::Path;

use advisor_debuginfo::{Binary, Cfa, FileAddress};

static TABLE: [u64; 4] = [2, 3, 5, 7];

const LANDMARK_LINE: u32 = line!() + 2;
#[inline(never)]
fn landmark(index: usize) -> u64 {
    TABLE[index]
}

/// This program, and where `runtime_address` is in it.
fn locate(runtime_address: usize) -> (Binary, FileAddress) {
    let path = std::env::current_exe().unwrap();
    let binary = Binary::open(&path).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let own = maps.lines().filter(|line| line.ends_with(path.to_str().unwrap()));
    let biases: Vec<_> = own
        .enumerate()
        .filter(|(index, line)| *index == 0 || line.contains(" r-xp "))
        .map(|(_, line)| {
            let fields: Vec<_> = line.split([' ', '-']).filter(|field| field.len() >= 8).collect();
            let hex = |field| u64::from_str_radix(field, 16).unwrap();
            binary.image().load_bias(hex(fields[2]), hex(fields[0])).unwrap()
        })
        .collect();
    assert!(biases.iter().all(|bias| *bias == biases[0]), "{biases:x?}");
    (binary, biases[0].file_address(runtime_address as u64))
}

#[test]
fn finds_a_function_its_lines_and_its_frame() {
    let (binary, address) = locate(landmark as *const () as usize);
    let symbol = binary.function_symbol(address).unwrap();
    assert_eq!((symbol.name.as_str(), symbol.addresses.start), ("own_binary::landmark", address));

    let frame = binary.frames(address).pop().unwrap();
    assert_eq!(frame.function.unwrap(), "own_binary::landmark");
    assert!(frame.location.unwrap().file.ends_with(file!()));
    assert!(binary.compilation_unit(address).unwrap().file.ends_with(file!()));
    let rows = binary.line_rows(symbol.addresses);
    assert!(rows.iter().any(|row| row.location.line == LANDMARK_LINE + 1));
    assert!(matches!(binary.unwind_rule(address).unwrap().cfa, Cfa::RegisterOffset { .. }));
}

#[test]
fn finds_a_global_from_an_address_inside_it() {
    let (binary, address) = locate(std::ptr::from_ref(std::hint::black_box(&TABLE[2])).addr());
    let symbol = binary.data_symbol(address).unwrap();
    assert_eq!(symbol.name, "own_binary::TABLE");
    assert_eq!(symbol.addresses.end.0 - symbol.addresses.start.0, 32);
}

#[test]
fn refuses_a_file_that_is_not_elf() {
    let error = Binary::open(Path::new("Cargo.toml")).err().unwrap();
    assert!(error.to_string().contains("not a 64-bit ELF file"));
}
