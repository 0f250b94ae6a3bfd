#!/usr/bin/env bash
# Runs every format, lint and type check, and fails if any does. Needs a finished build.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

status=0
files '*.cpp' '*.h' '*.hpp' 'benchmarks/*.c' |
  xargs -d '\n' clang-format-22 --dry-run --Werror || status=1
files '*.c' '*.cpp' '*.h' '*.hpp' '*.td' |
  xargs -d '\n' .venv/bin/python scripts/check_includes.py || status=1
.venv/bin/ruff format --quiet --diff || status=1
.venv/bin/ruff check --quiet || status=1
.venv/bin/mypy &
files '*.cpp' | xargs -d '\n' .venv/bin/python scripts/tidy.py || status=1
wait $! || status=1
exit $status
