#pragma once

#include <optional>
#include <string>

namespace crdsync::source {

/// The folder that a plain path or file:// URL names. Nothing for the URL of a server.
std::optional<std::string> localFolderOf(const std::string& url);

/// The URL of a git server, taken apart so that libgit2 never sees the credentials in it.
struct GitUrl {
  std::string scheme;     ///< In lower case. "ssh" for user@host:path.
  std::string address;    ///< What to connect to.
  std::string authority;  ///< As in an HTTP Host header: in lower case, with no default port.
  std::string username;
  std::string password;
};

GitUrl parseGitUrl(const std::string& url);

/// Whether `other` has the same host and port, and a scheme that is no less safe.
bool isSameServer(const GitUrl& url, const GitUrl& other);

}  // namespace crdsync::source
