#include <fmt/format.h>

#include "commands/commands.h"
#include "commands/recorded_state.h"
#include "core/backoff.h"
#include "set/expiring_jobs.h"
#include "set/live_reader.h"
#include "sync/record_store.h"

namespace crdsync::commands {
namespace {

void describeLive(ObjectReport& report, const Json& object, const SetId& set) {
  if (object.is_null()) {
    report.state = State::Pending;
    report.message = "not in the cluster";
    return;
  }
  const LiveState live = LiveState::of(at(object, "metadata"));
  if (live.labelledSet != set) {
    report.message = live.labelledSet.empty() ? "exists, but this set did not apply it"
                                              : "owned by the set " + live.labelledSet.text();
    return;
  }
  describeAnnotations(report, live);
}

Report readStatus(const Context& context) {
  sync::RecordStore store;
  store.load(context);
  if (store.record() == nullptr) throw Error(store.problem());
  const SetId& set = context.policy.set;
  if (!store.exists()) {
    throw Error(
        fmt::format("there is no set \"{}\" in the namespace {}; choose it with --name and --namespace",
                    set.name, set.ns));
  }
  const Record& record = *store.record();

  std::map<ObjectId, ObjectReport> objects;
  std::vector<Lookup> lookups;
  for (const auto& [id, entry] : record.objects) {
    objects[id] = reportOn(id, entry.version, entry.file, {});
    lookups.push_back({id, {id.group, entry.version}});
  }
  std::vector<char> absent(lookups.size());
  const auto found = [&](std::size_t index, const kube::Resource& /*resource*/, const Json& object,
                         kube::View /*view*/) {
    ObjectReport& report = objects.at(lookups[index].id);
    describeLive(report, object, set);
    if (object.is_null() && !record.objects.at(lookups[index].id).ranAs.empty()) {
      report.state = State::Ready;
      report.message = kJobHasRun;
    }
    absent[index] = static_cast<char>(object.is_null());
    if (!record.objects.at(lookups[index].id).listed && report.message.empty())
      report.message = "no longer in the source";
    return true;
  };
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    ObjectReport& report = objects.at(lookups[index].id);
    report.state = State::Failed;
    report.message = std::string("can't be read: ") + error.what();
  };
  readLive(context, lookups, kube::View::Metadata, lookups.size(), {found, failed});
  for (std::size_t index = 0; index < lookups.size(); ++index) {
    if (absent[index] != 0 && !record.objects.at(lookups[index].id).listed) objects.erase(lookups[index].id);
  }

  for (const auto& [id, problem] : record.problems) {
    ObjectReport& report =
        objects.try_emplace(id, reportOn(id, problem.version, problem.file, {})).first->second;
    describeProblem(report, problem);
  }
  Report report{.kind = Report::Kind::Status, .revision = record.appliedRevision};
  if (record.attemptedRevision != record.appliedRevision) report.attemptedRevision = record.attemptedRevision;
  for (auto& [id, object] : objects) report.objects.push_back(std::move(object));
  if (!record.error.empty()) {
    const bool atCommit =
        !record.attemptedRevision.empty() && record.attemptedRevision != record.appliedRevision;
    report.errors.push_back(
        atCommit ? fmt::format("at revision {}: {}", record.attemptedRevision, record.error) : record.error);
  }
  return report;
}

}  // namespace

Report status(const Context& context) {
  Report report;
  retryTransient(context.clock, context.stop, [&] { report = readStatus(context); });
  return report;
}

}  // namespace crdsync::commands
