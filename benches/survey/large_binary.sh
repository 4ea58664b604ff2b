#!/usr/bin/env bash
# Time and memory to report on a binary with much debug info: Advisor itself, built with all of it,
# at work on a survey of its own.
# shellcheck source=benches/survey/common.sh
source "$(dirname "$0")/common.sh"

CARGO_PROFILE_DEV_DEBUG=full cargo build --quiet --manifest-path "$root/Cargo.toml" --target-dir large
subject=large/debug/advisor
size -A "$subject" | awk '/^\.debug/ { bytes += $2 } END { printf "debug info: %d MB\n", bytes / 1e6 }'

rustc -O -g "$here/programs/self_timed.rs" -o self_timed
perf record --quiet --no-buildid-cache -o large.data -e cpu-clock --call-graph dwarf -- ./self_timed 2 >/dev/null
command time -f %M -o memory "$ADVISOR" survey -- \
    bash -c "$subject import large.data 2>/dev/null; echo \$EPOCHREALTIME >ended" 2>/dev/null
awk "BEGIN { printf \"report %.2f s after the program's end, memory %d MB\n\", $EPOCHREALTIME - $(<ended), $(<memory) / 1e3 }"
