# What scripts/test, scripts/lint and .ci/run share. Source it at the top of the tree.
#
# Each check leaves a JUnit file in $results, and summarize counts them. A script started by
# another adds to its caller's results, and leaves the summary to it.
# shellcheck shell=sh disable=SC2034 # The scripts that source this use its variables.

build=${ATTN_BUILD_DIR:-$PWD/build-checks}
results=$build/results
cache=${XDG_CACHE_HOME:-$HOME/.cache}/libattn
python=/usr/bin/python3 # The one that sees the distribution's packages.
failed=

build_packages='gcc g++ libc6-dev meson ninja-build pkg-config libopenblas-pthread-dev libopenblas-dev
    libjansson-dev zlib1g-dev libsentencepiece-dev libicu-dev libopenmpi-dev check libffi-dev python3
    libsndfile1-dev libsoxr-dev'
lint_packages="$build_packages git clang clang-14 clang-format-14 clang-tidy-14 shellcheck
    python3-venv libjson-c-dev"
# Of Debian's three OpenBLAS builds, the pthread one has the priority, and so stays the default.
test_packages="$build_packages libopenblas0-serial libopenblas0-openmp openmpi-bin python3-pytest
    python3-hypothesis python3-numpy python3-matplotlib python3-sentencepiece abigail-tools cmake
    libjson-c-dev locales"
peer_packages='libonnx-testdata wamerican'

# The first of the text tests to need this model trains it for all.
export ATTN_TEST_TOY="$build/toy.safetensors"

is_outermost=
if [ -z "${ATTN_CHECKS_STARTED:-}" ]; then
    export ATTN_CHECKS_STARTED=1
    is_outermost=1
    rm -rf "$results" "$ATTN_TEST_TOY"
fi
mkdir -p "$results"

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

# without_progress COMMAND...: leaves out the line that Ninja prints for each file.
without_progress() {
    NINJA_STATUS='[built] ' "$@" >"$build/$name.out" 2>&1 && outcome=0 || outcome=$?
    grep -v '^\[built\] ' "$build/$name.out"
    return "$outcome"
}

# meson_tests VARIANT ARGUMENT...: builds what the chosen tests need, and runs them.
meson_tests() {
    folder=$build/$1
    shift
    report=$folder/meson-logs/testlog.junit.xml
    rm -f "$report"
    without_progress meson test -C "$folder" --print-errorlogs "$@"
    cp "$report" "$results/$name.xml" && return "$outcome"
}

summarize() {
    [ -z "$is_outermost" ] || "$python" scripts/count_results.py "$results"/*.xml || failed=1
    [ -z "$failed" ]
}
