#!/usr/bin/env bash
# Runs Survey, Suitability and Dependencies on two programs from the registry.
#
#   run.sh [imagequant] [divsufsort] [twin]     all three by default; needs jq
#
# ADVISOR names the binary, WORK the scratch folder, and VERBS the steps to run.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
advisor=${ADVISOR:-$here/../../target/release/advisor}
work=${WORK:-$here/target}
manifest=$here/quantise/Cargo.toml
mkdir -p "$work"
cd "$work"

zstd=$(cargo metadata --format-version 1 --manifest-path "$manifest" |
    jq -r '.packages[] | select(.name == "zstd-sys") | .manifest_path')
sources=$(dirname "$zstd")/zstd/lib/dictBuilder
compile="cc -O2 -g -I'$sources' '$here/suffixes.c' '$sources/divsufsort.c'"

step() {
    [[ ${VERBS:-survey suitability dependencies} == *$1* ]] || return 0
    printf '\n$ advisor %s\n' "$*"
    "$advisor" "$@" 2>&1
}

imagequant() {
    local run=(cargo run --quiet --release --manifest-path "$manifest" --)
    # The k-means loop, and the dithering loop over rows.
    local loops=(--loop kmeans.rs:67 --loop remap.rs:219)
    step survey -- "${run[@]}"
    step suitability "${loops[@]}" -- "${run[@]}"
    step dependencies "${loops[@]}" -- "${run[@]}" 200
}

divsufsort() {
    # The loops over pairs of first letters, which call sssort.
    local build=(--build "$compile -o suffixes") loops=(--loop divsufsort.c:1552 --loop divsufsort.c:1553)
    step survey "${build[@]}" -- ./suffixes
    step suitability "${loops[@]}" "${build[@]}" -- ./suffixes
    step dependencies "${loops[@]}" "${build[@]}" -- ./suffixes 400000
}

# The library's own OpenMP version shares out the same calls of sssort.
twin() {
    sh -c "$compile -o suffixes && $compile -fopenmp -DLIBBSC_OPENMP -include omp.h -o threaded"
    printf '\nMeasured speedups of the whole program on two threads:'
    for _ in 1 2 3 4 5; do
        echo "$(./suffixes 2>&1 >/dev/null) $(OMP_NUM_THREADS=2 ./threaded 2>&1 >/dev/null)" | awk '{ printf " %.2f", $1 / $2 }'
    done
    echo
}

(($#)) || set -- imagequant divsufsort twin
for part in "$@"; do
    case $part in
        imagequant) imagequant ;;
        divsufsort) divsufsort ;;
        twin) twin ;;
        *) echo "there is no part $part" >&2; exit 2 ;;
    esac
done
