#include "cel/json/escaping.h"

#include <array>
#include <utility>

#include "cel/syntax/lexer.h"
#include "cel/text/patterns.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

// Underscores come first, because the other escapes add some.
constexpr auto kNameEscapes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"__", "__underscores__"}, {".", "__dot__"}, {"-", "__dash__"}, {"/", "__slash__"}});

}  // namespace

std::optional<std::string> escapeName(std::string_view name) {
  if (!fits<R"([A-Za-z_./-][\w./-]*)">(name)) return std::nullopt;
  std::string result(name);
  if (isReservedWord(name)) return "__" + result + "__";
  for (const auto& [plain, escape] : kNameEscapes) result = replaceAll(std::move(result), plain, escape);
  return result;
}

std::optional<std::string> unescapeName(std::string_view identifier) {
  if (std::string word; fits<"__([a-z]+)__">(identifier, &word) && isReservedWord(word)) return word;
  std::string result;
  re2::StringPiece rest = pieceOf(identifier);
  std::string before;
  std::string escape;
  while (RE2::Consume(&rest, pattern<"(?s)(.*?)(__[^_]+__)">(), &before, &escape)) {
    const auto known = std::ranges::find_if(kNameEscapes, [&](auto entry) { return entry.second == escape; });
    if (known == kNameEscapes.end()) return std::nullopt;
    result.append(before).append(known->first);
  }
  return result.append(viewOf(rest));
}

}  // namespace crdsync::cel
