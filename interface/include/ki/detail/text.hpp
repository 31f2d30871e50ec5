// The text of a message. It is no std::string, whose code would add to every user's build.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string>

namespace ki::detail {

/// What does not fit is cut off.
class text {
 public:
  [[gnu::cold, gnu::noinline, gnu::format(printf, 2, 0)]] void add_list(const char* pattern, std::va_list values) {
    const std::size_t used = std::strlen(letters_);
    std::vsnprintf(letters_ + used, sizeof letters_ - used, pattern, values);
  }

  [[gnu::format(printf, 2, 3)]] void add(const char* pattern, ...) {
    std::va_list values;
    va_start(values, pattern);
    add_list(pattern, values);
    va_end(values);
  }

  const char* c_str() const { return letters_; }
  operator std::string() const { return letters_; }

 private:
  char letters_[1024]{};
};

[[gnu::cold, gnu::format(printf, 1, 2)]] inline text format(const char* pattern, ...) {
  text result;
  std::va_list values;
  va_start(values, pattern);
  result.add_list(pattern, values);
  va_end(values);
  return result;
}

}  // namespace ki::detail
