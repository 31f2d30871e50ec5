#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ki/conformance/output.hpp>
#include <memory>
#include <string>
#include <system_error>

namespace ki::conformance {
namespace {

std::atomic<int> real_output = -1;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot redirect standard output");
}

}  // namespace

std::string printed_by(const std::function<void()>& action) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  check(file != nullptr);
  std::fflush(stdout);
  {
    struct restoring {
      ~restoring() { restore_output(); }
    } const at_end;
    real_output = dup(STDOUT_FILENO);
    check(real_output >= 0 && dup2(fileno(file.get()), STDOUT_FILENO) >= 0);
    action();
  }
  check(std::fseek(file.get(), 0, SEEK_SET) == 0);
  std::string text;
  for (int next = 0; (next = std::fgetc(file.get())) != EOF;) text += static_cast<char>(next);
  return text;
}

void restore_output() {
  const int saved = real_output.exchange(-1);
  if (saved < 0) return;
  std::fflush(stdout);
  dup2(saved, STDOUT_FILENO);
  close(saved);
}

}  // namespace ki::conformance
