#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace crdsync {

/// Writes control characters, line separators and bidirectional overrides as \uXXXX, except those in
/// `keep`, so that users' text can't steer a terminal or forge a line.
std::string escapeUnprintable(std::string text, std::string_view keep = {});

/// At most `maxBytes` of `text`, cut between characters, ending in "..." if cut.
std::string abbreviate(std::string_view text, std::size_t maxBytes);

/// The same with the cut, kGap, in the middle: the API server names the cause at the end of a long message.
std::string abridge(std::string_view text, std::size_t maxBytes);
constexpr std::string_view kGap = " [...] ";

/// "1 object", "2 objects".
std::string countOf(std::size_t count, std::string_view noun);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a, b, c and 7 more", of `total` items of which `items` holds the first few.
std::string listSome(const std::vector<std::string>& items, std::size_t shown, std::size_t total = 0);

std::vector<std::string> split(std::string_view text, char separator);
std::string trim(std::string_view text);
std::string lowercase(std::string_view text);
std::string replaceAll(std::string text, std::string_view from, std::string_view to);

/// `word` as one argument of a POSIX shell, quoted only if it needs to be.
std::string shellQuote(std::string_view word);

/// The URL without the user name, password and query, any of which may be a token.
std::string withoutCredentials(std::string_view url);

/// The text with the user name and password taken out of each URL in it.
std::string withoutLogins(std::string text);

}  // namespace crdsync
