// How the groups of one launch pass values to each other, with no second kernel and no fence.
//
// A group first draws a ticket. Groups with lower tickets have started, so waiting for their
// values cannot deadlock, whatever order the device runs groups in. Each 32 bits of a value travel
// in one 64-bit word with the launch's epoch, so a word shows by itself whether it has arrived,
// and nothing needs clearing between launches.
#pragma once

#include <sched.h>

#include <cstdint>
#include <ki/atomic.hpp>
#include <ki/copy.hpp>
#include <ki/group.hpp>
#include <ki/workspace.hpp>
#include <memory>
#include <mutex>

namespace ki::detail {

KI_INLINE void let_others_run() {
#ifndef KI_DEVICE_PASS
  sched_yield();
#endif
}

/// Taken apart only when needed, since the first use of a ticket waits for it to arrive.
struct ticket {
  std::uint64_t word;

  KI_INLINE std::uint32_t number() const { return static_cast<std::uint32_t>(word); }
  /// Never 0, which stands for "empty".
  KI_INLINE std::uint32_t epoch() const { return static_cast<std::uint32_t>(word >> 32) + 1; }
};

template <class T>
KI_INLINE void post_words(std::uint64_t* slot, const T& value, std::uint32_t epoch) {
  const words_of<T> words(value);
  for (int i = 0; i < words.count; ++i) compiler::store_for_host(slot + i, std::uint64_t{epoch} << 32 | words.word[i]);
}

/// Sets `value` if all of it has arrived.
template <class T>
KI_INLINE bool read_words(const std::uint64_t* slot, T& value, std::uint32_t epoch, std::memory_order order) {
  words_of<T> words;
  bool arrived = true;
  for (int i = 0; i < words.count; ++i) {
    const std::uint64_t word = compiler::atomic_load(slot + i, order);
    words.word[i] = static_cast<std::uint32_t>(word);
    arrived = arrived && word >> 32 == epoch;
  }
  if (arrived) words.copy_to(value);
  return arrived;
}

/// One slot for each group of a launch, in words that start as zeros.
template <class T>
class mailbox {
 public:
  /// The ticket counter has a cache line to itself.
  static constexpr std::int64_t header_words = 16;
  static constexpr std::int64_t words_for(std::int64_t groups) { return header_words + groups * words_of<T>::count; }

  mailbox() = default;
  explicit mailbox(view<std::uint64_t> words) : words_(words.data()), capacity_(words.size()) {}

  /// One work-item of each group calls this, once. If `zero` seems to differ between work-items, nvcc
  /// does not share the add over the warp, which would wait for its result at once.
  KI_INLINE ticket draw(int zero = 0) const { return {atomic_add(words_[zero], 1)}; }

  /// With the last ticket, readies the next launch. It is apart from `draw` so that it holds up no other work.
  KI_INLINE void close(const ticket& mine, std::int64_t groups) const {
    if (mine.number() == groups - 1) {
      const std::uint64_t next = mine.epoch() == UINT32_MAX ? 0 : mine.epoch();
      compiler::atomic_store(words_, next << 32, std::memory_order_relaxed);
      // Clearing one idle word a launch keeps any from surviving until its epoch comes round again.
      const std::int64_t idle = mine.epoch() % static_cast<std::uint32_t>(capacity_);
      if (idle >= words_for(groups)) words_[idle] = 0;
    }
  }

  KI_INLINE void post(std::int64_t slot, const T& value, std::uint32_t epoch) const {
    post_words(words_ + words_for(slot), value, epoch);
  }

  KI_INLINE void await(std::int64_t slot, T& value, std::uint32_t epoch) const {
    while (!read_words(words_ + words_for(slot), value, epoch, std::memory_order_relaxed)) let_others_run();
  }

 private:
  std::uint64_t* words_ = nullptr;
  std::int64_t capacity_ = 0;
};

/// A group's duty to post. If an exception ends the group first, a stand-in is posted, so that no
/// other group waits for ever.
template <class T>
class promised_post {
 public:
  KI_INLINE promised_post(const mailbox<T>& box, bool is_due, std::int64_t slot, ticket drawn, const T& stand_in)
      : box_(box), stand_in_(stand_in), slot_(slot), drawn_(drawn), is_due_(is_due) {}
  promised_post(const promised_post&) = delete;
  promised_post& operator=(const promised_post&) = delete;
  KI_INLINE ~promised_post() { keep(stand_in_); }

  KI_INLINE void keep(const T& value) {
    if (is_due_) box_.post(slot_, value, drawn_.epoch());
    is_due_ = false;
  }

 private:
  const mailbox<T>& box_;
  const T& stand_in_;
  std::int64_t slot_;
  ticket drawn_;
  bool is_due_;
};

/// Words for a mailbox. Hold it until the launch is queued.
struct mailbox_memory {
  std::shared_ptr<void> storage;
  view<std::uint64_t> words;
};

template <class B>
mailbox_memory reserve_mailbox(const B& be, std::int64_t words) {
  if constexpr (HasWorkspace<B>) {
    workspace& shared = be.workspace();
    const std::lock_guard lock(shared.mailbox_mutex);
    if (shared.mailbox.size() < words) {
      const capture_scope not_recorded(be, nullptr);
      shared.mailbox = zeros<std::uint64_t>(be, greatest(2 * words, 8192));
    }
    keep_if_recording(be, shared.mailbox.storage());
    return {shared.mailbox.storage(), shared.mailbox.view()};
  } else {
    auto fresh = zeros<std::uint64_t>(be, words);
    return {fresh.storage(), fresh.view()};
  }
}

}  // namespace ki::detail
