#!/usr/bin/env bash
# What a survey costs: slowdown, time to the report beside perf's, and growth with the run's length.
# Each ratio is the median of PAIRS paired runs.
# shellcheck source=benches/survey/common.sh
source "$(dirname "$0")/common.sh"

gcc -O2 -g "$here/programs/steady.c" -o steady
pairs() { seq "${PAIRS:-7}"; }

# slowdown LABEL DEPTH COMMAND...: by the program's own clock.
slowdown() {
    for _ in $(pairs); do
        echo "$(./steady 2000 "$2") $("${@:3}" -- ./steady 2000 "$2" 2>/dev/null)"
    done | awk '{ print 100 * ($2 / $1 - 1) }' | median | xargs printf 'slowdown, %-28s %5.1f%%\n' "$1"
}

perf_record() { perf record --quiet --no-buildid-cache -o perf.data -e cpu-clock --call-graph dwarf "$@"; }
perf_record_and_report() { perf_record "$@" && perf report --stdio -i perf.data >/dev/null; }

# beyond COMMAND...: the seconds from start to report that were not the program's own.
beyond() {
    local start=$EPOCHREALTIME own
    own=$("$@" -- ./steady 1500 10 2>/dev/null)
    awk "BEGIN { print $EPOCHREALTIME - $start - $own }"
}

slowdown perf 10 "$ADVISOR" survey --sampler perf
slowdown ptrace 10 "$ADVISOR" survey --sampler ptrace
slowdown '5,000 frames deep' 5000 "$ADVISOR" survey
slowdown 'perf record' 10 perf_record

for _ in $(pairs); do echo "$(beyond "$ADVISOR" survey) $(beyond perf_record_and_report)"; done >extra.txt
printf 'beyond the program: %.2f s, perf %.2f s, ratio %.2f\n' "$(cut -d ' ' -f 1 extra.txt | median)" \
    "$(cut -d ' ' -f 2 extra.txt | median)" "$(awk '{ print $1 / $2 }' extra.txt | median)"

for rounds in 2000 20000; do
    rm -rf growth
    command time -f %M -o memory "$ADVISOR" survey -r growth -- ./steady "$rounds" 10 &>/dev/null
    printf '%6d samples: result %d bytes, memory %d kB\n' "$(field samples growth)" \
        "$(wc -c <growth/result.json)" "$(<memory)"
done
