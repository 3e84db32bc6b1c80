#!/bin/sh
# Installs the Python package as a user would, each way in a clean virtual environment, and there
# trains a tiny model and translates, from Python and with the command. It needs PyPI.
#
#   tests/install/python.sh [checkout] [sdist] [wheel] [git]     all by default
#
# The sdist and the git URL hold the last commit, not the working tree. PYTHON chooses the
# interpreter. If ATTN_MODELS names a folder that holds t5-small and whisper-tiny, and ATTN_DATA the
# corpora, each way runs those too.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
unset ATTN_LIBRARY PYTHONPATH LD_LIBRARY_PATH
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
cd "$work"

[ $# -gt 0 ] || set -- checkout sdist wheel git
for way in "$@"; do
    case $way in
    checkout) package=$root ;;
    sdist)
        "${PYTHON:-python3}" -m venv builder
        builder/bin/pip install build
        builder/bin/python -m build --sdist --outdir dist "$root" >log 2>&1 || { cat log; exit 1; }
        package=$(echo "$work"/dist/*.tar.gz)
        ;;
    wheel) package=$("$root/scripts/build-wheel" "$work/dist" 2>log) || { cat log; exit 1; } ;;
    git) package=git+file://$root ;;
    *)
        echo "$0: '$way' is not checkout, sdist, wheel or git" >&2
        exit 2
        ;;
    esac
    "${PYTHON:-python3}" -m venv "$way-env"
    "$way-env/bin/pip" install "$package"
    "$way-env/bin/python" -I "$root/tests/install/use_python_package.py" "$way"
    if [ -n "${ATTN_MODELS:-}" ]; then
        "$way-env/bin/pip" install 'libattn[speech]'
        "$way-env/bin/python" -I "$root/tests/install/use_pretrained.py" "$work/$way-env/bin/attn"
    fi
    rm -rf "$way-env"
done
