// The fixture of tests that need a real GPU, through HIP or CUDA.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ki/default.hpp>
#include <optional>
#include <string>

#ifdef KI_DEFAULT_HIP
#define RAW(name) hip##name
#else
#define RAW(name) cuda##name
#endif

using backend = ki::default_backend;
using item = ki::item_t<backend>;

class device_test : public testing::Test {
 protected:
  void SetUp() override {
    if (!backend::available()) GTEST_SKIP() << "this machine has no such device";
    handle_.emplace();
  }
  const backend& be() const { return handle_.value(); }  // NOLINT(bugprone-unchecked-optional-access)

 private:
  std::optional<backend> handle_;
};

/// Whether an action throws that error, with that text in its message.
template <class Error>
testing::AssertionResult throws(const std::string& text, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(text) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}
