# shellcheck shell=bash
# Sourced by the scripts: where things are, and the few steps that they share.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Downloads that outlive a checkout: kernels, arm64 libraries, Go toolchains.
CACHE=${BPFPROF_TEST_CACHE:-/var/cache/bpfprof-test}
JOBS=$(nproc)
export ROOT CACHE JOBS

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

as_root() {
    if [[ $EUID == 0 ]]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "'$1' needs root, and there is no sudo: run this script as root"
    fi
}
