#include "safety/write_trial.h"

#include <algorithm>

#include "core/text.h"
#include "safety/authorship.h"
#include "safety/leaves.h"
#include "ssa/field_set.h"

namespace crdsync::safety {
namespace {

Json withoutValueAt(Json object, const FieldPath& location) {
  std::visit(
      [&]<class Key>(const Key& key) {
        if constexpr (!std::is_same_v<Key, FieldPath::Any>) valueAt(object, location.parent())->erase(key);
      },
      location.steps().back());
  return object;
}

/// Whether only crdsync has a say in the value there, which the manifest may then keep or give up.
bool isOwnValue(const Json& object, const FieldPath& location, const Policy& policy) {
  return location.isRoot() || valueAt(object, location) == nullptr ||
         withoutOwnValues(withoutValueAt(object, location), policy) == withoutOwnValues(object, policy);
}

Json mergedOver(const Json& read, const Target& target, const Policy& policy) {
  Json merged = contentAfterApply(target, read, policy);
  Json metadata = at(read, "metadata");
  for (const char* key : {"labels", "annotations"}) {
    if (const Json& applied = at(merged, "metadata", key); applied.is_object()) metadata[key].update(applied);
  }
  merged["metadata"] = std::move(metadata);
  for (const char* key : {"apiVersion", "kind", "status"}) {
    if (read.contains(key)) merged[key] = at(read, key);
  }
  return merged;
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

std::optional<Json> WriteTrial::convert(std::optional<Json> object, const std::string& version) {
  if (!object) return object;
  if (schema::versionOfObject(*object) != version) {
    std::optional<std::vector<Json>> converted;
    try {
      if (whyUnreachable_.empty())
        converted = webhook_.convert({*object}, under_.apiVersion(version), context_.stop);
    } catch (const RemoteError& error) {
      whyUnreachable_ = error.what();
    }
    if (!converted) return std::nullopt;
    object = std::move(converted->front());
  }
  schemaOf(version).coerce(*object);
  return object;
}

const schema::Admission& WriteTrial::schemaOf(const std::string& version) {
  return schemas_.try_emplace(version, *under_.find(version), patterns_).first->second;
}

/// A webhook may normalize a new value, and derive one value from another. So this counts only stored values:
/// those that the manifest repeats, and those of other managers that vanish.
void WriteTrial::tryMergedObject(const Step& step, Result& result) {
  const std::string& via = step.target.manifest->version;
  const std::string readable = live_.readableVersion();
  if (via == under_.storageVersion() || readable.empty()) return;
  result.dependsOnContent = true;
  const std::optional<Json> live =
      context_.reader.get(kube::Resource::of(live_, readable).path(step.id()), context_.stop);
  const std::optional<Json> read = convert(live, via);
  const std::optional<Json> merged =
      read ? convert(mergedOver(*read, step.target, context_.policy), via) : read;
  const std::optional<Json> stored = convert(merged, under_.storageVersion());
  const std::optional<Json> returned = convert(stored, via);
  const bool comparesStored = readable != via && under_.find(readable) != nullptr;
  const std::optional<Json> storedBefore = comparesStored ? convert(live, readable) : std::nullopt;
  const std::optional<Json> storedAfter = comparesStored ? convert(stored, readable) : std::nullopt;
  result.whyUntried = whyUnreachable_;
  if (!read || !merged || !returned) return;  // What the webhook refuses is not written either.

  const schema::Node& root = schemaOf(via).root();
  const Json body = step.target.manifest->body();
  const Leaves manifest(body, root);
  const Leaves before(*read, root);
  const Leaves sent(*merged, root);
  const Leaves after(*returned, root);
  const Leaves givenUp = before.without(sent);
  const Leaves dropped = sent.droppedIn(after);
  const auto isForeign = [&](const Json& object, const Leaves::Leaf& leaf, Claim weakest) {
    const schema::Node& itsRoot = schemaOf(schema::versionOfObject(object)).root();
    // An equal value that the manifest gives up may be the same one by another name.
    return strongestClaim(object, itsRoot, leaf.location) >= weakest && !givenUp.hasAnywhere(leaf.value) &&
           !isOwnValue(object, leaf.location, context_.policy);
  };
  std::vector<Loss> losses;
  for (const Leaves::Leaf& leaf : before.without(givenUp).without(after).all()) {
    if (manifest.has(leaf) || (dropped.has(leaf) && isForeign(*read, leaf, Claim::AsAWhole)))
      losses.push_back(after.lossOf(leaf));
  }
  addLosses(step, *read, std::exchange(losses, {}), result);
  if (!storedBefore || !storedAfter) return;

  // `via` may not show a stored value at all.
  const Leaves kept(*storedAfter, schemaOf(readable).root());
  const auto showsAsGivenUp = [&](const Leaves::Leaf& leaf) {
    const std::optional<Json> shown = convert(withoutValueAt(*storedBefore, leaf.location), via);
    return shown && !givenUp.without(Leaves(*shown, root)).all().empty();
  };
  const Leaves droppedFromManifest = manifest.without(manifest.without(dropped));
  // Go's `omitempty` leaves out a zero, which is no loss.
  for (const Leaves::Leaf& leaf : Leaves(*storedBefore, schemaOf(readable).root()).droppedIn(kept).all()) {
    if ((isForeign(*storedBefore, leaf, Claim::Exact) && !showsAsGivenUp(leaf)) ||
        (droppedFromManifest.hasAnywhere(leaf.value) && !ssa::isZeroValue(leaf.value)))
      losses.push_back(kept.lossOf(leaf));
  }
  addLosses(step, *storedBefore, std::move(losses), result);
}

void WriteTrial::addLosses(const Step& step, const Json& object, std::vector<Loss> losses, Result& result) {
  const auto repeats = std::ranges::unique(losses, {}, &Loss::location);
  losses.erase(repeats.begin(), repeats.end());
  if (losses.empty()) return;
  const std::string version = schema::versionOfObject(object);
  const schema::Admission& shown = schemaOf(version);
  for (const Loss& loss : losses) {
    const std::string path = pathOf({loss.location}, shown.root(), shown.root()).text();
    if (!contains(result.findings, path, &Finding::path))
      result.findings.push_back(valueDropped(
          version, path, "a write through " + step.target.manifest->version + " would lose this value"));
  }
  result.views.emplace_back(toJsonText(object), std::move(losses));
}

}  // namespace crdsync::safety
