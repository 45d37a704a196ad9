#pragma once

#include <optional>
#include <string>

#include "core/errors.h"
#include "source/git/url.h"
#include "source/git/watched_call.h"

namespace crdsync::source {

/// Rules for the HTTP connections that libgit2 makes on this thread while the object lives. They go through a
/// stream of our own, on OpenSSL, for two reasons:
///
/// - libgit2's TLS has one set of CAs for the whole process, and its backends differ in how they change it.
/// - Before 1.9.5 it takes the credentials along to wherever a redirect leads. So it never gets to see one.
struct HttpSession {
  /// An empty `trustedCaFile` means the system's CAs.
  HttpSession(std::string trustedCaFile, Watch& callWatch);
  ~HttpSession();
  HttpSession(const HttpSession&) = delete;
  HttpSession& operator=(const HttpSession&) = delete;

  /// Makes `url` the server of the next connections, and returns the address to give libgit2.
  std::string aimAt(const GitUrl& url);

  std::string caFile;
  Watch& watch;
  std::optional<RemoteError> failure;   ///< Why a stream failed.
  std::optional<std::string> redirect;  ///< The Location of the reply at which a stream ended.
  Duration retryAfter{};                ///< What the last reply asked for.
  std::string plainPort;                ///< Set if the server speaks no TLS.
};

}  // namespace crdsync::source
