#include "upgrade/narrowing.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/backoff.h"
#include "core/log.h"
#include "safety/restore.h"
#include "upgrade/safekeeping.h"
#include "upgrade/watched_assessor.h"

namespace crdsync::upgrade {
namespace {

bool mayGoOn(const safety::Assessment& assessment) {
  return !assessment.hold && assessment.whyUntried.empty();
}

/// Returns the hold if that fails.
std::optional<Outcome> saveLateWrites(Safekeeping& safekeeping, const std::vector<backup::Entry>& writes,
                                      const safety::Assessment& assessment) {
  try {
    if (letsGo(assessment)) safekeeping.saveWritten(writes, assessment);
    return std::nullopt;
  } catch (const backup::Failure& failure) {
    return failure.hold();
  }
}

void goBack(const Context& context, kube::Writer& writer, CrdEditor& editor, const Form& live,
            const std::vector<backup::Entry>& late) {
  const schema::Crd crd = schema::Crd::parse(live.crd);
  // What the watch saw is known to this process alone, so a passing fault must not end the attempt.
  const Deadline deadline(std::chrono::minutes(1));
  retryTransient(context.clock, deadline.token(),
                 [&] { editor.applyAndSettle(context, live, CrdEditor::Role::Interim); });
  for (const backup::Entry& write : late) {
    // A write that a read-only version shows came through another version, and is restored through that one.
    if (write.stakes.losses.empty() || isReadOnly(live, schema::versionOfObject(write.object))) continue;
    retryTransient(context.clock, deadline.token(),
                   [&] { safety::restoreLive(context, writer, crd, write.object, write.stakes.losses); });
    log::warn(
        "{} was written while its CRD changed; the change of the CRD was undone, and the object keeps its "
        "values",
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

safety::Assessment narrow(const Context& outer, const backup::Keeper& keeper, CrdEditor& editor,
                          Narrowing narrowing) {
  const Form& live = narrowing.live;
  const Json& crd = narrowing.crd;
  std::stop_source stop;
  std::optional<std::stop_callback<std::function<void()>>> followOuter(std::in_place, outer.stop,
                                                                       [&] { stop.request_stop(); });
  const Context context = outer.until(stop.get_token());

  WatchedAssessor assessor(context, live.crd, crd, std::move(narrowing.terms));
  // If not, the objects are about to be rewritten under the CRD as it is.
  const bool changesShape = !hasSameShape(editor.live(context), crd);
  if (changesShape) assessor.watch(assessor.decidingVersions());
  auto& watches = assessor.watches();
  assessor.examineAll();
  safety::Assessment assessment = assessor.conclude();
  Safekeeping safekeeping(context, keeper, narrowing.backupName, editor.live(context),
                          changesShape ? Safekeeping::Before::CrdWrite : Safekeeping::Before::Rewrite);
  if (mayGoOn(assessment) && letsGo(assessment)) {
    if (changesShape) editor.tryOut(context, crd);
    safekeeping.saveListed(assessor, assessment);
  }
  if (mayGoOn(assessment)) {
    // A long list leaves time for many writes, and a kill right after the change would lose those.
    const std::vector<backup::Entry> meanwhile = assessor.examineLateWrites();
    assessment = assessor.conclude();
    if (mayGoOn(assessment) && letsGo(assessment)) safekeeping.saveWritten(meanwhile, assessment);
  }
  if (!mayGoOn(assessment)) return assessment;

  const Form form = narrowing.formAfter(assessment);
  if (watches.empty()) {
    editor.applyAndSettle(context, form, narrowing.role);
    return assessment;
  }
  const bool triedTheWebhook =
      !contains(assessment.findings, nameOf(Rule::ConversionUntried), &Finding::rule);
  for (auto& [version, watch] : watches) watch.expectEnd();
  followOuter.reset();
  throwIfStopped(context.stop);
  editor.apply(context, form, narrowing.role);

  bool sawEverything = true;
  for (auto& [version, watch] : watches) sawEverything &= watch.awaitEnd();
  const std::vector<backup::Entry> late = assessor.examineLateWrites(editor.revision());
  assessment = assessor.conclude();
  if (triedTheWebhook && assessment.whyUntried.empty() && assessment.sample &&
      at(live.crd, "spec", "conversion") != at(crd, "spec", "conversion"))
    assessment.whyUntried = whyServerCannotConvert(context, crd, *assessment.sample);
  if (auto unsaved = saveLateWrites(safekeeping, late, assessment); unsaved && !assessment.hold)
    assessment.hold = std::move(unsaved);
  if (mayGoOn(assessment) && sawEverything) return assessment;

  Form before = live;
  // A write in that moment may have erased an accepted value, so the next attempt adds to this backup.
  if (letsGo(assessment)) before.notes.backup = narrowing.backupName;
  goBack(context, keeper.writer, editor, before, late);
  if (mayGoOn(assessment))
    throw RemoteError(
        "the watch of its objects broke off while the CRD changed, so the change was taken back",
        Retry::Soon);
  return assessment;
}

}  // namespace crdsync::upgrade
