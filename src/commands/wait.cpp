#include <set>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "commands/one_shot.h"
#include "set/serving.h"

namespace crdsync::commands {

Report waitUntilServed(const Context& context, const std::vector<std::string>& crdNames) {
  const std::set<std::string> sorted(crdNames.begin(), crdNames.end());
  std::vector<std::string> missing;
  std::string why;
  try {
    waitForCrds(context, {sorted.begin(), sorted.end()}, missing);
  } catch (const Cancelled&) {
    why = timedOut(context) + ": it does not exist or is not served";
  }
  Report report{.kind = Report::Kind::Status};
  for (const std::string& name : sorted) {
    const Outcome outcome = contains(missing, name) ? Outcome::failed(why, Retry::Soon) : Outcome();
    report.objects.push_back(reportOn(ObjectId::ofCrd(name), "v1", "", outcome));
  }
  return report;
}

}  // namespace crdsync::commands
