#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "core/clock.h"

namespace crdsync::source {

/// Reads the heads of the HTTP replies on one connection, before libgit2 does.
class ReplyHeads {
 public:
  void noteSent(std::string_view bytes);
  [[nodiscard]] bool isAwaited() const { return awaited_; }
  /// While a head is awaited, takes what was received. Returns what libgit2 may see so far. Throws Error.
  std::string pass(std::string_view bytes);

  std::optional<std::string> redirect;  ///< The Location of the last reply, if that is a redirect.
  Duration retryAfter{};

 private:
  std::string read(const std::string& head);

  bool awaited_ = false;
  std::string held_;
};

}  // namespace crdsync::source
