#include "crdsync/report.h"

#include <algorithm>
#include <array>

namespace crdsync {
namespace {

bool changes(const ObjectReport& object) {
  return object.action != Action::Unchanged && object.action != Action::Skipped;
}

}  // namespace

std::string_view toString(Action action) {
  constexpr std::array kNames = {"created", "configured", "unchanged", "deleted",
                                 "skipped", "held",       "failed"};
  return kNames.at(static_cast<std::size_t>(action));
}

std::string_view toString(State state) {
  constexpr std::array kNames = {"Ready", "Pending", "Held", "Failed"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view toString(Verdict verdict) {
  constexpr std::array kNames = {"unchanged", "safe", "warning", "held", "error"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Verdict Report::verdict() const {
  if (const int code = exitCode(); code > 1) return code == 2 ? Verdict::Error : Verdict::Held;
  const auto isInDoubt = [](const ObjectReport& object) {
    return object.state != State::Ready || !object.unchecked.empty() || !object.backup.empty() ||
           std::ranges::any_of(object.findings, [](const Finding& finding) {
             return (finding.accepted && finding.impact != Impact::None) ||
                    finding.impact == Impact::Advisory;
           });
  };
  if (!warnings.empty() || std::ranges::any_of(objects, isInDoubt)) return Verdict::Warning;
  return std::ranges::any_of(objects, changes) ? Verdict::Safe : Verdict::Unchanged;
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

  if (kind == Kind::Served) return errors.empty() ? 0 : 2;
  if (!errors.empty() || any(failed)) return 2;
  if (kind == Kind::Audit)
    return any([](const ObjectReport& object) { return !object.findings.empty(); }) ? 1 : 0;
  if (any(held) || (kind == Kind::OfflineDiff && any(breaking))) return 3;
  return (kind == Kind::Diff || kind == Kind::OfflineDiff) && any(changes) ? 1 : 0;
}

Verdict FleetReport::verdict() const {
  Verdict worst = Verdict::Unchanged;
  for (const Report& report : clusters) worst = std::max(worst, report.verdict());
  return worst;
}

int FleetReport::exitCode() const {
  int worst = 0;
  for (const Report& report : clusters) worst = std::max(worst, report.exitCode());
  return verdict() == Verdict::Error ? 2 : worst;
}

}  // namespace crdsync
