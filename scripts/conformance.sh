#!/usr/bin/env bash
# Judges opweld against the NumPy reference in the conformance suite, which is looked for in $SHARED
# or else in ../shared. Arguments go to its check.py, such as `--sample 50` for a part of each set.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
export OPWELD_CACHE=off

shared=${SHARED:-../shared}
if [[ ! -f $shared/conformance/check.py ]]; then
  echo "$shared/conformance/check.py is missing; set SHARED to the suite's folder" >&2
  exit 1
fi

check() {
  echo "== $*"
  .venv/bin/python -B "$shared/conformance/check.py" --opweld build/bin/opweld --jobs "$(nproc)" \
    --same-bits-with="--no-fuse" "$@"
}

# check.py unpacks archives with an option that Debian 12's Python lacks.
corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
.venv/bin/python -m tarfile --extract "$shared/corpus/akg.tar.xz" "$corpus" || exit

status=0
for set in "$shared/cases" "$corpus"; do
  check "$set" --same-bits-with="--threads 5" --same-bits-with="--threads 1 --arch x86-64-v3" \
    "$@" || status=1
  check "$set" --target cuda-sim --same-bits-with="--target cpu" --max-elements 262144 \
    "$@" || status=1
done
exit $status
