// Compiled code objects: hsaco, cubin, fatbin or PTX.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ki/gpu/backend.hpp>
#include <ki/gpu/native_kernel.hpp>
#include <memory>
#include <string>
#include <utility>

namespace ki::gpu {

/// A code object, loaded on one device. It stays loaded while any of its kernels is held or queued.
template <Runtime R>
class code_object {
 public:
  code_object(const backend<R>& be, std::string path) : device_(be.device()), path_(std::move(path)) {
    std::FILE* file = std::fopen(path_.c_str(), "rb");
    if (file == nullptr)
      throw backend_error("fopen", 0, "cannot open the code object " + path_ + ": " + std::strerror(errno));
    std::fclose(file);
    explaining([&] { loaded_ = be.release_when_idle(R::load_module(path_.c_str()), R::unload_module); });
  }

  /// The kernel of that symbol name, which takes exactly these parameters. Pass it to `ki::launch`.
  template <class... Parameters>
  native_kernel<Parameters...> kernel(const std::string& symbol) const {
    kernel_handle handle{nullptr, true};
    explaining([&] {
      handle.address = R::find_kernel(static_cast<typename R::module_handle>(loaded_.get()), symbol.c_str());
      if (handle.address != nullptr) R::inspect(handle);  // A runtime may load lazily.
    });
    if (handle.address == nullptr) {
      throw backend_error("kernel", 0,
                          "the code object " + path_ + " has no kernel with the symbol " + symbol +
                              "; declare it extern \"C\", or give its mangled name");
    }
    return {{handle, process_state::get().next_kernel_identity++, device_.id.index, loaded_}};
  }

 private:
  template <class Action>
  void explaining(const Action& action) const {
    const device_scope<R> scope(device_.id.index);
    try {
      action();
    } catch (const backend_error& error) {
      throw backend_error(error.call(), error.code(),
                          path_ + " is not a code object for the architecture of " + device_.name +
                              ", or cannot be loaded: " + error.what());
    }
  }

  device_info device_;
  std::string path_;
  std::shared_ptr<void> loaded_;
};

}  // namespace ki::gpu
