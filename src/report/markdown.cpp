#include "report/markdown.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace crdsync::report {

std::string fenceAround(std::string_view text, std::size_t shortest) {
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    shortest = std::max(shortest, run + 1);
  }
  std::string fence(shortest, '`');
  return fence;
}

std::string code(const std::string& raw, std::size_t maxBytes) {
  const std::string text = abridge(escapeUnprintable(raw), maxBytes);
  const std::string fence = fenceAround(text, 1);
  return fence.size() == 1 && !text.empty() ? fence + text + fence : fence + " " + text + " " + fence;
}

// A backslash just before an escaped pipe would undo the escape in some renderers.
std::string cellCode(const std::string& raw) {
  return replaceAll(code(replaceAll(raw, "\\|", "\\ |")), "|", "\\|");
}

std::string htmlCode(const std::string& raw) {
  std::string text = abbreviate(escapeUnprintable(raw), kLongestLine);
  for (const auto& [from, to] :
       {std::pair("&", "&amp;"), std::pair("<", "&lt;"), std::pair(">", "&gt;"), std::pair("`", "&#96;")}) {
    text = replaceAll(std::move(text), from, to);
  }
  return "<code>" + text + "</code>";
}

std::pair<std::string, std::size_t> fit(const std::vector<std::string>& lines, std::size_t budget) {
  std::string kept;
  std::size_t count = 0;
  for (; count < lines.size() && kept.size() + lines[count].size() + 1 + kCutNoteBytes <= budget; ++count)
    kept += lines[count] + "\n";
  return {kept, lines.size() - count};
}

std::string cutNote(std::size_t count, std::string_view noun) {
  return count == 0
             ? ""
             : fmt::format("\n_Cut to fit this comment: {}._\n", countOf(count, "more " + std::string(noun)));
}

std::string fitOrSay(const std::vector<std::string>& lines, std::size_t budget, std::string_view noun) {
  const auto [kept, cut] = fit(lines, budget);
  return kept + cutNote(cut, noun);
}

}  // namespace crdsync::report
