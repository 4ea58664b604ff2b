#!/usr/bin/env bash
# Measures how long Advisor takes to answer. Run it on an idle machine.
#
#   run.sh [--short] [brief|long|source|nest|sanitizer]...     all five by default
#
# --short takes fewer programs and smaller inputs, and about three minutes. ADVISOR names the binary.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
advisor=${ADVISOR:-$here/../../target/release/advisor}
programs=$here/../advise
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

is_short=
[[ ${1:-} != --short ]] || { is_short=1 && shift; }

calculate() { awk "BEGIN { printf \"%.2f\", $1 }"; }
median() { sort -g | awk '{ all[NR] = $1 } END { printf "%.2f", (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }

seconds() {
    local start=$EPOCHREALTIME
    "$@" &>log || { cat log >&2; return 1; }
    calculate "$EPOCHREALTIME - $start"
}

# Makes the serial form of a program of benches/advise, and sets `binary` and Advisor's `target`.
prepare() {
    local serial compiler=gcc
    serial=$(sed -e '/^[[:space:]]*\/\/+ /d' -e 's| //-$||' "$programs/programs/$1")
    if [[ $1 == *.rs ]]; then
        mkdir -p src
        printf '[package]\nname = "serial"\nedition = "2021"\n[workspace]\n' >Cargo.toml
        echo "$serial" >src/main.rs
        cargo build --quiet --release
        binary=target/release/serial target=(-- cargo run --quiet --release --)
    else
        [[ $1 == *.c ]] || compiler=g++
        echo "$serial" >"$1"
        "$compiler" -O2 "$1" -o serial -lm
        binary=./serial target=(--build "$compiler -O2 $1 -o serial -lm" -- ./serial)
    fi
}

outcome() { grep -m 1 -oE '^(no )?patch' log || echo unknown; }

# Cargo's builds are made beforehand. Those of C and C++ cannot be, and count.
brief() {
    local file input serial_s first_s retry_s result
    printf '%-15s %7s %7s %7s\n' program serial advise retry
    while read -r file _ input _ <&3; do
        [[ $file != '#'* ]] || continue
        [[ -z $is_short || $file =~ ^(gemm|jacobi|nbody|mandelbrot|seidel)[.]c$ ]] || continue
        prepare "$file"
        [[ $file != *.rs ]] || seconds "$advisor" advise "${target[@]}" "$input" >/dev/null
        serial_s=$(seconds "$binary" "$input")
        first_s=$(seconds "$advisor" advise --fresh "${target[@]}" "$input")
        result=$(outcome)
        retry_s=$(seconds "$advisor" advise --ignore-lines '^never' "${target[@]}" "$input")
        printf '%-15s %7s %7s %7s  %s\n' "$file" "$serial_s" "$first_s" "$retry_s" "$result"
    done 3<"$programs/programs.txt" </dev/null | tee rows
    echo "advise, median: $(awk '{ print $3 }' rows | median) s, or $(awk '{ print $3 / $2 }' rows | median) runs"
    echo "a retry with another option, median: $(awk '{ print 100 * $4 / $3 }' rows | median)%"
}

# The time of both programs goes with the square of their input.
long() {
    local file wanted_s=30 files=(nbody.c mandelbrot.c) input serial_s advise_s
    [[ -z $is_short ]] || wanted_s=12 files=(nbody.c)
    for file in "${files[@]}"; do
        prepare "$file"
        input=$(calculate "1500 * sqrt($wanted_s / $(seconds "$binary" 1500))")
        advise_s=$(seconds "$advisor" advise --format json -o long.json "${target[@]}" "${input%.*}")
        serial_s=$(jq .record.findings.advise.serial_s "$(find .advisor -name result.json | sort | tail -n 1)")
        echo "advise on $file, which runs for $(calculate "$serial_s") s: $(calculate "$advise_s / $serial_s") runs," \
            "speedup $(jq .measured_speedup long.json)"
    done
}

# A loop that calls this many small functions, each of which updates an element and a sum.
many_functions() {
    local number
    printf '#include <stdio.h>\nstatic double out[200], total;\n'
    for ((number = 0; number < $1; number++)); do
        echo "static void f$number(double *p, int i) { p[i] = p[i] > $number ? p[i] / 2 : p[i] + $number; total += p[i]; }"
    done
    printf 'int main(void) {\n    for (int i = 0; i < 200; i++) {\n'
    for ((number = 0; number < $1; number++)); do echo "        f$number(out, i);"; done
    printf '    }\n    printf("%%f\\n", total);\n}\n'
}

# Advisor's own CPU time in ticks, which leaves out the compiler's and the program's.
own_ticks() {
    local ticks=0 seen
    many_functions "$1" >many.c
    "$advisor" dependencies --loop "many.c:$(($1 + 4))" --build 'gcc many.c -o many' -- ./many &>log &
    while seen=$(awk '{ print $14 + $15 }' "/proc/$!/stat" 2>/dev/null) && [[ $seen ]]; do
        ticks=$seen
        sleep 0.02
    done
    wait $! || { cat log >&2; return 1; }
    echo "$ticks"
}

source_size() {
    local small large
    small=$(own_ticks 200) large=$(own_ticks 2000)
    echo "ten times the source: $(calculate "$large / $small") times the CPU time ($small and $large ticks)"
}

# The nest's own time, the best of three, with these levels as sites.
traced_nest() {
    local level loops=()
    for level in "$@"; do loops+=("--loop=nest.c:$(grep -n "level $level" nest.c | cut -d: -f1)"); done
    for _ in 1 2 3; do
        "$advisor" dependencies "${loops[@]}" --build 'gcc -O2 nest.c -o nest' -- ./nest 160 2>log
    done | sort -n | awk 'NR == 1 { print $1 }'
}

nest() {
    local one
    cp "$here/nest.c" .
    one=$(traced_nest 1)
    echo "three nested sites against one: $(calculate "$(traced_nest 1 2 3) / $one") times"
    echo "the same with the innermost loop among them: $(calculate "$(traced_nest 2 3 4) / $one") times"
}

sanitizer() {
    local scale=10 repeats=3
    [[ -z $is_short ]] || scale=3 repeats=1
    ADVISOR=$advisor SCALE=$scale REPEATS=$repeats "$here/../dependencies/run.sh" clang
}

(($#)) || set -- brief long source nest sanitizer
for part in "$@"; do
    case $part in
    brief) brief ;;
    long) long ;;
    source) source_size ;;
    nest) nest ;;
    sanitizer) sanitizer ;;
    *) echo "there is no part called $part; the head of this script lists them" >&2 && exit 2 ;;
    esac
done
