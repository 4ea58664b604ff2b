# shellcheck shell=bash
# What the survey benchmarks share. ADVISOR names the binary, and WORK the folder for builds.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
if [[ -z ${ADVISOR:-} ]]; then
    cargo build --quiet --release --manifest-path "$root/Cargo.toml"
    ADVISOR=$root/target/release/advisor
fi
mkdir -p "${WORK:=$root/target/benches/survey}"
cd "$WORK"

# fetch NAME VERSION: puts the crate's sources in the folder NAME.
fetch() {
    [[ -d $1 ]] && return
    mkdir -p "fetch-$1/src"
    touch "fetch-$1/src/lib.rs"
    printf '[package]\nname = "fetch"\nedition = "2021"\n[workspace]\n[dependencies]\n%s = "=%s"\n' \
        "$1" "$2" >"fetch-$1/Cargo.toml"
    (cd "fetch-$1" && cargo vendor --quiet >/dev/null)
    mv "fetch-$1/vendor/$1" .
    rm -r "fetch-$1"
}

median() {
    sort -g | awk '{ values[NR] = $1 } END { print (values[int((NR + 1) / 2)] + values[int(NR / 2) + 1]) / 2 }'
}

# field NAME [OPTION...]: the first such number in the JSON report of the latest result.
field() {
    "$ADVISOR" report --format json "${@:2}" | awk -F '[:,] *' -v name="\"$1\"" '$1 ~ name && !seen++ { print $2 }'
}
