#pragma once

#include <string>
#include <utility>

#include "core/log.h"

namespace crdsync::agent {

/// Logs a lasting problem once.
class LastingProblem {
 public:
  void raise(const std::string& problem) {
    if (std::exchange(current_, problem) != problem) log::warn("{}", problem);
  }
  void clear() { current_.clear(); }

 private:
  std::string current_;
};

}  // namespace crdsync::agent
