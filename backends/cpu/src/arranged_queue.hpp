// The work-items that can run, in an order that the caller of `run_group` picks.
#pragma once

#include <array>
#include <cstddef>
#include <ki/cpu/group_runner.hpp>
#include <numeric>

namespace ki::cpu {

class arranged_queue {
 public:
  void start_group(item_order& order, int size) {
    order_ = &order;
    size_ = size;
    started_ = head_ = tail_ = 0;
    arrange(start_order_.data(), 0, size);
  }

  /// The members of a barrier can go on.
  void release(int first, int count) {
    arrange(released_.data(), first, count);
    for (int i = 0; i < count; ++i) ready_[tail_++ % max_group_size] = released_[i];
  }

  /// Released work-items come before new ones. With neither, it gives the group's size.
  int take() {
    if (head_ != tail_) return ready_[head_++ % max_group_size];
    return started_ < size_ ? start_order_[started_++] : size_;
  }

 private:
  void arrange(int* ids, int first, int count) {
    std::iota(ids, ids + count, first);
    order_->arrange(ids, count);
  }

  item_order* order_ = nullptr;
  int size_ = 0;
  int started_ = 0;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  std::array<int, max_group_size> start_order_{};
  std::array<int, max_group_size> released_{};
  std::array<int, max_group_size> ready_{};
};

}  // namespace ki::cpu
