#include "safety/write_trial.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/clock.h"
#include "core/text.h"
#include "safety/detours.h"
#include "ssa/field_set.h"

namespace crdsync::safety {
namespace {

/// What such a stash holds is compared in the versions that show it.
bool isRenewedStash(const Json& object, const Loss& loss) {
  return loss.remnant && loss.location.parent() == FieldPath{"metadata", "annotations"} &&
         contains(possibleStashes(object), std::string(loss.location.lastKey()));
}

std::string explainDetour(const View& view, const schema::Crd& crd) {
  return fmt::format(
      ", since the server passes the object through {0}, which {1} used. If {0} is no longer in use, run "
      "`crdsync migrate {2}`",
      view.detour, fmt::join(ssa::managersThrough(view.object, crd.apiVersion(view.detour)), ", "), crd.name);
}

/// A webhook in Go writes 5m as 5m0s.
bool isRespelledDuration(const Json& object, const Loss& loss) {
  static const RE2 wholeMilliseconds(R"((\d{1,4}(\.\d{1,3})?[hms]|\d{1,9}ms){1,4})");
  const Json* value = valueAt(object, loss.location);
  if (value == nullptr || !loss.remnant) return false;
  const std::string& before = asString(*value);
  const std::string& after = asString(*loss.remnant);
  return RE2::FullMatch(before, wholeMilliseconds) && RE2::FullMatch(after, wholeMilliseconds) &&
         after.ends_with('s') && parseDuration(before) == parseDuration(after);
}

}  // namespace

Finding valueDropped(const std::string& version, const std::string& path, std::string message) {
  return {std::string(nameOf(Rule::ValueDropped)),
          Severity::Breaking,
          version,
          path,
          std::move(message),
          Impact::Harmful};
}

WriteTrial::WriteTrial(const Context& context, const Json& live, schema::Crd under, bool onlyPreviews)
    : context_(context),
      live_(schema::Crd::outline(live)),
      liveAddress_(schema::webhookAddressOf(live)),
      under_(std::move(under)),
      mayCall_(!onlyPreviews || previewMayCall(context.policy, live, under_.json())),
      converter_(context, under_) {}

WriteTrial::Result WriteTrial::run(const Step& step, Scope scope) {
  Result result;
  if (!step.live || !under_.serves(step.target.manifest->version)) return result;
  if (under_.convertsByWebhook && !mayCall_) return result;
  Reads reads;
  if (scope == Scope::StoredAndMergedObject) tryStoredObject(step, reads, result);
  if (step.writes && under_.convertsByWebhook && result.whyUntried.empty())
    tryMergedObject(step, reads, result);
  result.dependsOnContent = !reads.empty();
  for (const auto& [version, object] : reads) {
    if (!result.whyUntried.empty() && !object.is_null())
      result.views.emplace_back(toJsonText(object), Stakes{.whole = true});
  }
  return result;
}

const Json& WriteTrial::read(const Step& step, const std::string& version, Reads& reads) const {
  if (const auto known = reads.find(version); known != reads.end()) return known->second;
  const std::string path = kube::Resource::of(live_, version).path(step.id());
  return reads[version] = context_.reader.get(path, context_.stop).value_or(nullptr);
}

/// The server converts the object as it is, with crdsync's old values, before it merges the manifest in.
void WriteTrial::tryStoredObject(const Step& step, Reads& reads, Result& result) {
  const std::string& via = step.target.manifest->version;
  std::unique_ptr<Assessor>& assessor = assessors_[via];
  const bool isForecast = live_.servedVersions() != under_.servedVersions() ||
                          liveAddress_ != schema::webhookAddressOf(under_.json());
  if (!assessor)
    assessor = std::make_unique<Assessor>(context_, under_.json(), under_.json(),
                                          Terms{.rewriteVia = via, .isForecast = isForecast});
  for (const std::string& version : assessor->decidingVersions()) {
    if (!live_.serves(version)) continue;
    Json object = read(step, version, reads);
    if (object.is_null()) continue;
    // What a webhook makes of one value may depend on any other.
    if (step.writes && !under_.convertsByWebhook) object = withoutOwnValues(object, context_.policy);
    std::vector<Loss> losses = assessor->examine(version, {object}).front().losses;
    if (step.writes && under_.convertsByWebhook)
      std::erase_if(losses, [&](const Loss& loss) {
        return isOwnValue(object, loss.location, context_.policy) || isRenewedStash(object, loss);
      });
    if (!losses.empty()) add(step, {std::move(object), {std::move(losses)}}, result);
  }
  if (!reads.empty() && under_.convertsByWebhook) result.whyUntried = assessor->conclude().whyUntried;
}

void WriteTrial::tryMergedObject(const Step& step, Reads& reads, Result& result) {
  const std::string& via = step.target.manifest->version;
  const std::string readable = live_.readableVersion();
  if (readable.empty()) return;
  const bool staysInStorage = via == under_.storageVersion() && via == readable;
  if (staysInStorage && !live_.convertsByWebhook) return;
  const Json& live = read(step, readable, reads);
  if (live.is_null()) return;
  // Even such a write may be converted on a detour, or leave a stash that no longer fits the object.
  if (staysInStorage && detoursOf(step.target, live, context_.policy).empty() &&
      possibleStashes(live).empty())
    return;
  std::vector<std::string> versions = live_.servedVersions();
  std::erase_if(versions, [&](const std::string& version) { return under_.find(version) == nullptr; });
  std::vector<View> views = tryEdit(converter_, live, step.target, context_.policy, versions);
  result.whyUntried = converter_.whyUnreachable();
  if (!result.whyUntried.empty()) return;
  for (View& view : views) add(step, std::move(view), result);
}

void WriteTrial::add(const Step& step, View view, Result& result) {
  std::erase_if(view.stakes.losses, [&](const Loss& loss) { return isRespelledDuration(view.object, loss); });
  if (view.stakes.empty()) return;
  const std::string version = schema::versionOfObject(view.object);
  const std::string write = "a write through " + step.target.manifest->version;
  const auto report = [&](const std::string& path, const std::string& message) {
    if (!contains(result.findings, path, &Finding::path))
      result.findings.push_back(valueDropped(version, path, message));
  };
  if (view.stakes.whole)
    report("", "after " + write + ", the webhook would refuse to show the object as " + version);
  const std::string cause = view.detour.empty() ? "" : explainDetour(view, under_);
  const schema::Node& root = converter_.rootOf(version);
  for (const Loss& loss : view.stakes.losses)
    report(pathOf({loss.location}, root, root).text(), write + " would lose this value" + cause);
  result.views.emplace_back(toJsonText(view.object), std::move(view.stakes));
}

}  // namespace crdsync::safety
