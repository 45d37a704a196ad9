#include "cel/text/semantic_version.h"

#include <algorithm>

#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "core/text.h"

namespace crdsync::cel {

std::optional<SemanticVersion> SemanticVersion::parse(std::string_view text) {
  SemanticVersion release;
  std::string labels;
  if (!fits<R"((0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*))"
            R"((?:-([[:alnum:]-]+(?:\.[[:alnum:]-]+)*))?(?:\+[[:alnum:]-]+(?:\.[[:alnum:]-]+)*)?)">(
          text, &release.numbers[0], &release.numbers[1], &release.numbers[2], &labels)) {
    return std::nullopt;
  }
  if (labels.empty()) return release;
  for (const std::string& label : split(labels, '.')) {
    if (!fits<R"(\d+)">(label)) {
      release.preRelease.emplace_back(label);
    } else if (const auto number = parseInteger<std::uint64_t>(label); number && !fits<"0.+">(label)) {
      release.preRelease.emplace_back(*number);
    } else {
      return std::nullopt;
    }
  }
  return release;
}

std::optional<SemanticVersion> SemanticVersion::parseLoosely(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  std::vector<std::string> parts = split(text, '.');
  for (std::size_t index = 0; index < std::min<std::size_t>(parts.size(), 3); ++index) {
    std::string& part = parts[index];
    if (part.size() <= 1) continue;
    part.erase(0, part.find_first_not_of('0'));
    if (!fits<R"(\d.*)">(part)) part.insert(0, "0");
  }
  if (!parts.empty() && parts.size() < 3) parts.resize(3, "0");
  return parse(join(parts, "."));
}

}  // namespace crdsync::cel
