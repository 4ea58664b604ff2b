#!/usr/bin/env bash
# Installs Advisor in the two ways that users do. Each copy must then advise on a Rust and a C
# program, with the sources that it was built from gone.
#
#   install.sh [git] [crates]     both by default; needs jq
#
# WORK names the scratch folder, and PROFILE the build's. What is installed is the last commit.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=${WORK:-$root/target/benches/install}
clone=advisor-install-check
mkdir -p "$work"
cd "$work"

install() { cargo install --quiet --locked --force --profile "${PROFILE:-release}" --root "$work/$way" "$@"; }

from_git() {
    install --git "file://$work/$clone" --target-dir target advisor
    # Cargo keeps a copy of its own.
    rm -rf "${CARGO_HOME:-$HOME/.cargo}"/git/{checkouts,db}/"$clone"-*
}

# The crates find each other as they would in a registry.
from_crates() {
    (cd "$clone" && cargo package --quiet --workspace --locked --no-verify)
    mkdir unpacked
    local crate name patches=()
    for crate in "$clone"/target/package/*.crate; do
        tar -xf "$crate" -C unpacked
        name=$(basename "$crate" .crate)
        [[ ${name%-*} == advisor ]] ||
            patches+=(--config "patch.crates-io.${name%-*}.path='$work/unpacked/$name'")
    done
    rm -rf "$clone"
    (cd unpacked/advisor-[0-9]* && cargo metadata --quiet --format-version 1 "${patches[@]}" >/dev/null)
    install --path unpacked/advisor-[0-9]* --target-dir target "${patches[@]}"
}

# advise FOLDER COMMAND...: the command must leave a patch for the program there.
advise() (
    cd "programs/$1"
    PATH=$work/$way/bin:$PATH XDG_CACHE_HOME=$work/programs/cache
    export XDG_CACHE_HOME
    "${@:2}" >/dev/null 2>advice.txt || { cat advice.txt >&2; exit 1; }
    advisor report --format json | jq -e .patch >/dev/null || { cat advice.txt >&2; exit 1; }
    echo "installed from $way: a verified patch for $1"
)

(($#)) || set -- git crates
for way in "$@"; do
    [[ $way == git || $way == crates ]] || { echo "there is no part $way" >&2; exit 2; }
    rm -rf "$clone" unpacked programs
    git clone --quiet "$root" "$clone"
    mkdir -p programs/{c,rust/src}
    cp "$clone"/benches/advise/programs/mandelbrot.c programs/c
    cp "$clone"/benches/advise/programs/collatz.rs programs/rust/src/main.rs
    printf '[package]\nname = "collatz"\nedition = "2021"\n\n[workspace]\n' >programs/rust/Cargo.toml
    "from_$way"
    rm -rf "$clone" unpacked
    advise rust cargo advisor advise -- 2000000
    advise c advisor advise --build 'cc -O2 mandelbrot.c -o mandelbrot' -- ./mandelbrot 600
done
