#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ki/cpu.hpp>
#include <memory>

namespace ki::cpu {

backend::backend(int device) : queue_(std::make_shared<queue>()) {
  if (device != 0)
    throw backend_error("backend", 0, ki::detail::format("there is no cpu device %d: this machine has 1", device));
  // As much local memory as any GPU, so that their kernels run unchanged.
  const device_limits limits{.max_work_group_size = max_group_size,
                             .max_local_bytes = std::size_t{256} << 10,
                             .multiprocessors = thread_count(),
                             .sub_group_size = sub_group_size};
  queue_->device = {{"cpu", 0}, ki::detail::format("%d OpenMP threads", thread_count()), limits};
}

void backend::copy(void* to, const void* from, std::size_t bytes) const {
  const auto copy_some = [&](std::int64_t begin, std::int64_t end) {
    std::memcpy(static_cast<std::byte*>(to) + begin, static_cast<const std::byte*>(from) + begin,
                static_cast<std::size_t>(end - begin));
  };
  const auto turn = take_turn();
  // Every copy shares one estimate, which the fixed costs of small ones would distort.
  if (bytes < (std::size_t{128} << 10)) return copy_some(0, static_cast<std::int64_t>(bytes));
  run(make_job(copy_some, static_cast<std::int64_t>(bytes)));
}

}  // namespace ki::cpu
