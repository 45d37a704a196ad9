#include "crdsync/report.h"

#include <algorithm>
#include <array>

namespace crdsync {

std::string_view toString(Action action) {
  constexpr std::array kNames = {"created", "configured", "unchanged", "deleted",
                                 "skipped", "held",       "failed"};
  return kNames.at(static_cast<std::size_t>(action));
}

std::string_view toString(State state) {
  constexpr std::array kNames = {"Ready", "Pending", "Held", "Failed"};
  return kNames.at(static_cast<std::size_t>(state));
}

int Report::exitCode() const {
  const auto any = [&](auto&& predicate) { return std::ranges::any_of(objects, predicate); };
  const auto failed = [](const ObjectReport& object) { return object.state == State::Failed; };
  const auto held = [](const ObjectReport& object) { return object.state == State::Held; };
  const auto breaking = [](const ObjectReport& object) {
    return std::ranges::any_of(object.findings, [](const Finding& finding) {
      return finding.severity == Severity::Breaking && !finding.accepted;
    });
  };
  const auto changes = [](const ObjectReport& object) {
    return object.action != Action::Unchanged && object.action != Action::Skipped;
  };
  if (!errors.empty() || any(failed)) return 2;
  if (any(held) || (kind == Kind::OfflineDiff && any(breaking))) return 3;
  return (kind == Kind::Diff || kind == Kind::OfflineDiff) && any(changes) ? 1 : 0;
}

}  // namespace crdsync
