#!/usr/bin/env bash
# check.sh <compiler and flags>...: the first error of each mistake must name its cause and cure.
set -euo pipefail
source=$(dirname "$0")/mistakes.cpp

# first_error_has <text> <command>...; an error's own notes are part of it.
first_error_has() {
  local output
  if output=$("${@:2}" "$source" 2>&1); then
    echo "it compiled: ${*:2}"
    exit 1
  fi
  awk '/error( #[0-9]+(-D)?)?: / { errors++ } errors == 1' <<<"$output" | grep -F -e "$1" >/dev/null || {
    printf 'the first error lacks "%s":\n%s\n' "$1" "$(head -c 3000 <<<"$output")"
    exit 1
  }
  echo "refused with: $1"
}

"$@" "$source"
while read -r mistake text; do
  first_error_has "$text" "$@" "-D$mistake"
done < <(sed -nE 's|^#ifdef (\w+) +// expects (.*)|\1 \2|p' "$source")

for flag in --extended-lambda --expt-relaxed-constexpr; do
  [[ " $* " == *" $flag "* ]] || continue
  without=()
  for word in "$@"; do [ "$word" = "$flag" ] || without+=("$word"); done
  first_error_has "needs nvcc's $flag flag: add it" "${without[@]}"
done
