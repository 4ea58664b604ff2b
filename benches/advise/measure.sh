# shellcheck shell=bash disable=SC2154
# What run.sh measures of one program, which it describes in these variables:
# name, label, input, second (an input that Advisor never sees), and the binaries serial, ours and twin.

now() { date +%s.%N; }

# Sets patch, predicted and seconds.
advise() {
    local start
    start=$(now)
    "$advisor" advise --format json -o "$work/$name.json" "$@" 2>"$work/$name.log" >/dev/null ||
        { cat "$work/$name.log" >&2; return 1; }
    seconds=$(awk -v start="$start" -v end="$(now)" 'BEGIN { print end - start }')
    "$advisor" report >"$work/$name.txt"
    patch=$(jq -r '.patch // empty' "$work/$name.json")
    predicted=$(jq -r '.predicted_speedup // 1' "$work/$name.json")
    [[ -z $patch ]] || patch=$(realpath "$patch")
}

is_race_free() {
    # The sanitizer cannot lay out its shadow under the widest address randomisation.
    OMP_NUM_THREADS=4 TSAN_OPTIONS=ignore_noninstrumented_modules=1 setarch -R "$@" >/dev/null 2>"$work/$name.races"
}

# Whether two files are the same, but for the last digits of fractions.
is_alike() {
    cmp -s "$1" "$2" || paste <(tr -s ' ,' '\n' <"$1") <(tr -s ' ,' '\n' <"$2") | awk -F '\t' '
        ($1 "") != ($2 "") && !($1 ~ /[.]/ && ($1 - $2) ^ 2 <= 1e-16 * $1 ^ 2 && $1 != 0) { exit 1 }'
}

time_of() {
    local start
    start=$(now)
    "$1" "$input" &>/dev/null
    echo "$start $(now)" | awk '{ printf "%f ", $2 - $1 }'
}

heading() {
    printf '%-12s %-9s %7s %7s %9s %6s %6s  %s\n' program label serial advise predicted ours twin fault
}

# Prints the program's row, and keeps it for the summary.
judge() {
    local runs=("$serial") threads
    if [[ $patch && -z $fault ]]; then
        runs+=("$ours" "$twin")
        "$serial" "$second" >"$work/expected" 2>/dev/null
        for threads in 2 3 7; do
            OMP_NUM_THREADS=$threads RAYON_NUM_THREADS=$threads "$ours" "$second" >"$work/found" 2>/dev/null &&
                is_alike "$work/expected" "$work/found" || fault=result
        done
        [[ $label != trap ]] || fault=trapped
    fi
    # The three take turns, and each one's best time counts.
    for _ in $(seq "${REPEATS:-5}"); do
        for binary in "${runs[@]}"; do time_of "$binary"; done
        echo
        ((${#runs[@]} > 1)) || break
    done | awk -v row="$name $label $seconds $predicted" -v fault="$fault" '
        { for (i = 1; i <= NF; i++) if (!best[i] || $i < best[i]) best[i] = $i }
        END {
            split(row, field)
            ours = best[2] ? best[1] / best[2] : 0; twin = best[3] ? best[1] / best[3] : 0
            if (ours && ours < 1 && !fault) fault = "slower"
            printf "%-12s %-9s %6.2fs %6.0fs %9.2f %6.2f %6.2f  %s\n", field[1], field[2], best[1], field[3], field[4], ours, twin, fault
        }' | tee "$work/rows/$name"
}

median() { sort -g | awk '{ all[NR] = $1 } END { printf "%.1f", (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }

# Covers every program that has been run in this scratch folder.
summarise() {
    local rows=("$work"/rows/*)
    echo
    awk '{ bad += NF > 7; mechanical += $2 == "parallel"; patched += $2 == "parallel" && $6 > 0 }
        END { printf "bad patches: %d\npatched: %d of %d\n", bad, patched, mechanical }' "${rows[@]}"
    echo "gain against the twin, median: $(awk '$6 > 0 && $7 > 1 { print 100 * ($6 - 1) / ($7 - 1) }' "${rows[@]}" | median)%"
    echo "prediction error, median: $(awk '$6 > 0 { print 100 * sqrt(($5 / $6 - 1) ^ 2) }' "${rows[@]}" | median)%"
    echo "the whole command with its builds, median: $(awk '{ print $4 + 0 }' "${rows[@]}" | median) s"
}
