#include "cel/text/url.h"

#include <fmt/format.h>

#include "cel/text/address.h"
#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

/// Shortens `text` to what is before the first `separator`, and returns what was after it.
std::optional<std::string_view> cutOff(std::string_view& text, char separator) {
  const std::size_t position = text.find(separator);
  if (position == std::string_view::npos) return std::nullopt;
  const std::string_view tail = text.substr(position + 1);
  text = text.substr(0, position);
  return tail;
}

std::optional<std::string> percentDecoded(std::string_view text) {
  std::string result;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] != '%') {
      result += text[index];
      continue;
    }
    const auto byte = parseInteger<unsigned char>(text.substr(index + 1, 2), 16);
    if (!byte || index + 2 >= text.size()) return std::nullopt;
    result += static_cast<char>(*byte);
    index += 2;
  }
  return result;
}

/// A path that needs no more escapes is kept as it is. Any other is escaped anew.
std::optional<std::string> escapedPathOf(std::string_view path) {
  constexpr std::string_view kKept =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.~$&+,/:;=@";
  const std::optional<std::string> decoded = percentDecoded(path);
  if (!decoded) return std::nullopt;
  if (fits<R"([\w.~$&+,/:;=@!'()*\[\]%-]*)">(path)) return std::string(path);
  std::string result;
  for (const char byte : *decoded) {
    const bool isKept = kKept.find(byte) != std::string_view::npos;
    result += isKept ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return result;
}

std::optional<std::string> hostIn(std::string_view text) {
  // Go drops whatever stands before an IPv6 address.
  if (const std::size_t bracket = text.rfind('['); bracket != std::string_view::npos)
    text.remove_prefix(bracket);
  // Only the percent sign and bytes beyond ASCII may be escaped.
  if (!fits<R"(([\w.~!$&'()*+,;=:\[\]<>"-]|[^\x00-\x7f]|%25|%[89a-fA-F][[:xdigit:]])*)">(text))
    return std::nullopt;
  if (!text.starts_with('[')) {
    const bool hasBadPort = text.find(':') != std::string_view::npos && portSeparator(text) == text.size();
    return hasBadPort ? std::nullopt : percentDecoded(text);
  }
  std::string literal;
  if (!fits<R"(\[([^%]*)(?:%25(?:[^%]|%25)+)?\](?::\d*)?)">(text, &literal)) return std::nullopt;
  const std::optional<Address> address = Address::parse(literal);
  return address && address->isVersion6 ? percentDecoded(text) : std::nullopt;
}

bool readAuthority(std::string_view authority, UrlParts& url) {
  if (const std::size_t separator = authority.rfind('@'); separator != std::string_view::npos) {
    const std::string_view user = authority.substr(0, separator);
    url.user = percentDecoded(user);
    if (!url.user || !fits<R"([\w.:~!$&'()*+,;=%@-]*)">(user)) return false;
    authority.remove_prefix(separator + 1);
  }
  url.host = hostIn(authority);
  return url.host.has_value();
}

/// In a request, "//a/b" is a path. Elsewhere it has the host "a".
std::optional<UrlParts> parseReference(std::string_view text, bool isRequest) {
  const auto isControl = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
  if (std::ranges::any_of(text, isControl)) return std::nullopt;
  if (text == "*") return UrlParts{.escapedPath = "*"};
  UrlParts url;
  re2::StringPiece piece = pieceOf(text);
  RE2::Consume(&piece, pattern<R"(([A-Za-z][A-Za-z\d+.-]*):)">(), &url.scheme);
  url.scheme = lowercase(url.scheme);
  std::string_view rest = viewOf(piece);
  if (const auto query = cutOff(rest, '?')) url.query = *query;
  if (!rest.starts_with('/')) {
    url.opaque = rest;
    return url.scheme.empty() ? std::nullopt : std::optional(url);
  }
  if (rest.starts_with("//") && (!url.scheme.empty() || (!isRequest && !rest.starts_with("///")))) {
    const std::size_t pathStart = std::min(rest.find('/', 2), rest.size());
    if (!readAuthority(rest.substr(2, pathStart - 2), url)) return std::nullopt;
    rest.remove_prefix(pathStart);
  }
  std::optional<std::string> path = escapedPathOf(rest);
  if (!path) return std::nullopt;
  url.escapedPath = std::move(*path);
  return url;
}

}  // namespace

bool isRequestUri(std::string_view text) { return parseReference(text, true).has_value(); }

std::optional<UrlParts> parseUrl(std::string_view text) {
  if (!isRequestUri(text)) return std::nullopt;
  std::optional<std::string> fragment = escapedPathOf(cutOff(text, '#').value_or(""));
  std::optional<UrlParts> url = parseReference(text, false);
  if (!url || !fragment) return std::nullopt;
  url->fragment = std::move(*fragment);
  return url;
}

std::map<std::string, std::vector<std::string>> parseQuery(std::string_view query) {
  std::map<std::string, std::vector<std::string>> values;
  for (const std::string& pair : split(replaceAll(std::string(query), "+", " "), '&')) {
    if (pair.empty() || pair.find(';') != std::string::npos) continue;
    std::string_view rest = pair;
    const std::optional<std::string> value = percentDecoded(cutOff(rest, '=').value_or(""));
    const std::optional<std::string> key = percentDecoded(rest);
    if (key && value) values[*key].push_back(*value);
  }
  return values;
}

std::size_t portSeparator(std::string_view host) {
  const std::size_t position = host.find_last_not_of("0123456789");
  return position != std::string_view::npos && host[position] == ':' ? position : host.size();
}

}  // namespace crdsync::cel
