#include "execution.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/error.hpp>
#include <ki/view.hpp>
#include <numeric>
#include <string>
#include <utility>

namespace ki::emulator {
namespace {

/// Its own generator and shuffle, since the standard library's differ from one to another.
class scheduled_order final : public cpu::item_order {
 public:
  scheduled_order(const schedule& how, std::int64_t groups) : order_(how.order), state_(how.seed), groups_(groups) {
    if (order_ != order::shuffled) return;
    first_group_ = below(groups);
    group_stride_ = below(groups) + 1;
    while (std::gcd(group_stride_, groups) != 1) --group_stride_;
  }

  /// The group that runs in a position.
  std::int64_t group(std::int64_t position) const {
    if (order_ == order::reverse) return groups_ - 1 - position;
    using wide = compiler::uint128;
    return static_cast<std::int64_t>(
        (static_cast<wide>(position) * static_cast<wide>(group_stride_) + static_cast<wide>(first_group_)) %
        static_cast<wide>(groups_));
  }

  void arrange(int* items, int count) override {
    if (order_ == order::shuffled) {
      for (int last = count - 1; last > 0; --last) std::swap(items[last], items[below(last + 1)]);
      return;
    }
    std::sort(items, items + count);
    if (order_ == order::reverse) std::reverse(items, items + count);
  }

 private:
  std::int64_t below(std::int64_t bound) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<std::int64_t>((compiler::uint128{state_} * static_cast<std::uint64_t>(bound)) >> 64);
  }

  order order_;
  std::uint64_t state_;
  std::int64_t groups_;
  std::int64_t first_group_ = 0;
  std::int64_t group_stride_ = 1;
};

/// Adds the work-item to the message of a fault.
void run_named_item(const void* context, const cpu::raw_item& item) {
  const auto& job = *static_cast<const cpu::group_job*>(context);
  try {
    job.run_items(job.entry, item);
  } catch (const backend_error& error) {
    throw backend_error(error.call(), error.code(),
                        std::string(error.what()) + ", in " + cpu::name_of_item(job, item.group, item.id));
  }
}

}  // namespace

void execute(const cpu::group_job& job, const schedule& how) {
  struct checked_scope {
    bool before = std::exchange(ki::detail::bounds_are_checked, true);
    ~checked_scope() { ki::detail::bounds_are_checked = before; }
  } const checked;

  cpu::group_job named = job;
  named.run_items = run_named_item;
  named.entry = &job;
  const std::int64_t groups = job.shape.num_groups.count();
  scheduled_order order(how, groups);
  cpu::group_runner::with(named, [&](cpu::group_runner runner) {
    for (std::int64_t position = 0; position < groups; ++position) {
      std::fill_n(runner.local_memory(), job.shape.local_bytes, std::byte{poison});
      runner.run_group(cpu::unflatten(order.group(position), job.shape.num_groups), order);
    }
  });
}

}  // namespace ki::emulator
