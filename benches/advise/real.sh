#!/usr/bin/env bash
# Runs `advise` on the serial builds of programs from the registry, and compares each patch with its
# authors' own parallel version.
#
#   real.sh [texpresso] [libsvm] [divsufsort] [imagequant]     all by default; needs jq, clang and libomp
#
# ADVISOR names the binary, and WORK the scratch folder, where each report and patch stays.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
advisor=${ADVISOR:-$here/../../target/release/advisor}
work=${WORK:-$here/target}/real
others=$here/../real_programs
# shellcheck source=benches/advise/measure.sh
source "$here/measure.sh"
mkdir -p "$work/rows"

# Copies a package, which the manifest $1 depends on, into the working folder.
fetch() {
    cp -r "$(cargo metadata --format-version 1 --manifest-path "$1" |
        jq -r --arg name "$2" '.packages[] | select(.name == $name) | .manifest_path | rtrimstr("/Cargo.toml")')" "$2"
}

# The driver in $1 calls the library, which has its own threads behind the feature $2.
rust_case() {
    local build=(cargo build --quiet --release)
    cp -r "$1/Cargo.toml" "$1/src" .
    fetch Cargo.toml "$name"
    printf '\n[patch.crates-io]\n%s = { path = "%s" }\n' "$name" "$name" >>Cargo.toml
    serial=$PWD/serial ours=$PWD/ours twin=$PWD/twin
    "${build[@]}" --features "$name/$2" && cp "target/release/${1##*/}" twin
    "${build[@]}" && cp "target/release/${1##*/}" serial
    advise -- cargo run --quiet --release -- "$input"
    [[ $patch ]] || return 0
    patch --quiet -p1 <"$patch"
    "${build[@]}" && cp "target/release/${1##*/}" ours || fault=build
}

# $1 and $2 are the compiler and its like with a sanitizer. The sources follow.
c_case() {
    serial=$PWD/serial ours=$PWD/ours twin=$PWD/twin
    advise --build "$1 -O2 ${*:3} -o serial" -- ./serial "$input"
    [[ $patch ]] || return 0
    patch --quiet -p1 <"$patch"
    "$1" -O2 -fopenmp "${@:3}" -o ours || fault=build
    "$2" -O1 -g -w -fopenmp -fsanitize=thread "${@:3}" -o sanitized || fault=build
    [[ $fault ]] || is_race_free ./sanitized "$second" || fault=race
}

libsvm() {
    fetch "$here/textures/Cargo.toml" libsvm-sys
    cp libsvm-sys/libsvm/svm.{cpp,h} "$here/train.cpp" .
    # The one directive that its FAQ gives for training, and that later releases have behind _OPENMP.
    sed '/^class SVC_Q/,/^class ONE_CLASS_Q/s/^\t*for(j=start;j<len;j++)/#pragma omp parallel for private(j) schedule(guided)\n&/' svm.cpp >twin.cpp
    g++ -O2 -fopenmp train.cpp twin.cpp -o twin
    c_case g++ clang++ train.cpp svm.cpp
}

divsufsort() {
    fetch "$others/quantise/Cargo.toml" zstd-sys
    cp zstd-sys/zstd/lib/dictBuilder/divsufsort.{c,h} "$others/suffixes.c" .
    gcc -O2 -I. -fopenmp -DLIBBSC_OPENMP -include omp.h suffixes.c divsufsort.c -o twin
    c_case gcc clang -I. suffixes.c divsufsort.c
}

(($#)) || set -- texpresso libsvm divsufsort imagequant
heading
for name in "$@"; do
    rm -rf "${work:?}/$name" && mkdir "$work/$name" && cd "$work/$name"
    label=parallel fault=
    case $name in
        texpresso) input=512 second=93 && rust_case "$here/textures" rayon ;;
        libsvm) input=3000 second=311 && libsvm ;;
        divsufsort) input=8000000 second=300000 && divsufsort ;;
        imagequant) input=1500 second=200 && rust_case "$others/quantise" threads ;;
        *) echo "there is no program $name" >&2; exit 2 ;;
    esac
    judge
done
summarise
