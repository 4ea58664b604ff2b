#!/usr/bin/env bash
# The largest error in a loop's share, against programs that time their own loops in the same run,
# and the share of samples that reach the root.
# Usage: accuracy.sh [BUILD...], from gcc-2 gcc-3 clang-2 clang-3 rustc-2 rustc-3.
# shellcheck source=benches/survey/common.sh
source "$(dirname "$0")/common.sh"

builds=("$@")
((${#builds[@]})) || builds=({gcc,clang,rustc}-{2,3})
gcc -O2 "$root/tests/survey/fixtures/restrict.c" -o restrict

largest_error() {
    "$ADVISOR" report --view loops --format csv | awk -F '[, ]' '
        NR == FNR { expected[$1] = $2; next }
        /self_timed/ { found[$(NF - 7)] = $(NF - 2) }
        END {
            for (line in expected) {
                error = found[line] - expected[line]
                if (error < 0) error = -error
                if (error > largest) largest = error
            }
            print largest
        }' expected -
}

printf '%-8s %-13s %8s %14s %12s\n' build sampler samples 'largest error' 'reach root'
for build in "${builds[@]}"; do
    case $build in
    rustc-*) rustc -g -C "opt-level=${build#*-}" "$here/programs/self_timed.rs" -o self_timed ;;
    *) "${build%-*}" -g "-O${build#*-}" "$here/programs/self_timed.c" -o self_timed -lm ;;
    esac
    # Without privilege perf cannot sample the kernel, and in a container it is denied altogether.
    for sampler in perf no-privilege no-perf; do
        wrapper=(./restrict "$sampler")
        [[ $sampler == perf ]] && wrapper=()
        "${wrapper[@]}" "$ADVISOR" survey --interval 1 -- ./self_timed 6 >expected 2>/dev/null
        printf '%-8s %-13s %8d %7.2f points %11.2f%%\n' "$build" "$sampler" "$(field samples)" \
            "$(largest_error)" "$(field incomplete_percent --view summary | awk '{ print 100 - $1 }')"
    done
done
