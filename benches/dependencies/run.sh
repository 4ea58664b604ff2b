#!/usr/bin/env bash
# Times the dependence tracer beside native code and ThreadSanitizer, and measures its memory.
#
#   run.sh [gcc|clang|rustc]...     all three by default
#
# ADVISOR names the binary; KERNELS, SCALE and REPEATS (the best counts) change what is run.
# Times are the kernels' own, so builds are left out. Needs the sanitizer's runtime.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
advisor=${ADVISOR:-$here/../../target/release/advisor}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Prints the line of the quickest of several runs.
best() {
    for _ in $(seq "${REPEATS:-3}"); do "$@"; done | sort -n | head -n 1
}

# Prints the kernel's line and then Advisor's own peak memory in kB, which holds the shadow.
traced() {
    local line peak=0 seen
    "$advisor" dependencies "${loops[@]}" --build "$build" -- ./kernels "$@" >output 2>report &
    while seen=$(awk '/^VmHWM/ { print $2 }' "/proc/$!/status" 2>/dev/null) && [[ $seen ]]; do
        peak=$seen
        sleep 0.1
    done
    wait $!
    [[ $(grep -c '^independent' report) == 1 ]] || { cat report >&2; return 1; }
    read -r line <output
    echo "$line $peak"
}

(($#)) || set -- gcc clang rustc
for compiler in "$@"; do
    if [[ $compiler == rustc ]]; then
        source=$here/kernels.rs offset=1 build="rustc --edition 2021 -O '$source' -o kernels"
    else
        source=$here/kernels.c offset=0 build="$compiler -O2 '$source' -o kernels"
        "$compiler" -O2 -g -fsanitize=thread "$source" -o sanitized
    fi
    sh -c "$build"
    mapfile -t loops < <(awk -v offset=$offset '/\/[*\/] site/ { print "--loop=" FILENAME ":" NR + offset }' "$source")
    printf '\n%-10s %9s %9s %9s %8s %8s %9s %8s\n' "$compiler" native traced sanitizer /native /sanit. touched peak
    for kernel in ${KERNELS:-dense stencil sparse hash allocation strings}; do
        run=("$kernel" "${SCALE:-1}")
        sanitized=0
        # ThreadSanitizer cannot lay out its shadow under the widest address randomisation.
        [[ $compiler == rustc ]] || sanitized=$(best setarch -R ./sanitized "${run[@]}")
        echo "$kernel $(best ./kernels "${run[@]}") $(best traced "${run[@]}") ${sanitized%% *}"
    done | awk '{
        ratio = $9 ? $5 / $9 : 0; logs += ratio ? log(ratio) : 0
        printf "%-10s %8.3fs %8.3fs %8.3fs %7.1fx %7.2fx %6.0f MB %5.0f MB\n", $1, $2, $5, $9, $5 / $2, ratio, $3 / 1e6, $8 / 1e3
    } END { if (logs) printf "geometric mean against ThreadSanitizer: %.2fx\n", exp(logs / NR) }'
done
