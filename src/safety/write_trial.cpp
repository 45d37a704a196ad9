#include "safety/write_trial.h"

#include <algorithm>

#include "core/text.h"

namespace crdsync::safety {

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
  if (!assessor)
    assessor = std::make_unique<Assessor>(context_, under_.json(), under_.json(), Terms{.rewriteVia = via});
  for (const std::string& version : assessor->decidingVersions()) {
    if (!live_.serves(version)) continue;
    Json object = read(step, version, reads);
    if (object.is_null()) continue;
    // What a webhook makes of one value may depend on any other.
    if (step.writes && !under_.convertsByWebhook) object = withoutOwnValues(object, context_.policy);
    std::vector<Loss> losses = assessor->examine(version, {object}).front().losses;
    if (step.writes && under_.convertsByWebhook)
      std::erase_if(losses,
                    [&](const Loss& loss) { return isOwnValue(object, loss.location, context_.policy); });
    if (!losses.empty()) add(step, {std::move(object), {std::move(losses)}}, result);
  }
  if (!reads.empty() && under_.convertsByWebhook) result.whyUntried = assessor->conclude().whyUntried;
}

void WriteTrial::tryMergedObject(const Step& step, Reads& reads, Result& result) {
  const std::string& via = step.target.manifest->version;
  const std::string readable = live_.readableVersion();
  if (readable.empty()) return;
  // Such a write converts nothing, but it may leave a stash that no longer fits the object.
  const bool staysInStorage = via == under_.storageVersion() && via == readable;
  if (staysInStorage && !live_.convertsByWebhook) return;
  const Json& live = read(step, readable, reads);
  if (live.is_null() || (staysInStorage && possibleStashes(live).empty())) return;
  std::vector<std::string> versions = live_.servedVersions();
  std::erase_if(versions, [&](const std::string& version) { return under_.find(version) == nullptr; });
  std::vector<View> views = tryEdit(converter_, live, step.target, context_.policy, versions);
  result.whyUntried = converter_.whyUnreachable();
  if (!result.whyUntried.empty()) return;
  for (View& view : views) add(step, std::move(view), result);
}

void WriteTrial::add(const Step& step, View view, Result& result) {
  const std::string version = schema::versionOfObject(view.object);
  const std::string write = "a write through " + step.target.manifest->version;
  const auto report = [&](const std::string& path, const std::string& message) {
    if (!contains(result.findings, path, &Finding::path))
      result.findings.push_back(valueDropped(version, path, message));
  };
  if (view.stakes.whole)
    report("", "after " + write + ", the webhook would refuse to show the object as " + version);
  const schema::Node& root = converter_.rootOf(version);
  for (const Loss& loss : view.stakes.losses)
    report(pathOf({loss.location}, root, root).text(), write + " would lose this value");
  result.views.emplace_back(toJsonText(view.object), std::move(view.stakes));
}

}  // namespace crdsync::safety
