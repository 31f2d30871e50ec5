#!/usr/bin/env bash
# Reads compile-time attributes back from PTX, or from an AMD code object with LLVM's tools.
set -euo pipefail
binary=$1 readelf=${2:-} objdump=${3:-}

# All that the binary says of the kernel with that name.
describe() {
  if [ -z "$readelf" ]; then
    awk -v name="$1" '/\.entry/ { on = index($0, name) } on' "$binary"
  else
    "$readelf" --notes "$binary" | awk -v name="$1" 'BEGIN { RS = "\n  - " } index($0, name)'
    "$objdump" -d "$binary" | awk -v name="$1" '/^[0-9a-f]+ </ { on = index($0, name) } on'
  fi
}
has() { grep -qE -e "$2" <<<"$(describe "$1")" || { echo "$1 lacks /$2/"; exit 1; }; }
lacks() { ! grep -qE -e "$2" <<<"$(describe "$1")" || { echo "$1 has /$2/"; exit 1; }; }

if [ -z "$readelf" ]; then
  bound='\.maxntid' loads_size='%ntid' narrow_sum='add\.s32'
  lacks no_attributes "$bound"
else
  bound='\.max_flat_workgroup_size:' loads_size='hidden_group_size_x' narrow_sum='s_add_i32|v_add3_u32'
  has no_attributes "$bound +1024"
  has few_groups '\.max_num_workgroups_x: +1000'
  has few_groups '\.max_num_workgroups_y: +70'
  lacks no_attributes 'max_num_workgroups_x'
fi
has requires_16_by_16 "$bound +256"
has requires_1024 "$bound +1024"
has at_most_512 "$bound +512"
has no_attributes "$loads_size"
lacks requires_16_by_16 "$loads_size"
lacks requires_1024 "$loads_size"
lacks no_attributes "$narrow_sum"
has few_groups "$narrow_sum"
echo "every attribute reached $binary"
