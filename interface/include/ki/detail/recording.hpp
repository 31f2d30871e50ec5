// The one gate that work passes on its way to a backend: it runs now, or a capture records it.
#pragma once

#include <concepts>
#include <ki/compiler.hpp>
#include <ki/error.hpp>
#include <memory>
#include <typeinfo>
#include <utility>

namespace ki::detail {

/// Takes calls to a backend's own operations, to be made later, and the memory that they need.
/// It is abstract, so that only programs which capture have to compile the rest.
class KI_PROCESS_WIDE recording {
 public:
  /// `call(backend)` is copied.
  template <class B, class Call>
  [[gnu::noinline]] void add(const Call& call) {
    push(new Call(call), destroy<Call>, run<B, Call>);
  }
  virtual void keep(const std::shared_ptr<void>& memory) = 0;

 protected:
  ~recording() = default;
  virtual void push(void* call, void (*destroy)(void*), void (*run)(const void* call, const void* be)) = 0;

 private:
  template <class B, class Call>
  static void run(const void* call, const void* be) {
    (*static_cast<const Call*>(call))(*static_cast<const B*>(be));
  }
  template <class Call>
  static void destroy(void* call) {
    delete static_cast<Call*>(call);
  }
};

/// While it lives, this thread's work on one queue goes into a recording. It is no template, since
/// a template's statics are not shared with a library that hides its symbols.
class KI_PROCESS_WIDE capture_scope {
 public:
  /// With no recording, work runs even inside an outer capture.
  template <class B>
  capture_scope(const B& be, recording* into)
      : type_(typeid(B)), backend_(&be), into_(into), outer_(std::exchange(innermost, this)) {}
  ~capture_scope() { innermost = outer_; }
  capture_scope(const capture_scope&) = delete;
  capture_scope& operator=(const capture_scope&) = delete;

  template <class B>
  static recording* find([[maybe_unused]] const B& be) {
    for (const capture_scope* scope = innermost; scope != nullptr; scope = scope->outer_) {
      if (scope->type_ != typeid(B)) continue;
      if constexpr (std::equality_comparable<B>) {
        if (!(*static_cast<const B*>(scope->backend_) == be)) continue;
      }
      return scope->into_;
    }
    return nullptr;
  }

 private:
  static inline thread_local const capture_scope* innermost = nullptr;
  const std::type_info& type_;
  const void* backend_;
  recording* into_;
  const capture_scope* outer_;
};

template <class B>
recording* recording_on(const B& be) {
  return capture_scope::find(be);
}

/// Runs `call(be)`, or records it. The call uses the backend's own operations only.
template <class B, class Call>
void submit(const B& be, const Call& call) {
  if (recording* into = recording_on(be)) {
    into->add<B>(call);
  } else {
    call(be);
  }
}

template <class B>
void keep_if_recording(const B& be, const std::shared_ptr<void>& memory) {
  if (recording* into = recording_on(be)) into->keep(memory);
}

template <class B>
void refuse_if_recording(const B& be, const char* what) {
  if (recording_on(be) != nullptr) refuse("%s cannot be recorded by ki::capture; do it before or after", what);
}

}  // namespace ki::detail
