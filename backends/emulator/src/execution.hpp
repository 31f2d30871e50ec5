// Runs one dispatch, with the emulator's order, poison and checks.
#pragma once

#include <ki/cpu/group_runner.hpp>
#include <ki/emulator.hpp>

namespace ki::emulator {

void execute(const cpu::group_job& job, const schedule& how);

}  // namespace ki::emulator
