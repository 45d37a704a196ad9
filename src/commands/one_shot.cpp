#include "commands/one_shot.h"

#include <set>

#include "commands/commands.h"
#include "core/backoff.h"
#include "set/live_reader.h"
#include "sync/cluster_rendering.h"
#include "sync/retry_schedule.h"

namespace crdsync::commands {

std::string timedOut(const Context& context) {
  return "timed out after " + formatDuration(context.policy.options.timeout);
}

std::vector<std::string> allCrdNames(const Context& context) {
  std::vector<std::string> names;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items) names.push_back(stringAt(item, "metadata", "name"));
  };
  retryTransient(context.clock, context.stop, [&] {
    context.reader.list(kube::Resource::crds().path(), {.view = kube::View::Metadata}, onPage, context.stop);
  });
  return sortedOnce(names);
}

std::vector<std::string> sortedOnce(const std::vector<std::string>& names) {
  const std::set<std::string> sorted(names.begin(), names.end());
  return {sorted.begin(), sorted.end()};
}

std::string passUntilSettled(const Context& context, const std::function<TimePoint()>& pass) {
  bool passing = false;
  try {
    for (TimePoint due = sync::kAtOnce; due != sync::kNever;) {
      if (due > context.clock.now()) context.clock.sleepUntil(due, context.stop);
      passing = true;
      retryTransient(context.clock, context.stop, [&] { due = pass(); });
      passing = false;
    }
    return "";
  } catch (const Cancelled&) {
    return passing ? timedOut(context) : "";
  } catch (const RemoteError& error) {
    return error.retry() == Retry::Soon ? timedOut(context) + ": " + error.what() : error.what();
  }
}

void failUnfinished(const Context& context, Report& report, const std::string& error) {
  if (!error.empty()) report.errors.push_back(error);
  for (ObjectReport& object : report.objects) {
    if (object.state != State::Pending || object.awaitsWebhook) continue;
    object.action = Action::Failed;
    object.state = State::Failed;
    if (context.stop.stop_requested()) object.message = timedOut(context) + ": " + object.message;
  }
}

Revision readSource(const Context& context, const Source& source, source::RevisionReader::Purpose purpose) {
  std::size_t crds = 0;
  return source::RevisionReader(source, context.policy.options, sync::renderingFor(context), purpose)
      .read(context.stop, [&] {
        if (++crds == kWorthAList)
          context.reader.listAhead(kube::Resource::crds().path(),
                                   {context.policy.set.labelSelector(), kube::View::Metadata});
      });
}

}  // namespace crdsync::commands
