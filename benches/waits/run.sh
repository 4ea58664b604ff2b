#!/usr/bin/env bash
# Measures `advisor waits`, and Survey on thread pools. docs/waits.md has the results.
#
#   run.sh [build] [accuracy] [slowdown] [placement] [memory]     all five by default; needs jq
#
# ADVISOR names the binary, WORK the scratch folder, RUNS the runs behind each error, and PAIRS the
# paired runs behind each slowdown.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
fixtures=$here/../../tests/waits/fixtures
advisor=${ADVISOR:-$here/../../target/release/advisor}
mkdir -p "${WORK:=$here/../../target/benches/waits}"
cd "$WORK"

declare -A hot_locks=([pthread]=./hot_lock [std]='release/hot_lock std' [parking_lot]='release/hot_lock parking_lot')
rounds=250000

build() {
    cargo build --quiet --release --manifest-path "$here/Cargo.toml" --target-dir .
    gcc -O2 -g -pthread -I"$fixtures" "$here/hot_lock.c" -o hot_lock
    for program in posix shapes; do gcc -O2 -g -pthread "$fixtures/$program.c" -o $program; done
    for program in openmp pools; do
        gcc -O2 -g -fopenmp "$fixtures/$program.c" -o $program-libgomp
        clang -O2 -g -fopenmp "$fixtures/$program.c" -o $program-libomp
    done
    g++ -std=c++20 -O2 -g -pthread "$fixtures/standard.cpp" -o standard
    g++ -O2 -g "$fixtures/tbb.cpp" -o pools-tbb -ltbb
}

median() { sort -g | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
collect() { "$advisor" "$1" --format json -o report.json -- "${@:2}" 2>log; }

# run_hot LOCK MODE PERCENT [WRAPPER...]: the lock is held for that part of each 2 µs.
run_hot() {
    local inside=$((steps * $3 / 100))
    # shellcheck disable=SC2086 # The command may be two words.
    "${@:4}" ${hot_locks[$1]} "$2" $rounds $inside $((steps - inside))
}

calibrate() {
    steps=$(for _ in 1 2 3; do ./hot_lock apart 1000 0 100000; done | awk '{ print 200 / $2 }' | median)
    steps=${steps%.*}
}

# errors LABEL COMMAND...: in each run, the largest against its lines of `NAME SECONDS`.
errors() {
    for _ in $(seq "${RUNS:-5}"); do
        own=$("${@:2}")
        jq --arg own "$own" '. as $report
            | [$own | split("\n")[] | split(" ") as [$name, $time]
                | [$report.objects[] | select(.name | split(" ")[0] == $name) | .wait_s]
                | 100 * ((add // 0) / ($time | tonumber) - 1) | fabs] | max' report.json
    done >errors
    printf '%-28s %11.1f%% %7.1f%%\n' "$1" "$(median <errors)" "$(sort -g errors | tail -1)"
}

accuracy() {
    printf '\n%-28s %12s %8s\n' program 'median error' worst
    for program in ./posix ./standard ./openmp-libgomp ./openmp-libomp release/locks; do
        errors "${program##*/}" collect waits $program
    done
    calibrate
    for lock in pthread std parking_lot; do
        for percent in 25 60; do
            errors "hot $lock, held $percent%" run_hot $lock timed $percent collect waits
        done
    done
}

slowdown() {
    printf '\n%-28s %14s %9s %s\n' lock 'millions per s' slowdown 'comes first'
    calibrate
    for lock in pthread std parking_lot; do
        for case in 'apart 25' 'shared 25' 'shared 60'; do
            read -r mode percent <<<"$case"
            for _ in $(seq "${PAIRS:-9}"); do
                plain=$(run_hot $lock "$mode" "$percent")
                watched=$(run_hot $lock "$mode" "$percent" collect waits)
                echo "${plain#* } ${watched#* } $(jq '.objects[0].name // "" | startswith("hot")' report.json)"
            done >pairs
            first=$([[ $mode == apart ]] || awk '$3 == "true" { n++ } END { print n + 0, "of", NR }' pairs)
            printf '%-28s %14.2f %8.1f%% %s\n' "$lock, $mode, held $percent%" \
                "$(awk -v rounds=$rounds '{ print 2 * rounds / $1 / 1e6 }' pairs | median)" \
                "$(awk '{ print 100 * ($2 / $1 - 1) }' pairs | median)" "$first"
        done
    done
}

# placed LABEL SOURCE PROGRAM: of each kernel's time, the part that is under main and its own loop.
placed() {
    collect survey "$3" 5000
    grep -n '// in_.*parallel' "$fixtures/$2" | sed 's|:.*// | |' | while read -r line kernel _; do
        jq -r --arg kernel "$kernel" --argjson line "$line" '
            def times($in_main; $in_loop):
                if .kind == "function" and (.name | endswith($kernel))
                then [.total_s, if $in_main and $in_loop then .total_s else 0 end]
                else ($in_main or (.name | test("^(\\w+::)?main$"))) as $main
                    | ($in_loop or .kind == "loop" and .line == $line) as $loop
                    | .children[] | times($main; $loop) end;
            [.tree | times(false; false)] | transpose | map(add) | @tsv' report.json
    done | awk -v label="$1" '{ all += $1; placed += $2; if (NR == 1 || $2 / $1 < worst) worst = $2 / $1 }
        END { printf "%-8s %5d %8.1f%% %9.1f%%\n", label, NR, 100 * placed / all, 100 * worst }'
}

placement() {
    printf '\n%-8s %5s %9s %10s\n' pool loops placed 'worst loop'
    placed rayon rust/src/bin/pools.rs release/pools
    placed libgomp pools.c ./pools-libgomp
    placed libomp pools.c ./pools-libomp
    placed TBB tbb.cpp ./pools-tbb
}

# The peak is that of the largest process: Advisor, or the program with the runtime in it.
memory() {
    printf '\n%-18s %9s %12s %10s %10s\n' program 'alone, MB' 'watched, MB' 'result, kB' seconds
    for case in 'threads 50' 'threads 500' 'threads 2000' 'locks 100000' 'locks 1000000' 'locks 3000000'; do
        read -r shape count <<<"$case"
        rm -rf result
        command time -f %M -o alone ./shapes "$shape" "$count"
        command time -f '%M %e' -o watched "$advisor" waits -r result -- ./shapes "$shape" "$count" 2>log
        read -r peak seconds <watched
        printf '%-18s %9d %12d %10d %10s\n' "$case" $(($(<alone) / 1024)) $((peak / 1024)) \
            $(($(wc -c <result/result.json) / 1024)) "$seconds"
    done
}

(($#)) || set -- build accuracy slowdown placement memory
for part in "$@"; do "$part"; done
