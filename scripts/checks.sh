# What scripts/test, scripts/lint and .ci/run share. Source it at the top of the tree.
#
# Each check leaves a JUnit file in $results, and summarize counts them. A script started by
# another adds to its caller's results, and leaves the summary to it.
# shellcheck shell=sh

build=${ATTN_BUILD_DIR:-$PWD/build-checks}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/libattn
results=$build/results
python=/usr/bin/python3 # The one that sees the distribution's packages.
failed=

build_packages='gcc g++ libc6-dev meson ninja-build pkg-config libopenblas-pthread-dev libopenblas-dev
    libjansson-dev zlib1g-dev libsentencepiece-dev libopenmpi-dev check libffi-dev python3'

is_outermost=
if [ -z "${ATTN_CHECKS_STARTED:-}" ]; then
    export ATTN_CHECKS_STARTED=1
    is_outermost=1
    rm -rf "$results"
fi
mkdir -p "$results" "$cache"

# record NAME STATUS: one result, for a check that has no report of its own.
record() {
    verdict=
    [ "$2" -eq 0 ] || verdict='<failure/>'
    echo "<testsuite><testcase name='$1'>$verdict</testcase></testsuite>" >"$results/$1.xml"
}

# check NAME COMMAND...: runs the command, and goes on whatever comes of it.
check() {
    name=$1
    shift
    echo "== $name"
    started=$(date +%s)
    status=0
    "$@" || status=$?
    [ "$status" -eq 0 ] || failed=1
    # A runner that died may have left no report, or one that shows no failure.
    if [ ! -s "$results/$name.xml" ]; then
        record "$name" "$status"
    elif [ "$status" -ne 0 ] && ! grep -qE '<(failure|error)' "$results/$name.xml"; then
        record "$name-exit" "$status"
    fi
    echo "== $name: status $status after $(($(date +%s) - started)) s"
}

# configure FOLDER OPTION...: sets up a Meson build, or brings its options up to date.
configure() {
    folder=$1
    shift
    [ ! -f "$folder/build.ninja" ] || set -- --reconfigure "$@"
    meson setup "$folder" "$@" >"$folder.log" || {
        cat "$folder.log"
        return 1
    }
}

# is_current FOLDER CONTENTS: whether a cached environment was completed from this list.
is_current() {
    [ "$(cat "$1/contents" 2>/dev/null)" = "$2" ]
}

summarize() {
    [ -z "$is_outermost" ] || "$python" scripts/count_results.py "$results"/*.xml || failed=1
    [ -z "$failed" ]
}
