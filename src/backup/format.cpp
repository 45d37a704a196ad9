#include "backup/format.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/object.h"

namespace crdsync::backup {
namespace {

constexpr std::size_t kPieceDigits = 32;

Json stepsOf(const FieldPath& location) {
  Json steps = Json::array();
  for (const FieldPath::Step& step : location.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    steps.push_back(key != nullptr ? Json(*key) : Json(std::get<std::size_t>(step)));
  }
  return steps;
}

FieldPath locationOf(const Json& steps) {
  FieldPath location;
  for (const Json& step : elementsOf(steps)) {
    location = std::move(location) /
               (step.is_number_unsigned() ? FieldPath::Step(step.get<std::size_t>()) : asString(step));
  }
  return location;
}

std::int64_t numberAt(const Json& object, const char* key) {
  const Json& number = at(object, key);
  if (!number.is_number_unsigned()) throw Error(fmt::format("an index has no {}", key));
  return number.get<std::int64_t>();
}

}  // namespace

std::string Entry::line() const {
  Json entry = {{"object", object}};
  for (const safety::Loss& loss : stakes.losses) {
    Json& lost = entry["lost"].emplace_back(Json{{"at", stepsOf(loss.location)}});
    if (loss.remnant) lost["remnant"] = *loss.remnant;
  }
  for (const FieldPath& location : stakes.refused) entry["refused"].push_back(stepsOf(location));
  if (stakes.whole) entry["whole"] = true;
  return toJsonText(entry) + "\n";
}

Entry Entry::parse(std::string_view line) {
  Json stored = parseJson(line);
  if (stringAt(stored, "object", "metadata", "name").empty()) throw Error("an entry has no object");
  Entry entry{std::move(stored["object"]), {.whole = isTrueAt(stored, "whole")}};
  for (const Json& lost : elementsOf(at(stored, "lost"))) {
    safety::Loss& loss = entry.stakes.losses.emplace_back(safety::Loss{locationOf(at(lost, "at"))});
    if (lost.contains("remnant")) loss.remnant.emplace(at(lost, "remnant"));
  }
  for (const Json& steps : elementsOf(at(stored, "refused")))
    entry.stakes.refused.push_back(locationOf(steps));
  return entry;
}

std::string Index::text() const {
  return toJsonText({{"format", kFormat},
                     {"crd", crd},
                     {"reason", reason},
                     {"deletion", ofDeletion},
                     {"generation", generation},
                     {"tentative", tentative},
                     {"created", created},
                     {"attempt", attempt},
                     {"step", step},
                     {"objects", objects},
                     {"parts", parts}}) +
         "\n";
}

std::string Index::pieceName() const {
  Index timeless = *this;
  timeless.created.clear();
  timeless.attempt = 0;
  return std::string(kIndexPiece) + sha256Hex(timeless.text()).substr(0, kPieceDigits);
}

Index Index::parse(std::string_view text) {
  const Json stored = parseJson(text);
  if (const std::int64_t format = numberAt(stored, "format"); format != kFormat)
    throw Error(fmt::format("it is in format {}, which needs a later crdsync release", format));
  return {.crd = stringAt(stored, "crd"),
          .reason = stringAt(stored, "reason"),
          .ofDeletion = isTrueAt(stored, "deletion"),
          .generation = numberAt(stored, "generation"),
          .tentative = isTrueAt(stored, "tentative"),
          .created = stringAt(stored, "created"),
          .attempt = numberAt(stored, "attempt"),
          .step = numberAt(stored, "step"),
          .objects = static_cast<std::size_t>(numberAt(stored, "objects")),
          .parts = stringsOf(at(stored, "parts"))};
}

std::vector<Index> takesInForce(std::vector<Index> indexes) {
  std::ranges::sort(indexes, std::greater(),
                    [](const Index& index) { return std::pair(index.attempt, index.step); });
  std::vector<Index> takes;
  std::set<std::int64_t> listedAgain;
  for (Index& index : indexes) {
    if (index.tentative && listedAgain.contains(index.generation)) continue;
    if (index.tentative && index.step == 1) listedAgain.insert(index.generation);
    takes.push_back(std::move(index));
  }
  return takes;
}

std::string partName(std::string_view content) {
  return std::string(kPartPiece) + sha256Hex(content).substr(0, kPieceDigits);
}

std::string nameFor(const Json& liveCrd, std::string_view occasion) {
  constexpr std::size_t kPluralLetters = 40;
  constexpr std::size_t kNameDigits = 10;
  const Json& metadata = at(liveCrd, "metadata");
  const std::string identity =
      toJsonText(Json::array({at(metadata, "uid"), at(metadata, "generation"), occasion}));
  return stringAt(liveCrd, "spec", "names", "plural").substr(0, kPluralLetters) + "-" +
         sha256Hex(identity).substr(0, kNameDigits);
}

bool isValidName(std::string_view name) {
  constexpr std::size_t kLongestLabel = 63;
  return !name.empty() && name.size() <= kLongestLabel && name.front() != '-' && name.back() != '-' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

}  // namespace crdsync::backup
