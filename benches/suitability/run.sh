#!/usr/bin/env bash
# Compares Suitability's predictions with real parallel twins. docs/suitability.md has the results.
#
#   run.sh [build] [cores] [sleeping] [overhead]     all four by default; needs jq
#
# ADVISOR names the binary, WORK the scratch folder, ONLY a pattern for "RUNTIME CASE", and PAIRS the
# number of runs behind each figure.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
advisor=${ADVISOR:-$here/../../target/release/advisor}
work=${WORK:-$here/target}
pairs=${PAIRS:-5}
mkdir -p "$work"
cd "$work"

serial_build="cc -O2 -g -I'$("$advisor" include-dir)' '$here/twins.c' -o serial"
cargo_run=(cargo run --quiet --release --manifest-path "$here/rust/Cargo.toml" --target-dir rust --)

build() {
    sh -c "${serial_build% serial} plain -DANNOTATE_EXPAND_NULL"
    sh -c "${serial_build% serial} openmp -fopenmp"
    c++ -O2 "$here/twins.cpp" -o tbb -ltbb
    "${cargo_run[@]}" serial few >/dev/null
    collect rayon few >/dev/null
}

median() { sort -g | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
# Other work on the machine only ever slows a run, and a threaded one most.
fastest() { cut -d' ' -f"$1" seconds | sort -g | sed -n 1p; }
ratio() { awk -v a="$1" -v b="$2" 'BEGIN { print a / b }'; }
wanted() { [[ "$1 $2" =~ ${ONLY:-.} ]]; }

# Each takes RUNTIME CASE [sleep], and prints the seconds that the program itself measured.
serial() { if [[ $1 == rayon ]]; then rust/release/twins serial "${@:2}"; else ./plain "${@:2}"; fi; }
collect() {
    if [[ $1 == rayon ]]; then
        "$advisor" suitability -- "${cargo_run[@]}" serial "${@:2}"
    else
        "$advisor" suitability --build "$serial_build" -- ./serial "${@:2}"
    fi 2>collect.log
}
twin() {
    case $1 in
        rayon) RAYON_NUM_THREADS=$THREADS rust/release/twins twin "${@:2}" ;;
        tbb) ./tbb "${@:2}" ;;
        *) OMP_NUM_THREADS=$THREADS OMP_SCHEDULE=$1 ./openmp "${@:2}" ;;
    esac
}

# Prints a row for the latest result: RUNTIME CASE THREADS MEASURED.
row() {
    local options=(--schedule "$1") predicted
    [[ $1 == rayon || $1 == tbb ]] && options=(--model "$1")
    predicted=$("$advisor" report --format json --threads "$3" "${options[@]}" |
        jq '.sites | max_by(.serial_s) | .predictions[0].site_speedup')
    awk -v name="$2 | $1 | $3" -v p="$predicted" -v m="$4" \
        'BEGIN { printf "| %s | %.2f | %.2f | %+.1f%% |\n", name, p, m, 100 * (p / m - 1) }'
}

table() {
    echo '| Case | Runtime | Threads | Predicted | Measured | Error |'
    echo '|---|---|---|---|---|---|'
    "$1" | tee rows
    cut -d'|' -f7 rows | tr -d ' %+-' | sort -g >errors
    echo "median error $(median <errors)%, worst $(tail -1 errors)%"
}

on_cores() {
    export THREADS
    THREADS=$(nproc)
    for twin in rayon:{even,ramp,huge,few,lock,hot-lock,short,nested,divide,primes,matmul,matmul-inner} \
        static:{even,ramp,huge,few,lock,short,tiny,memory,divide,producer} \
        dynamic:{ramp,huge,1us,tinier} guided:ramp static,8:ramp tbb:{ramp,huge}; do
        local runtime=${twin%:*} name=${twin#*:}
        wanted "$runtime" "$name" || continue
        collect "$runtime" "$name" >/dev/null
        for _ in $(seq "$pairs"); do
            echo "$(serial "$runtime" "$name") $(twin "$runtime" "$name")"
        done >seconds
        row "$runtime" "$name" "$THREADS" "$(ratio "$(fastest 1)" "$(fastest 2)")"
    done
}

asleep() {
    export THREADS OMP_WAIT_POLICY=passive
    for twin in rayon:{even,ramp,huge,few,lock,nested,divide} static:{even,ramp,lock,divide,producer} \
        dynamic:{ramp,huge} guided:ramp tbb:ramp; do
        local runtime=${twin%:*} name=${twin#*:} serial_s
        wanted "$runtime" "$name" || continue
        serial_s=$(collect "$runtime" "$name" sleep)
        for THREADS in 4 16 64; do
            for _ in $(seq "$pairs"); do twin "$runtime" "$name" sleep; done >seconds
            row "$runtime" "$name" "$THREADS" "$(ratio "$serial_s" "$(fastest 1)")"
        done
    done
}

overhead() {
    echo '| Case | Language | Slowdown | Reported / true serial time |'
    echo '|---|---|---|---|'
    for case in C:{10us,1us,short,tiny,memory} rayon:{1us,hot-lock,matmul-inner}; do
        local runtime=${case%:*} name=${case#*:} plain_s
        wanted "$runtime" "$name" || continue
        for _ in $(seq "$pairs"); do
            plain_s=$(serial "$runtime" "$name")
            echo "$(ratio "$(collect "$runtime" "$name")" "$plain_s")" \
                "$(ratio "$("$advisor" report --format json | jq '.sites[0].serial_s')" "$plain_s")"
        done >rows
        printf '| %s | %s | %.3f | %.3f |\n' "$name" "${runtime/rayon/Rust}" \
            "$(cut -d' ' -f1 rows | median)" "$(cut -d' ' -f2 rows | median)"
    done
    collect C billion >/dev/null
    TIMEFORMAT="a billion tasks: $(wc -c <"$(sed -n 's/^Result stored in //p' collect.log)/result.json") bytes, reported in %R s"
    time "$advisor" report >/dev/null
}

(($#)) || { "$advisor" calibrate; set -- build cores sleeping overhead; }
for part in "$@"; do
    case $part in
        build) build ;;
        cores) table on_cores ;;
        sleeping) table asleep ;;
        overhead) overhead ;;
        *) echo "there is no part $part" >&2; exit 2 ;;
    esac
done
