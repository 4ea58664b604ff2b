#!/usr/bin/env bash
# Runs `advise` on serial programs, and compares each patch with a hand-written parallel twin.
#
#   run.sh [FILE]...     the programs of programs.txt, all by default; needs jq, clang and libomp
#
# ADVISOR names the binary, and WORK the scratch folder, where each report and patch stays.
# In a program, `//+ code` is a line of the twin alone, and a line that ends in `//-` of the serial alone.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
advisor=${ADVISOR:-$here/../../target/release/advisor}
work=${WORK:-$here/target}
# shellcheck source=benches/advise/measure.sh
source "$here/measure.sh"
mkdir -p "$work/rows"

serial_form() { sed -e '/^[[:space:]]*\/\/+ /d' -e 's| //-$||' "$1"; }
twin_form() { sed -e '/ \/\/-$/d' -e 's|//+ ||' "$1"; }

# Writes a file only if it differs, so that builds stay fresh.
put() {
    local text
    text=$(cat)
    mkdir -p "$(dirname "$1")"
    [[ -f $1 && $(<"$1") == "$text" ]] || echo "$text" >"$1"
}

manifest() { printf '[package]\nname = "programs"\nedition = "2021"\n\n[workspace]\n\n[dependencies]\n'; }

rust_case() {
    local path=src/bin/$file
    manifest | put "$work/rust/Cargo.toml"
    serial_form "$here/programs/$file" | put "$work/rust/$path"
    cd "$work/rust"
    advise -- cargo run --quiet --release --bin "$name" -- "$input"
    cargo build --quiet --release --bin "$name"
    serial=$PWD/target/release/$name
    [[ $patch ]] || return 0
    # One package builds the patched program and the twin, so that rayon is compiled once.
    manifest | put "$work/threaded/Cargo.toml"
    put "$work/threaded/$path" <"$path"
    cd "$work/threaded"
    patch --quiet -p1 <"$patch"
    { twin_form "$here/programs/$file" && echo 'use rayon::prelude::*;'; } | put "src/bin/twin.rs"
    cargo build --quiet --release --bin "$name" --bin twin || fault=build
    ours=$PWD/target/release/$name twin=$PWD/target/release/twin
}

c_case() {
    local compiler=gcc sanitizer=clang
    [[ $file == *.c ]] || compiler=g++ sanitizer=clang++
    serial_form "$here/programs/$file" | put "$work/$name/$file"
    cd "$work/$name"
    advise --build "$compiler -O2 $file -o serial -lm" -- ./serial "$input"
    serial=$PWD/serial ours=$PWD/ours twin=$PWD/twin
    [[ $patch ]] || return 0
    patch --quiet -p1 -o "ours.$file" <"$patch"
    twin_form "$here/programs/$file" >"twin.$file"
    "$compiler" -O2 -fopenmp "twin.$file" -o twin -lm
    "$compiler" -O2 -fopenmp "ours.$file" -o ours -lm || fault=build
    "$sanitizer" -O1 -g -fopenmp -fsanitize=thread "ours.$file" -o sanitized -lm || fault=build
    [[ $fault ]] || is_race_free ./sanitized "$second" || fault=race
}

heading
while read -r file label input second <&3; do
    [[ $file != '#'* && ($# == 0 || " $* " == *" $file "*) ]] || continue
    name=${file%.*} fault=
    if [[ $file == *.rs ]]; then rust_case; else c_case; fi
    judge
done 3<"$here/programs.txt"
summarise
