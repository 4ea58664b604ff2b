#!/usr/bin/env bash
# Time and memory to report on a binary with much debug info: meshoptimizer, linked with several
# hundred private copies of its largest object file.
# shellcheck source=benches/survey/common.sh
source "$(dirname "$0")/common.sh"

fetch meshopt 0.7.0
sources=meshopt/vendor/src
g++ -O2 -g -c -I "$sources" "$here/programs/simplify.cpp" "$sources"/{allocator,simplifier,vcacheoptimizer}.cpp
objcopy --wildcard --localize-symbol='meshopt_*' simplifier.o ballast.o
ballast=()
for _ in {1..800}; do ballast+=(ballast.o); done
g++ -Wl,--allow-multiple-definition simplify.o allocator.o simplifier.o vcacheoptimizer.o "${ballast[@]}" -o large
size -A large | awk '/^\.debug/ { bytes += $2 } END { printf "debug info: %d MB\n", bytes / 1e6 }'

command time -f %M -o memory "$ADVISOR" survey -- \
    bash -c "./large >/dev/null; echo \$EPOCHREALTIME >ended" 2>/dev/null
awk "BEGIN { printf \"report %.2f s after the program's end, memory %d MB\n\", $EPOCHREALTIME - $(<ended), $(<memory) / 1e3 }"
