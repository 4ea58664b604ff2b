#!/usr/bin/env bash
# Surveys four programs from crates.io, one in each language, and prints their trees.
# shellcheck source=benches/survey/common.sh
source "$(dirname "$0")/common.sh"

echo "== zopfli's command line (Rust)"
fetch zopfli 0.8.4
fetch sqlite3-src 0.7.2
grep -q '^\[workspace' zopfli/Cargo.toml || echo '[workspace]' >>zopfli/Cargo.toml
head -c 1000000 sqlite3-src/source/sqlite3.c >text
"$ADVISOR" survey -- cargo run --quiet --release --manifest-path zopfli/Cargo.toml -- text

echo "== L-BFGS-B 3.0 (Fortran)"
fetch lbfgsb-sys 0.1.0
gfortran -O2 -g -w "$here/programs/rosenbrock.f90" lbfgsb-sys/fortran/{lbfgsb,blas,linpack,timer}.f -o rosenbrock
"$ADVISOR" survey -- ./rosenbrock

echo "== meshoptimizer (C++)"
fetch meshopt 0.7.0
sources=meshopt/vendor/src
g++ -O2 -g -I "$sources" "$here/programs/simplify.cpp" "$sources"/{allocator,simplifier,vcacheoptimizer}.cpp -o simplify
"$ADVISOR" survey -- ./simplify

echo "== SQLite's shell (C)"
[[ -x sqlite3 ]] || gcc -O1 -g sqlite3-src/source/{shell,sqlite3}.c -o sqlite3 -lm
"$ADVISOR" survey --threshold 3 -- ./sqlite3 :memory: <"$here/programs/queries.sql"
