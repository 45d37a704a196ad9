#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "source/git/url.h"

namespace crdsync::source {

/// Finds redirects in the HTTP traffic of one connection.
class RedirectDetector {
 public:
  void noteSent(std::string_view bytes);
  /// The Location, which may be empty, if these bytes complete the head of a redirect.
  std::optional<std::string> noteReceived(std::string_view bytes);

 private:
  enum class Expecting { Nothing, Status, InterimHeaders, RedirectHeaders };

  /// True at the end of a redirect's head.
  bool readLine(const std::string& line);

  Expecting expecting_ = Expecting::Nothing;
  std::string line_;
  std::string location_;
};

/// The repository to which a redirect of the first request to `from` leads. Throws RemoteError if it is not
/// to be followed.
GitUrl redirectedUrl(const GitUrl& from, std::string location);

}  // namespace crdsync::source
