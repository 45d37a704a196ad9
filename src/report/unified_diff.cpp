#include "report/unified_diff.h"

#include <fmt/format.h>

#include <dtl/dtl.hpp>
#include <functional>
#include <unordered_map>

#include "core/object.h"
#include "core/text.h"
#include "report/yaml.h"

namespace crdsync::report {
namespace {

constexpr std::size_t kContextLines = 3;
constexpr std::size_t kHeadingKeys = 5;

struct DiffLine {
  char mark;
  const std::string* text;
  std::size_t beforeIndex;  ///< How many lines of each side precede it.
  std::size_t afterIndex;
};

/// The lines that the other side has too, as numbers, and where each stands.
struct Candidates {
  std::vector<std::size_t> ids;
  std::vector<std::size_t> positions;
};

// dtl takes time in the square of the edits. Most edited lines occur on one side alone, and need no search.
std::pair<Candidates, Candidates> sharedLines(const std::vector<std::string>& before,
                                              const std::vector<std::string>& after) {
  std::unordered_map<std::string_view, std::size_t> ids;
  for (const std::string& line : before) ids.emplace(line, ids.size());
  std::vector<bool> shared(ids.size());
  std::pair<Candidates, Candidates> sides;
  for (std::size_t index = 0; index < after.size(); ++index) {
    const auto id = ids.find(after[index]);
    if (id == ids.end()) continue;
    shared[id->second] = true;
    sides.second.ids.push_back(id->second);
    sides.second.positions.push_back(index);
  }
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (!shared[ids[before[index]]]) continue;
    sides.first.ids.push_back(ids[before[index]]);
    sides.first.positions.push_back(index);
  }
  return sides;
}

std::vector<DiffLine> alignLines(const std::vector<std::string>& before,
                                 const std::vector<std::string>& after) {
  const auto [left, right] = sharedLines(before, after);
  dtl::Diff<std::size_t> diff(left.ids, right.ids);
  diff.onHuge();
  diff.compose();

  std::vector<DiffLine> lines;
  std::size_t old = 0;
  std::size_t fresh = 0;
  const auto advanceTo = [&](std::size_t beforeEnd, std::size_t afterEnd) {
    for (; old < beforeEnd; ++old) lines.push_back({'-', &before[old], old, fresh});
    for (; fresh < afterEnd; ++fresh) lines.push_back({'+', &after[fresh], old, fresh});
  };
  std::size_t leftIndex = 0;
  std::size_t rightIndex = 0;
  for (const auto& [id, edit] : diff.getSes().getSequence()) {
    if (edit.type == dtl::SES_COMMON) {
      advanceTo(left.positions.at(leftIndex), right.positions.at(rightIndex));
      lines.push_back({' ', &before[old], old, fresh});
      ++old;
      ++fresh;
    }
    if (edit.type != dtl::SES_ADD) ++leftIndex;
    if (edit.type != dtl::SES_DELETE) ++rightIndex;
  }
  advanceTo(before.size(), after.size());
  return lines;
}

std::string keysAbove(const std::vector<DiffLine>& lines, std::size_t index) {
  std::vector<std::string> keys;
  std::size_t indent = lines[index].text->find_first_not_of(' ');
  while (index-- > 0 && indent > 0 && keys.size() < kHeadingKeys) {
    const std::string& text = *lines[index].text;
    const std::size_t start = text.find_first_not_of(" -");
    if (start >= indent) continue;
    indent = start;
    if (text.ends_with(" openAPIV3Schema:")) break;
    if (text.ends_with(':') && !text.ends_with(" properties:"))
      keys.insert(keys.begin(), text.substr(start, text.size() - start - 1));
  }
  return keys.empty() ? "" : " " + join(keys, ".");
}

void appendHunk(const std::vector<DiffLine>& lines, std::size_t firstChange, std::size_t end,
                std::vector<std::string>& out) {
  const std::size_t begin = firstChange - std::min(firstChange, kContextLines);
  const auto range = [&](std::size_t preceding, char otherSide) {
    std::size_t count = 0;
    for (std::size_t index = begin; index < end; ++index) count += lines[index].mark == otherSide ? 0 : 1;
    return fmt::format("{},{}", preceding + (count == 0 ? 0 : 1), count);
  };
  out.push_back(fmt::format("@@ -{} +{} @@{}", range(lines[begin].beforeIndex, '+'),
                            range(lines[begin].afterIndex, '-'), keysAbove(lines, firstChange)));
  for (std::size_t index = begin; index < end; ++index) out.push_back(lines[index].mark + *lines[index].text);
}

std::vector<std::string> linesOf(const std::string& text) {
  return split(std::string_view(text).substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), '\n');
}

void dropSharedDescriptions(Json& before, Json& after) {
  if (!before.is_object() || !after.is_object()) return;
  before.erase("description");
  after.erase("description");
  for (const char* key : {"items", "additionalProperties"}) {
    if (before.contains(key) && after.contains(key)) dropSharedDescriptions(before[key], after[key]);
  }
  if (!at(before, "properties").is_object()) return;
  for (auto& [name, schema] : before["properties"].get_ref<Json::object_t&>()) {
    if (at(after, "properties").contains(name)) dropSharedDescriptions(schema, after["properties"][name]);
  }
}

void foldDescriptions(Json& before, Json& after) {
  if (!at(before, "spec", "versions").is_array() || !at(after, "spec", "versions").is_array()) return;
  const auto hasSchema = [](const Json& version) {
    return at(version, "schema").contains("openAPIV3Schema");
  };
  for (Json& old : before["spec"]["versions"]) {
    for (Json& fresh : after["spec"]["versions"]) {
      if (at(old, "name") != at(fresh, "name") || !hasSchema(old) || !hasSchema(fresh)) continue;
      dropSharedDescriptions(old["schema"]["openAPIV3Schema"], fresh["schema"]["openAPIV3Schema"]);
    }
  }
}

}  // namespace

std::vector<std::string> unifiedDiff(const std::string& before, const std::string& after) {
  const std::vector<std::string> beforeLines = linesOf(before);
  const std::vector<std::string> afterLines = linesOf(after);
  const std::vector<DiffLine> lines = alignLines(beforeLines, afterLines);
  std::vector<std::string> out;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (lines[index].mark == ' ') continue;
    const std::size_t firstChange = index;
    for (std::size_t next = index; next < lines.size() && next <= index + 2 * kContextLines + 1; ++next) {
      if (lines[next].mark != ' ') index = next;
    }
    appendHunk(lines, firstChange, std::min(lines.size(), index + 1 + kContextLines), out);
  }
  return out;
}

std::vector<std::string> diffOf(const ObjectReport& object) {
  Json before = object.before.empty() ? Json() : Json::parse(object.before);
  Json after = object.after.empty() ? Json() : Json::parse(object.after);
  if (isCrd(object)) foldDescriptions(before, after);
  return unifiedDiff(before.is_null() ? "" : toYaml(before), after.is_null() ? "" : toYaml(after));
}

std::vector<std::string> diffWithVersionsApart(const ObjectReport& object) {
  if (!isCrd(object) || object.before.empty() || object.after.empty()) return diffOf(object);
  Json before = Json::parse(object.before);
  Json after = Json::parse(object.after);
  const Json::array_t old = elementsOf(at(before, "spec", "versions"));
  const auto predecessor =
      std::ranges::find_if(old, [](const Json& version) { return isTrueAt(version, "storage"); });
  const auto isIn = [](const Json::array_t& versions, const Json& version) {
    return std::ranges::any_of(versions,
                               [&](const Json& other) { return at(other, "name") == at(version, "name"); });
  };
  const Json::array_t proposed = elementsOf(at(after, "spec", "versions"));
  if (predecessor == old.end() || std::ranges::all_of(proposed, std::bind_front(isIn, std::cref(old))))
    return diffOf(object);

  std::vector<std::string> added;
  for (Json fresh : proposed) {
    if (isIn(old, fresh)) continue;
    Json earlier = *predecessor;
    if (at(earlier, "schema").is_object() && at(fresh, "schema").is_object())
      dropSharedDescriptions(earlier["schema"]["openAPIV3Schema"], fresh["schema"]["openAPIV3Schema"]);
    added.push_back(fmt::format("# the new version {}, compared with {}", stringAt(fresh, "name"),
                                stringAt(earlier, "name")));
    std::ranges::move(unifiedDiff(toYaml(earlier), toYaml(fresh)), std::back_inserter(added));
  }
  std::erase_if(after["spec"]["versions"].get_ref<Json::array_t&>(),
                [&](const Json& version) { return !isIn(old, version); });
  // One that is replaced has just been shown.
  std::erase_if(before["spec"]["versions"].get_ref<Json::array_t&>(), [&](const Json& version) {
    return isTrueAt(version, "storage") && !isIn(proposed, version);
  });
  foldDescriptions(before, after);
  std::vector<std::string> lines = unifiedDiff(toYaml(before), toYaml(after));
  for (const std::string& line : added) lines.push_back(escapeUnprintable(line));
  return lines;
}

}  // namespace crdsync::report
