#include "safety/write_trial.h"

#include <algorithm>

#include "core/text.h"
#include "safety/authorship.h"
#include "safety/losses.h"

namespace crdsync::safety {
namespace {

/// Whether only crdsync has a say in the value there, which the manifest may then keep or give up.
bool isOwnValue(const Json& object, const FieldPath& location, const Policy& policy) {
  if (location.isRoot() || valueAt(object, location) == nullptr) return true;
  Json without = object;
  std::visit(
      [&]<class Key>(const Key& key) {
        if constexpr (!std::is_same_v<Key, FieldPath::Any>) valueAt(without, location.parent())->erase(key);
      },
      location.steps().back());
  return withoutOwnValues(without, policy) == withoutOwnValues(object, policy);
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
      under_(std::move(under)),
      mayCall_(!onlyPreviews || previewMayCall(context.policy, live, under_.json())),
      webhook_(context.reader.conversionWebhook(at(under_.json(), "spec", "conversion", "webhook"))) {}

WriteTrial::Result WriteTrial::run(const Step& step, Scope scope) {
  Result result;
  if (!step.live || !under_.serves(step.target.manifest->version)) return result;
  if (under_.convertsByWebhook && !mayCall_) return result;
  if (scope == Scope::StoredAndMergedObject) tryStoredObject(step, result);
  if (step.writes && under_.convertsByWebhook && result.whyUntried.empty()) tryMergedObject(step, result);
  return result;
}

/// The server converts the object as it is, with crdsync's old values, before it merges the manifest in.
void WriteTrial::tryStoredObject(const Step& step, Result& result) {
  const std::string& via = step.target.manifest->version;
  std::unique_ptr<Assessor>& assessor = assessors_[via];
  if (!assessor)
    assessor = std::make_unique<Assessor>(context_, under_.json(), under_.json(), Terms{.rewriteVia = via});
  for (const std::string& version : assessor->decidingVersions()) {
    if (!live_.serves(version)) continue;
    result.dependsOnContent = true;
    auto object = context_.reader.get(kube::Resource::of(live_, version).path(step.id()), context_.stop);
    if (!object) continue;
    // What a webhook makes of one value may depend on any other.
    if (step.writes && !under_.convertsByWebhook) object = withoutOwnValues(*object, context_.policy);
    std::vector<Loss> losses = assessor->examine(version, {*object}).front().losses;
    if (step.writes && under_.convertsByWebhook)
      std::erase_if(losses,
                    [&](const Loss& loss) { return isOwnValue(*object, loss.location, context_.policy); });
    addLosses(step, *object, std::move(losses), result);
  }
  if (result.dependsOnContent && under_.convertsByWebhook)
    result.whyUntried = assessor->conclude().whyUntried;
}

/// Only the values that the write means to leave as they are count, since a webhook may normalize a new one.
void WriteTrial::tryMergedObject(const Step& step, Result& result) {
  const std::string& via = step.target.manifest->version;
  const std::string readable = live_.serves(via) ? via : live_.readableVersion();
  if (via == under_.storageVersion() || readable.empty()) return;
  result.dependsOnContent = true;
  schema::Patterns patterns;
  const auto convert = [&](std::optional<Json> object, const std::string& version) -> std::optional<Json> {
    if (!object || schema::versionOfObject(*object) == version) return object;
    auto converted = webhook_.convert({*object}, under_.apiVersion(version), context_.stop);
    if (!converted) return std::nullopt;  // The write is then refused too.
    const schema::Admission schema(*under_.find(version), patterns);
    schema.prune(converted->front());
    if (version != via) schema.addDefaults(converted->front());
    return std::move(converted->front());
  };
  std::optional<Json> read =
      context_.reader.get(kube::Resource::of(live_, readable).path(step.id()), context_.stop);
  const schema::Admission through(*under_.find(via), patterns);
  Json merged;
  std::optional<Json> returned;
  try {
    if (whyUnreachable_.empty()) read = convert(read, via);
    if (!whyUnreachable_.empty() || !read) {
      result.whyUntried = whyUnreachable_;
      return;
    }
    merged = contentAfterApply(step.target, *read, context_.policy);
    for (const char* kept : {"apiVersion", "kind", "metadata", "status"}) {
      if (read->contains(kept)) merged[kept] = at(*read, kept);
    }
    through.coerce(merged);
    returned = convert(convert(merged, under_.storageVersion()), via);
  } catch (const RemoteError& error) {
    result.whyUntried = whyUnreachable_ = error.what();
  }
  if (!returned) return;
  through.addDefaults(*returned);
  merged.erase("metadata");  // A webhook keeps its own notes there.
  std::vector<Loss> losses = lossesBetween(merged, *returned, through.root());
  std::erase_if(losses, [&](const Loss& loss) {
    const Json* before = valueAt(*read, loss.location);
    // A webhook may derive a value that nobody has set from one that the manifest changes.
    const bool isChosen = valueAt(step.target.manifest->body(), loss.location) != nullptr ||
                          strongestClaim(*read, through.root(), loss.location) != Claim::None;
    return before == nullptr || *before != *valueAt(merged, loss.location) || !isChosen ||
           isUnchosenDefault(*read, through.root(), loss.location, under_);
  });
  addLosses(step, *read, std::move(losses), result);
}

void WriteTrial::addLosses(const Step& step, const Json& object, std::vector<Loss> losses,
                           Result& result) const {
  if (losses.empty()) return;
  const std::string version = schema::versionOfObject(object);
  schema::Patterns patterns;
  const schema::Admission shown(*under_.find(version), patterns);
  for (const Loss& loss : losses) {
    const std::string path = pathOf({loss.location}, shown.root(), shown.root()).text();
    if (!contains(result.findings, path, &Finding::path))
      result.findings.push_back(valueDropped(
          version, path, "a write through " + step.target.manifest->version + " would lose this value"));
  }
  result.views.emplace_back(toJsonText(object), std::move(losses));
}

}  // namespace crdsync::safety
