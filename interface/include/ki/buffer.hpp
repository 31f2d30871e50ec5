// Buffers: memory that is owned, and how to get it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ki/concepts.hpp>
#include <ki/detail/recording.hpp>
#include <ki/device.hpp>
#include <ki/range.hpp>
#include <ki/view.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace ki {

/// Shows, in the error for a copied buffer, what to do instead.
struct buffers_are_move_only_so_capture_a_view_or_pass_the_buffer_as_an_argument;

/// Owns elements on one device, for all of its queues. It may be dropped with work still queued,
/// and may outlive every backend handle.
template <class T, int Rank = 1>
class buffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "ki: a buffer's elements must be trivially copyable and not const");

 public:
  using value_type = T;
  static constexpr int rank = Rank;

  buffer() = default;
  /// Takes memory that a backend's `allocate` returned.
  buffer(std::shared_ptr<void> storage, const ki::range<Rank>& box, device_id device)
      : storage_(std::move(storage)), view_(static_cast<T*>(storage_.get()), box), device_(device) {}

  buffer(buffer&& other) noexcept { *this = std::move(other); }
  buffer& operator=(buffer&& other) noexcept {
    storage_ = std::exchange(other.storage_, {});
    view_ = std::exchange(other.view_, {});
    device_ = std::exchange(other.device_, {});
    return *this;
  }
  buffer(const buffer&, buffers_are_move_only_so_capture_a_view_or_pass_the_buffer_as_an_argument* = nullptr) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer() = default;

  ki::view<T, Rank> view() { return view_; }
  ki::view<const T, Rank> view() const { return view_; }
  ki::view<T, Rank> subview(const ki::range<Rank>& part) { return view_.subview(part); }
  ki::view<const T, Rank> subview(const ki::range<Rank>& part) const { return view_.subview(part); }
  T* data() { return view_.data(); }
  const T* data() const { return view_.data(); }

  const ki::range<Rank>& range() const { return view_.range(); }
  std::int64_t extent(int axis) const { return view_.extent(axis); }
  std::int64_t size() const { return view_.size(); }
  bool empty() const { return size() == 0; }
  const device_id& device() const { return device_; }
  /// Keeps the memory alive while a copy of it is held.
  const std::shared_ptr<void>& storage() const { return storage_; }

 private:
  std::shared_ptr<void> storage_;
  ki::view<T, Rank> view_;
  device_id device_;
};

/// The extents of a buffer: counts and intervals, or one `ki::range`.
template <class... Extents>
concept Shape = sizeof...(Extents) > 0 && requires(Extents... extents) { range{extents...}; };

namespace detail {

template <class T>
inline constexpr bool is_buffer = false;
template <class T, int Rank>
inline constexpr bool is_buffer<buffer<T, Rank>> = true;

template <class T, int Rank, class Allocate>
buffer<T, Rank> make_buffer(const device_id& device, const range<Rank>& box, const Allocate& allocate) {
  static_assert(alignof(T) <= allocation_alignment, "ki: buffers are aligned to at most 128 bytes");
  const auto count = static_cast<std::size_t>(checked_size(box));
  if (count > PTRDIFF_MAX / sizeof(T)) {
    refuse("a buffer of %zu elements of %zu bytes is more memory than an address can reach", count, sizeof(T));
  }
  return {count == 0 ? nullptr : allocate(count * sizeof(T)), box, device};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void foreign_buffer(const device_id& owner, const device_id& user) {
  refuse("a buffer of %s cannot be used on %s; copy it through the host", text_of(owner).c_str(),
         text_of(user).c_str());
}

/// Every use of a buffer passes here: it must be this device's, and a capture keeps it alive.
template <class B>
void claim_storage(const B& be, const std::shared_ptr<void>& storage, const device_id& owner) {
  if (storage == nullptr) return;
  if (owner != be.device().id) foreign_buffer(owner, be.device().id);
  keep_if_recording(be, storage);
}

}  // namespace detail

/// Device memory, not initialised.
template <class T, Backend B, class... Extents>
  requires Shape<Extents...>
auto allocate(const B& be, const Extents&... extents) {
  return detail::make_buffer<T>(be.device().id, range{extents...},
                                [&](std::size_t bytes) { return be.allocate(bytes); });
}

/// Pinned or unified memory, not initialised. The host may use it whenever no queued work does.
template <class T, Backend B, class... Extents>
  requires HasHostMemory<B> && Shape<Extents...>
auto allocate(const B& be, memory_kind kind, const Extents&... extents) {
  return detail::make_buffer<T>(be.device().id, range{extents...},
                                [&](std::size_t bytes) { return be.allocate_shared(bytes, kind); });
}

/// Pins the caller's own memory for as long as the result lives. It does not own the elements.
template <Backend B, class T, std::size_t Extent>
  requires HasHostMemory<B>
buffer<T> pin(const B& be, std::span<T, Extent> memory) {
  return detail::make_buffer<T>(be.device().id, range{memory.size()},
                                [&](std::size_t bytes) { return be.pin(memory.data(), bytes); });
}

}  // namespace ki
