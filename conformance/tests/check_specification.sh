#!/usr/bin/env bash
# Every rule of the specification has a test, and every test names a rule, with the same capability.
set -euo pipefail
root=$1 suite=$2

specified() { sed -nE 's/^\| ([A-Z][0-9]+) \| `?([A-Za-z ]*[A-Za-z])`? \|.*/\1 \2/p' "$root/docs/specification.md"; }
tested() {
  "$suite" --ki_list
  sed -nE 's/^TEST_F\(native_kernels, (N[0-9]+)_.*/\1 native kernels/p' "$root"/backends/gpu/tests/*.cpp
}
diff --label specification --label tests -u <(specified | sort) <(tested | sort -u)
echo "$(specified | wc -l) rules, each with its test"
