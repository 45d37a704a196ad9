#include "source/git/url.h"

#include <charconv>

#include "core/text.h"

namespace crdsync::source {
namespace {

std::string percentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool isEscape = text.size() >= 3 && text[0] == '%' &&
                          std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += isEscape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(isEscape ? 3 : 1);
  }
  return decoded;
}

}  // namespace

std::optional<std::string> localFolderOf(const std::string& url) {
  for (const std::string_view prefix : {"file://localhost/", "file:///"}) {
    if (url.starts_with(prefix)) return percentDecoded(url.substr(prefix.size() - 1));
  }
  // As in git, a colon before the first slash marks a server.
  if (url.find(':') < url.find('/')) return std::nullopt;
  return url;
}

GitUrl parseGitUrl(const std::string& url) {
  const std::size_t schemeEnd = url.find("://");
  if (schemeEnd == std::string::npos) return {.scheme = "ssh", .address = url};
  GitUrl parsed{.scheme = lowercase(url.substr(0, schemeEnd))};
  if (parsed.scheme.find("ssh") != std::string::npos) parsed.scheme = "ssh";
  std::string rest = url.substr(schemeEnd + 3);
  // The last "@" of all, as in withoutCredentials(), so that messages name the host that is contacted.
  if (const std::size_t userEnd = rest.rfind('@'); userEnd != std::string::npos) {
    const std::string user = rest.substr(0, userEnd);
    const std::size_t colon = user.find(':');
    parsed.username = percentDecoded(user.substr(0, colon));
    if (colon != std::string::npos) parsed.password = percentDecoded(user.substr(colon + 1));
    rest.erase(0, userEnd + 1);
  }
  parsed.address = parsed.scheme + "://" + rest;
  parsed.authority = lowercase(rest.substr(0, rest.find_first_of("/?")));
  if (parsed.authority.ends_with(parsed.scheme == "https" ? ":443" : ":80")) {
    parsed.authority.erase(parsed.authority.rfind(':'));
  }
  return parsed;
}

bool isSameServer(const GitUrl& url, const GitUrl& other) {
  return other.authority == url.authority && (other.scheme == url.scheme || other.scheme == "https");
}

}  // namespace crdsync::source
