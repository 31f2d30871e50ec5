#include "memory_model.hpp"

#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace faulty::memory_model {
namespace {

/// One byte of global memory. Kernels work on the real one, which stands for the running group's cache.
struct location {
  std::byte at_launch{};
  std::byte shared{};
  std::byte clean{};  ///< What the cache held before any write of the group's own.
  std::optional<std::byte> unreleased;
};

struct first_load {
  std::uint64_t value;
  std::int64_t last_turn;
};

std::vector<std::shared_ptr<void>> allocations;
std::map<std::byte*, location, std::less<>> global;
std::map<const void*, first_load> loads;
std::optional<std::int64_t> running_group;
std::int64_t turn = 0;
int phase = 0;

template <class Visit>
void for_bytes(const void* address, std::size_t bytes, const Visit& visit) {
  if (!running_group || !is_global(address)) return;
  auto next = global.find(static_cast<const std::byte*>(address));
  for (; bytes > 0; --bytes, ++next) visit(*next->first, next->second);
}

void end_group() {
  for (auto& [cached, at] : global) {
    if (*cached != at.clean) at.unreleased = *cached;
  }
  loads.clear();
}

}  // namespace

void add_allocation(const std::shared_ptr<void>& memory, std::size_t bytes) {
  if (!enabled) return;
  allocations.push_back(memory);
  for (std::size_t i = 0; i < bytes; ++i) global[static_cast<std::byte*>(memory.get()) + i] = {};
}

bool is_global(const void* address) { return global.contains(static_cast<const std::byte*>(address)); }

void start_turn(std::int64_t group, int barriers_passed) {
  if (!enabled) return;
  ++turn;
  if (std::exchange(phase, barriers_passed) != barriers_passed) loads.clear();
  if (running_group == group) return;
  if (running_group) end_group();
  for (auto& [cached, at] : global) {
    if (!running_group) at = {*cached, *cached, *cached, std::nullopt};
    *cached = at.clean = at.at_launch;
  }
  running_group = group;
}

void end_launch() {
  end_group();
  for (auto& [cached, at] : global) *cached = at.unreleased.value_or(at.shared);
  running_group.reset();
}

void release(std::memory_order order) {
  if (!running_group || order == std::memory_order_relaxed || order == std::memory_order_acquire) return;
  for (auto& [cached, at] : global) {
    if (*cached != at.clean) at.shared = at.clean = *cached;
  }
}

void acquire(std::memory_order order) {
  if (!running_group || order == std::memory_order_relaxed || order == std::memory_order_release) return;
  for (auto& [cached, at] : global) {
    if (*cached == at.clean) *cached = at.clean = at.shared;
  }
}

void fetch(const void* address, std::size_t bytes) {
  for_bytes(address, bytes, [](std::byte& cached, location& at) {
    if (cached == at.clean) cached = at.clean = at.shared;
  });
}

void write_through(const void* address, std::size_t bytes) {
  for_bytes(address, bytes, [](std::byte& cached, location& at) { at.shared = at.clean = cached; });
}

std::uint64_t racing_load(const void* address, std::size_t bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, address, bytes);
  first_load& first = loads.try_emplace(address, first_load{value, turn}).first->second;
  return std::exchange(first.last_turn, turn) == turn ? value : first.value;
}

}  // namespace faulty::memory_model
