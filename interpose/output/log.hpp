// What cuwhy says on the program's stderr.
#pragma once

#include <memory>

#include "interpose/settings.hpp"

namespace spdlog {
class logger;
}

namespace cuwhy {

class Log {
 public:
  explicit Log(LogLevel level);
  ~Log();

  bool wants(LogLevel level) const { return level <= level_; }
  // `text` is whole lines.
  void write(LogLevel level, std::string_view text);
  // One line that starts with "cuwhy: ".
  void say(LogLevel level, std::string_view message);

 private:
  LogLevel level_;
  std::unique_ptr<spdlog::logger> logger_;
};

}  // namespace cuwhy
