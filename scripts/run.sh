#!/usr/bin/env bash
# Builds and runs a tour of the library on the best backend that works here.
source "$(dirname "$0")/common.sh"

choose_backend
configure "run-$backend" -DBUILD_TESTING=OFF "${options[@]}"
cmake --build "build/run-$backend" --target "tour_$backend"
"build/run-$backend/examples/tour_$backend"
