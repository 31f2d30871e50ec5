// Runs a work-group on one thread. Items are plain calls until one of them has to wait for
// another; only then do the rest get fibers.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>
#include <ki/compiler.hpp>
#include <ki/detail/function_ref.hpp>
#include <ki/geometry.hpp>
#include <string>

namespace ki::cpu {

struct raw_item;
class scheduler;

inline constexpr int max_group_size = 1024;
inline constexpr std::size_t fiber_stack_bytes = std::size_t{256} << 10;

/// A dispatch, with its entry's type erased.
struct group_job {
  void (*run_items)(const void* entry, const raw_item& first);  ///< See `run_to_end_of_row`.
  const void* entry;
  grid shape;
  int sub_group_size;
  index3 first_group;  ///< For messages.
};

/// For messages. `group` counts from the dispatch's first.
std::string name_of_item(const group_job& job, const index3& group, const index3& local_id);

/// Picks the order of a group's work-items, at its start and after each barrier.
class item_order {
 public:
  /// `items` holds linear ids.
  virtual void arrange(int* items, int count) = 0;

 protected:
  ~item_order() = default;
};

enum class barrier_scope : std::uint8_t { group, sub_group };

/// A thread's means to run the groups of one job.
class group_runner {
 public:
  /// Calls `use(runner)`. If any item throws, the waiting ones are unwound, and the first
  /// exception leaves here.
  static void with(const group_job& job, ki::detail::function_ref<group_runner> use);

  std::byte* local_memory() const;

  /// Runs all of a group, in the order given.
  void run_group(index3 group, item_order& order) const;

  /// The item on the thread's own stack is about to wait; those before it are done.
  [[gnu::always_inline]] void start_fibers(index3 group, int linear_id) const {
    start_fibers(state_, group, linear_id);
  }
  /// That item is done: runs the rest of its group.
  void finish_fibers() const;

  [[gnu::always_inline]] void barrier() const { land(arrive(state_, barrier_scope::group)); }
  [[gnu::always_inline]] void sub_group_barrier() const { land(arrive(state_, barrier_scope::sub_group)); }

  /// A sub-group barrier that returns the word of every lane, valid until the next exchange.
  [[gnu::always_inline]] const std::uint32_t* exchange(std::uint32_t word) const {
    const std::uint32_t* words = publish(state_, word);
    sub_group_barrier();
    return words;
  }

 private:
  friend class scheduler;
  using context = boost::context::detail::fcontext_t;
  using transfer = boost::context::detail::transfer_t;
  explicit group_runner(scheduler* state) : state_(state) {}

  // Static, so that a kernel can keep its work-item in registers.
  static void start_fibers(scheduler* state, index3 group, int linear_id);
  static transfer arrive(scheduler* state, barrier_scope scope);
  static void resumed(scheduler* state, context origin);
  static const std::uint32_t* publish(scheduler* state, std::uint32_t word);

  /// The item that jumped here says where its context belongs, unless there is a failure or a sanitizer
  /// to see to. This is inlined into the kernel: a return across the jump would be mispredicted.
  [[gnu::always_inline]] void land(transfer from) const {
    if (from.data == nullptr) [[unlikely]]
      return resumed(state_, from.fctx);
    *static_cast<context*>(from.data) = from.fctx;
  }

  scheduler* state_;
};

// Under a GPU compiler these members are also compiled for the device, where they are never called.
#ifdef KI_DEVICE_PASS
#define KI_ON_HOST(...) \
  KI_TRAP();            \
  __builtin_unreachable()
#else
#define KI_ON_HOST(...) __VA_ARGS__
#endif

struct raw_item {
  index3 id;
  index3 group;
  index3 size;
  std::byte* memory;
  int width;
  group_runner runner;
  /// Points to a variable of the calling loop, so that without a barrier the compiler sees that it
  /// never changes.
  bool* on_fibers;

  KI_INLINE index3 local_id() const { return id; }
  KI_INLINE index3 group_id() const { return group; }
  KI_INLINE index3 local_size() const { return size; }
  KI_INLINE std::byte* local_memory() const { return memory; }
  KI_INLINE int sub_group_width() const { return width; }
  KI_INLINE void barrier() const { KI_ON_HOST(fibers().barrier()); }
  KI_INLINE void sub_group_barrier(std::uint64_t /*members*/) const { KI_ON_HOST(fibers().sub_group_barrier()); }
  KI_INLINE std::uint32_t shuffle([[maybe_unused]] std::uint32_t word, [[maybe_unused]] int lane,
                                  std::uint64_t /*members*/) const {
    KI_ON_HOST(return fibers().exchange(word)[lane]);
  }
  KI_INLINE std::uint64_t ballot([[maybe_unused]] bool vote, [[maybe_unused]] std::uint64_t members) const {
    KI_ON_HOST(return count_votes(fibers().exchange(vote ? 1 : 0), members));
  }

 private:
  [[gnu::always_inline]] group_runner fibers() const {
    if (!*on_fibers) runner.start_fibers(group, static_cast<int>((id.z * size.y + id.y) * size.x + id.x));
    *on_fibers = true;
    return runner;
  }

  static std::uint64_t count_votes(const std::uint32_t* votes, std::uint64_t members) {
    std::uint64_t bits = 0;
    for (int lane = 0; members != 0; ++lane, members >>= 1) bits |= std::uint64_t{votes[lane]} << lane;
    return bits;
  }
};

#undef KI_ON_HOST

/// Runs an item, and then the rest of its row for as long as the group is not on fibers. The copies
/// spare a barrier from reading cache lines further up the stack.
template <class Entry>
[[gnu::flatten]] void run_to_end_of_row(const void* entry, const raw_item& first) {
  bool on_fibers = *first.on_fibers;
  raw_item own{first.id, first.group, first.size, first.memory, first.width, first.runner, &on_fibers};
  do {
    (*static_cast<const Entry*>(entry))(own);
  } while (!on_fibers && ++own.id.x < own.size.x);
  *first.on_fibers = on_fibers;
}

template <class Entry>
index3 first_group_of([[maybe_unused]] const Entry& entry) {
  if constexpr (requires { entry.first_group; }) {
    return entry.first_group;
  } else {
    return {};
  }
}

template <class Entry>
group_job make_group_job(const grid& shape, const Entry& entry, int sub_group_size) {
  return {run_to_end_of_row<Entry>, &entry, shape, sub_group_size, first_group_of(entry)};
}

/// The id at a linear position, x fastest.
inline index3 unflatten(std::int64_t position, const index3& extents) {
  if (position < extents.x) return {position, 0, 0};
  return {position % extents.x, position / extents.x % extents.y, position / extents.x / extents.y};
}

}  // namespace ki::cpu
