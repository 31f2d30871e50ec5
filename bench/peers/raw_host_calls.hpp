// Calls of the host interface, each beside the same call in raw HIP or CUDA.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "raw_gpu.hpp"
#include "same_output.hpp"

namespace ki::bench {

__global__ void raw_increment(float* y) { y[threadIdx.x] += 1; }

/// Built beside the program. It is loaded at first use, so that no other case needs it.
inline std::string code_object_path() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "increment.bin";
}

#ifdef KI_DEFAULT_HIP
inline void launch_loaded_raw(const default_backend& be, void* y) {
  static auto* const kernel = [] {
    hipModule_t loaded{};
    hipFunction_t found{};
    check(hipModuleLoad(&loaded, code_object_path().c_str()));
    check(hipModuleGetFunction(&found, loaded, "increment"));
    return found;
  }();
  check(hipModuleLaunchKernel(kernel, 1, 1, 1, 256, 1, 1, 0, be.native(), std::array{static_cast<void*>(&y)}.data(),
                              nullptr));
}
#elif CUDART_VERSION >= 12080
inline void launch_loaded_raw(const default_backend& be, void* y) {
  static const void* const kernel = [] {
    cudaLibrary_t loaded{};
    cudaKernel_t found{};
    check(cudaLibraryLoadFromFile(&loaded, code_object_path().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    check(cudaLibraryGetKernel(&found, loaded, "increment"));
    return found;
  }();
  check(cudaLaunchKernel(kernel, 1, 256, std::array{static_cast<void*>(&y)}.data(), 0, be.native()));
}
#endif

template <gpu::Runtime R>
void launch_loaded(const gpu::backend<R>& be, float* y) {
  static const auto kernel = gpu::code_object<R>(be, code_object_path()).template kernel<float*>("increment");
  launch(be, {.work_group_size = 256}, kernel, y);
}

struct does_nothing {
  KI_FUNCTION void operator()(item_t<default_backend> /*item*/) const {}
};

struct raw_host_calls {
  using B = default_backend;

  static void start(const B& be) {
    compare<float>(be, "host calls", "launch a __global__ function", 256,
                   {{"raw", [=](float* y) { raw_increment<<<1, 256, 0, be.native()>>>(y); }},
                    {"ki", [=](float* y) { launch(be, {.work_group_size = 256}, raw_increment, y); }}});
#if defined(KI_DEFAULT_HIP) || CUDART_VERSION >= 12080
    compare<float>(
        be, "host calls", "launch a loaded kernel", 256,
        {{"raw", [=](float* y) { launch_loaded_raw(be, y); }}, {"ki", [=](float* y) { launch_loaded(be, y); }}});
#endif
    memory(be);
    copies(be);
    queues(be);
    time(be, "occupancy of a kernel", "ki", [be] { return occupancy(be, 256, does_nothing{}) > 0; });
    time(be, "occupancy of a kernel", "raw", [] {
      int groups = 0;
      check(RAW(OccupancyMaxActiveBlocksPerMultiprocessor)(&groups, raw_increment, 256, 0));
      return groups > 0;
    });
  }

 private:
  static constexpr std::size_t mebibyte = 1 << 20;

  /// For calls that have no result but success. A raw call that fails throws, in the timed runs too.
  static void time(const B& be, const char* name, const char* label, const std::function<bool()>& call) {
    bench::add("host calls", name, label, 0, [=] { return workload{call, waiter(be), call}; });
  }

  static void memory(const B& be) {
    time(be, "allocate and free 1 MiB", "ki", [be] { return allocate<char>(be, mebibyte).data() != nullptr; });
    time(be, "allocate and free 1 MiB", "raw", [] {
      void* memory = nullptr;
      check(RAW(Malloc)(&memory, mebibyte));
      check(RAW(Free)(memory));
      return true;
    });
    time(be, "allocate and free 1 MiB, pinned", "ki",
         [be] { return allocate<char>(be, memory_kind::pinned, mebibyte).data() != nullptr; });
    time(be, "allocate and free 1 MiB, pinned", "raw", [] {
      void* memory = nullptr;
#ifdef KI_DEFAULT_HIP
      check(hipHostMalloc(&memory, mebibyte, hipHostMallocDefault));
      check(hipHostFree(memory));
#else
      check(cudaMallocHost(&memory, mebibyte));
      check(cudaFreeHost(memory));
#endif
      return true;
    });
    time(be, "allocate and free 1 MiB, unified", "ki",
         [be] { return allocate<char>(be, memory_kind::unified, mebibyte).data() != nullptr; });
    time(be, "allocate and free 1 MiB, unified", "raw", [] {
      void* memory = nullptr;
      check(RAW(MallocManaged)(&memory, mebibyte, RAW(MemAttachGlobal)));
      check(RAW(Free)(memory));
      return true;
    });
    const auto own = std::make_shared<std::vector<char>>(mebibyte);
    time(be, "pin and unpin 1 MiB", "ki", [be, own] { return pin(be, std::span(*own)).data() != nullptr; });
    time(be, "pin and unpin 1 MiB", "raw", [own] {
      check(RAW(HostRegister)(own->data(), mebibyte, RAW(HostRegisterDefault)));
      check(RAW(HostUnregister)(own->data()));
      return true;
    });
  }

  static void copies(const B& be) {
    constexpr std::int64_t side = 4096;
    constexpr std::int64_t count = side * side;
    const auto values = shared_input<float>(be, count);
    const auto pinned = std::make_shared<buffer<float>>(allocate<float>(be, memory_kind::pinned, count));
    ki::copy(be, *pinned, *values);
    compare<float>(
        be, "host calls", "copy 64 MiB from pinned", count,
        {{"raw",
          [=](float* out) {
            check(RAW(MemcpyAsync)(out, pinned->data(), count * sizeof(float), RAW(MemcpyHostToDevice), be.native()));
          }},
         {"ki", [=](float* out) { ki::copy(be, wrap(out, count), *pinned); }}});

    const auto sub_view = [&](const char* name, const range<2>& box) {
      const std::int64_t first = box.lower()[1] * side + box.lower()[0];
      constexpr std::size_t pitch = side * sizeof(float);
      compare<float>(
          be, "host calls", name, count,
          {{"raw",
            [=](float* out) {
              check(RAW(Memcpy2DAsync)(out + first, pitch, values->data() + first, pitch, box.extent(0) * sizeof(float),
                                       box.extent(1), RAW(MemcpyDeviceToDevice), be.native()));
            }},
           {"ki", [=](float* out) {
              ki::copy(be, wrap(out, side, side).subview(box), wrap(values->data(), side, side).subview(box));
            }}});
    };
    sub_view("copy the inside of 4096x4096", range{side, side}.grow(-1));
    sub_view("copy a column of 4096x4096", range{side, side}.face(0, ki::side::upper));
  }

  static void queues(const B& be) {
    time(be, "create and record an event", "ki", [be] { return record_event(be).native() != nullptr; });
    time(be, "create and record an event", "raw", [be] {
      RAW(Event_t) event{};
      check(RAW(EventCreate)(&event));
      check(RAW(EventRecord)(event, be.native()));
      check(RAW(EventDestroy)(event));
      return true;
    });
    time(be, "create and drop a queue", "ki", [be] { return new_queue(be).native() != be.native(); });
    time(be, "create and drop a queue", "raw", [] {
      RAW(Stream_t) stream{};
      check(RAW(StreamCreate)(&stream));
      check(RAW(StreamDestroy)(stream));
      return true;
    });
  }
};

}  // namespace ki::bench
