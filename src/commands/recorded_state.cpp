#include "commands/recorded_state.h"

#include <fmt/format.h>

#include "core/finding_json.h"
#include "core/keys.h"
#include "core/text.h"

namespace crdsync::commands {

void describeAnnotations(ObjectReport& report, const LiveState& live) {
  report.state = stateNamed(live.state);
  report.revision = live.revision;
  report.message = live.paused ? fmt::format("paused by its {} annotation", keys::kPaused) : live.message;
}

void describeProblem(ObjectReport& report, const Record::Problem& problem) {
  // The annotation holds more of a long message.
  if (report.state != problem.state ||
      !report.message.starts_with(problem.message.substr(0, problem.message.find(kGap))))
    report.message = problem.message;
  report.state = problem.state;
  report.blockedSince = problem.since;
  report.awaitsWebhook = problem.awaitsWebhook;
  for (const Json& finding : elementsOf(problem.findings))
    report.findings.push_back(findingFromJson(finding));
}

}  // namespace crdsync::commands
