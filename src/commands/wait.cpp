#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "cel/text/semantic_version.h"
#include "commands/commands.h"
#include "commands/one_shot.h"
#include "commands/recorded_state.h"
#include "core/backoff.h"
#include "core/text.h"
#include "set/last_look.h"
#include "set/serving.h"
#include "sync/record_store.h"

namespace crdsync::commands {
namespace {

constexpr std::size_t kShortestCommit = 7;

/// How one CRD stands now.
struct Sighting {
  ObjectReport report;
  std::string whyWaiting;  ///< Empty once there is an answer.
  bool isApplied = false;
};

class Watcher {
 public:
  explicit Watcher(const Context& context) : context_(context), commit_(context.policy.options.revision) {}

  /// Throws RemoteError.
  Sighting look(const std::string& name) {
    const ObjectId id = ObjectId::ofCrd(name);
    const Json crd = context_.reader.get(kube::Resource::crds().path(id), context_.stop, kube::View::Metadata)
                         .value_or(nullptr);
    const LiveState live = LiveState::of(at(crd, "metadata"));
    Sighting seen{reportOn(id, "v1", "", {})};
    if (!live.state.empty()) describeAnnotations(seen.report, live);
    if (commit_.empty()) return seen;

    const bool isNamed = !context_.policy.options.name.empty();
    const SetId& set = isNamed || live.labelledSet.empty() ? context_.policy.set : live.labelledSet;
    const Record& record = recordOf(set);
    const Record::Progress progress = record.progressOf(id, commit_);
    if (record.problems.contains(id)) describeProblem(seen.report, record.problems.at(id));
    if (progress == Record::Progress::Applied) {
      seen.isApplied = !live.paused;
      seen.whyWaiting = live.paused ? seen.report.message : "";
    } else if (progress == Record::Progress::PassedOver) {
      seen.report.state = State::Held;
      seen.report.message = "that commit was not applied to this CRD, and a later commit has replaced it";
    } else if (progress == Record::Progress::Blocked) {
      seen.whyWaiting = seen.report.state == State::Held ? "" : seen.report.message;
    } else if (record.attemptedRevision.starts_with(commit_) &&
               !record.enforcedRevision.starts_with(commit_) && !record.error.empty()) {
      seen.report.state = State::Failed;
      seen.report.message = "the commit is refused: " + record.error;
    } else {
      seen.whyWaiting = fmt::format("the set {} has not applied {} to this CRD", set.text(), commit_);
    }
    return seen;
  }

  void forgetRecords() { stores_.clear(); }

 private:
  const Record& recordOf(const SetId& set) {
    const auto [entry, isNew] = stores_.try_emplace(set.text());
    Policy policy = context_.policy;
    policy.set = set;
    if (isNew)
      entry->second.load({context_.reader, context_.discovery, context_.clock, policy, context_.stop});
    if (entry->second.record() == nullptr) throw Error(entry->second.problem());
    return *entry->second.record();
  }

  const Context& context_;
  std::string commit_;
  std::map<std::string, sync::RecordStore> stores_;
};

/// Returns once each CRD has an answer, or one has an answer that no waiting would change.
void lookUntilAnswered(const Context& context, std::map<std::string, Sighting>& sightings) {
  Watcher watcher(context);
  for (Backoff polling(Duration(50), std::chrono::seconds(1));;
       context.clock.sleepFor(polling.next(), context.stop)) {
    retryTransient(context.clock, context.stop, [&] {
      watcher.forgetRecords();
      for (auto& [name, seen] : sightings) seen = watcher.look(name);
    });
    const auto isAnswered = [](const auto& entry) { return entry.second.whyWaiting.empty(); };
    const auto isRefused = [&](const auto& entry) { return isAnswered(entry) && !entry.second.isApplied; };
    if (std::ranges::all_of(sightings, isAnswered) || std::ranges::any_of(sightings, isRefused)) return;
  }
}

}  // namespace

Report waitUntilServed(const Context& context, const std::vector<std::string>& crdNames) {
  const std::string& commit = context.policy.options.revision;
  const bool isCommit =
      commit.size() >= kShortestCommit && commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!commit.empty() && !isCommit && !cel::SemanticVersion::parseLoosely(commit))
    throw Error(
        "--revision takes the id of a commit, or at least its first 7 digits, or the version of a chart");
  std::map<std::string, Sighting> sightings;
  for (const std::string& name : crdNames)
    sightings[name] = {reportOn(ObjectId::ofCrd(name), "v1", "", {}), "its state is unknown"};
  Report report{.kind = Report::Kind::Served};
  std::vector<std::string> missing;
  const auto wait = [&](const Context& within) {
    if (!commit.empty()) lookUntilAnswered(within, sightings);
    if (!commit.empty() &&
        !std::ranges::all_of(sightings, [](const auto& entry) { return entry.second.isApplied; })) {
      report.kind = Report::Kind::Status;
    } else {
      waitForCrds(within, sortedOnce(crdNames), missing);
      if (commit.empty()) lookUntilAnswered(within, sightings);
    }
  };
  bool isAnswered = true;
  try {
    wait(context);
  } catch (const Cancelled&) {
    isAnswered = endsOnALastLook(context, wait);
  }
  if (!isAnswered) {
    report.kind = Report::Kind::Status;
    for (auto& [name, seen] : sightings) {
      if (!missing.empty())
        seen.whyWaiting = contains(missing, name) ? "it does not exist or is not served" : "";
      if (seen.whyWaiting.empty()) continue;
      seen.report.state = State::Failed;
      seen.report.message = timedOut(context) + ": " + seen.whyWaiting;
    }
  }
  for (auto& [name, seen] : sightings) {
    if (seen.report.state == State::Ready && !seen.whyWaiting.empty()) seen.report.state = State::Pending;
    report.objects.push_back(std::move(seen.report));
  }
  return report;
}

}  // namespace crdsync::commands
