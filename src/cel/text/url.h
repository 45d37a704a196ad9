#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// URLs as Go's net/url reads them, which no standard describes.
namespace crdsync::cel {

struct UrlParts {
  std::string scheme;
  std::string opaque;  ///< What follows the scheme, if it doesn't start with a slash.
  std::optional<std::string> user;
  std::optional<std::string> host;  ///< With its port.
  std::string escapedPath;
  std::optional<std::string> query;
  std::string fragment;

  bool operator==(const UrlParts&) const = default;
};

/// Whether `text` is an absolute URL or an absolute path. A `#` has no meaning here.
bool isRequestUri(std::string_view text);

/// Nothing unless `text` is a request URI and also a URL.
std::optional<UrlParts> parseUrl(std::string_view text);

/// Malformed pairs are left out.
std::map<std::string, std::vector<std::string>> parseQuery(std::string_view query);

/// Where the colon before the port is, or the size of `host` if it has none.
std::size_t portSeparator(std::string_view host);

}  // namespace crdsync::cel
