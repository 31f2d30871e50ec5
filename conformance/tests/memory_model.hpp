// The least coherent memory that a device may have, so that a missing order or a lost update shows
// on every run. A group has a cache of its own, which starts as memory was before the launch and is
// written back after it. Only atomics, releases and acquires reach past it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace faulty::memory_model {

/// It copies all memory for each group, so it suits only rules with little memory and one host thread.
inline bool enabled = false;

/// Keeps the memory for as long as the process lasts.
void add_allocation(const std::shared_ptr<void>& memory, std::size_t bytes);
bool is_global(const void* address);

/// A work-item starts, or goes on after a barrier. Groups lie along x, and run one after another.
void start_turn(std::int64_t group, int barriers_passed);
void end_launch();

/// These do nothing for an order that does not ask for it.
void release(std::memory_order order);
void acquire(std::memory_order order);

void fetch(const void* address, std::size_t bytes);
void write_through(const void* address, std::size_t bytes);

/// A load that all work-items of a group make before any of them stores.
std::uint64_t racing_load(const void* address, std::size_t bytes);

}  // namespace faulty::memory_model
