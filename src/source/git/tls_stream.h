#pragma once

#include <optional>
#include <string>

#include "core/errors.h"
#include "source/git/watched_call.h"

namespace crdsync::source {

/// Rules for the HTTPS connections that libgit2 makes on this thread while the object lives.
///
/// libgit2's own TLS has one set of CAs for the whole process, and its backends differ in how they change
/// it. So we give it a stream of our own, on OpenSSL.
struct TlsSession {
  /// An empty `trustedCaFile` means the system's CAs.
  TlsSession(std::string trustedCaFile, Watch& callWatch);
  ~TlsSession();
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  std::string caFile;
  Watch& watch;
  std::optional<RemoteError> failure;  ///< Why a stream failed.
};

}  // namespace crdsync::source
