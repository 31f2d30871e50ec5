#!/usr/bin/env bash
# Checks the runner's verdicts, messages, table and JSON, and that a hang is a failure.
set -euo pipefail
fixture=$1

if "$fixture" --ki_timeout=1 --ki_seed=42 --ki_json=runner.json >runner.log; then
  echo "a run with a failure and a hang exited with 0"
  exit 1
fi
for line in 'rule X2 \(fails\) is broken' 'first wrong element is 1 of 2: found 2, expected 3' '--ki_seed=42' \
  'not exercised: groups of one' 'does not claim HasQueues' 'it hangs' 'required +1 +2 +0 +1 +0' 'HasQueues +0 +0 +1'; do
  grep -qE -e "$line" runner.log || { echo "the output lacks: $line"; cat runner.log; exit 1; }
done
jq -e '.[0].backend == "quote\"d" and (.[1].message | contains("a \"pair\" of %s"))
       and map(.verdict) == ["passed", "failed", "not exercised", "not claimed", "failed"]' runner.json
"$fixture" --gtest_filter='*X1*' >/dev/null
"$fixture" --ki_seed=many 2>&1 | grep -q 'bad option' || [ "${PIPESTATUS[1]}" = 0 ]
