#include "upgrade/narrowing.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

#include "core/backoff.h"
#include "core/log.h"
#include "safety/restore.h"
#include "upgrade/schema_watch.h"

namespace crdsync::upgrade {
namespace {

using Role = CrdEditor::Role;

struct LateWrite {
  Json object;
  std::vector<safety::Loss> losses;
};

std::vector<LateWrite> examineLateWrites(safety::Assessor& assessor, const std::string& version,
                                         std::vector<Json> objects) {
  std::vector<std::vector<safety::Loss>> losses = assessor.examine(version, objects);
  std::vector<LateWrite> harmed;
  // The latest first, so that its value is the one that is put back.
  for (std::size_t index = objects.size(); index-- > 0;) {
    if (!losses[index].empty()) harmed.push_back({std::move(objects[index]), std::move(losses[index])});
  }
  return harmed;
}

void goBack(const Context& context, kube::Writer& writer, CrdEditor& editor, const Form& live,
            const std::vector<LateWrite>& harmed) {
  const schema::Crd crd = schema::Crd::outline(live.crd);
  // What the watch saw is known to this process alone, so a passing fault must not end the attempt.
  const Deadline deadline(std::chrono::minutes(1));
  retryTransient(context.clock, deadline.token(),
                 [&] { editor.applyAndSettle(context, live, Role::Interim); });
  for (const LateWrite& write : harmed) {
    retryTransient(context.clock, deadline.token(),
                   [&] { safety::restoreLive(context, writer, crd, write.object, write.losses); });
    log::warn("{} was written while its CRD changed; the CRD is as it was, and the object keeps its values",
              crd.idOf(write.object).text());
  }
}

}  // namespace

std::string whyServerCannotConvert(const Context& context, const Json& crd, const ObjectId& object) {
  const schema::Crd outline = schema::Crd::outline(crd);
  return !outline.convertsByWebhook ||
                 safety::serverConverts(context, outline, object, outline.servedVersions())
             ? ""
             : safety::kServerCannotCall;
}

safety::Assessment narrow(const Context& outer, kube::Writer& writer, CrdEditor& editor, const Form& live,
                          const Json& crd, Role role, safety::Terms terms) {
  std::stop_source stop;
  std::optional<std::stop_callback<std::function<void()>>> followOuter(std::in_place, outer.stop,
                                                                       [&] { stop.request_stop(); });
  const Context context = outer.until(stop.get_token());

  safety::Assessor assessor(context, live.crd, crd, std::move(terms));
  const schema::Crd outline = schema::Crd::outline(live.crd);
  std::map<std::string, SchemaWatch> watches;
  for (const std::string& version :
       hasSameShape(editor.live(context), crd) ? std::set<std::string>() : assessor.decidingVersions()) {
    try {
      watches.try_emplace(version, context, kube::Resource::of(outline, version), kube::View::Full);
    } catch (const kube::ApiError& error) {
      assessor.couldNotRead(version, error);
    }
  }
  assessor.examineAll();
  safety::Assessment assessment = assessor.conclude();
  if (assessment.hold || !assessment.whyUntried.empty()) return assessment;

  const Form form = narrowed(live, crd, assessment.removedFields);
  if (watches.empty()) {
    editor.applyAndSettle(context, form, role);
    return assessment;
  }
  const bool triedTheWebhook =
      !contains(assessment.findings, nameOf(Rule::ConversionUntried), &Finding::rule);
  for (auto& [version, watch] : watches) watch.expectEnd();
  followOuter.reset();
  throwIfStopped(context.stop);
  editor.apply(context, form, role);

  bool sawEverything = true;
  std::vector<LateWrite> harmed;
  for (auto& [version, watch] : watches) {
    sawEverything &= watch.awaitEnd();
    std::ranges::move(examineLateWrites(assessor, version, watch.takeObjects(editor.revision())),
                      std::back_inserter(harmed));
  }
  assessment = assessor.conclude();
  if (triedTheWebhook && assessment.whyUntried.empty() && assessment.sample &&
      at(live.crd, "spec", "conversion") != at(crd, "spec", "conversion"))
    assessment.whyUntried = whyServerCannotConvert(context, crd, *assessment.sample);
  if (!assessment.hold && assessment.whyUntried.empty() && sawEverything) return assessment;

  goBack(context, writer, editor, live, harmed);
  if (!assessment.hold && assessment.whyUntried.empty())
    throw RemoteError(
        "the watch of its objects broke off while the CRD changed, so the change was taken back",
        Retry::Soon);
  return assessment;
}

}  // namespace crdsync::upgrade
