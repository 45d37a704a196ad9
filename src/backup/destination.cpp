#include <fmt/format.h>

#include <algorithm>

#include "backup/restorer.h"
#include "core/keys.h"

namespace crdsync::backup {
namespace {

bool overlaps(const FieldPath& one, const FieldPath& other) {
  return one.isWithin(other) || other.isWithin(one);
}

}  // namespace

std::string strictly(std::string path) {
  return kube::withQuery(std::move(path),
                         {{"fieldManager", keys::kRestoreManager}, {"fieldValidation", "Strict"}});
}

Destination::Destination(const Context& givenContext, kube::Writer* givenWriter, Json givenCrd,
                         bool givenOverwrite)
    : context(givenContext),
      writer(givenWriter),
      crd(schema::Crd::parse(std::move(givenCrd), context.reader.serverVersion(context.stop))),
      overwrite(givenOverwrite) {
  schema::Patterns patterns;
  for (const schema::Version& version : crd.versions) schemas_.try_emplace(version.name, version, patterns);
}

std::string Destination::versionFor(const Json& saved) const {
  const std::string own = schema::versionOfObject(saved);
  if (crd.convertsByWebhook) return crd.serves(own) ? own : "";
  // A write through any other version would drop what only the storage version has.
  return crd.serves(own) && !crd.serves(crd.storageVersion()) ? own : crd.readableVersion();
}

Json Destination::inItsVersion(Json saved) const {
  saved["apiVersion"] = crd.apiVersion(versionFor(saved));
  return saved;
}

std::string Destination::whyItCannotHold(const Entry& entry) const {
  const std::string via = versionFor(entry.object);
  if (via.empty()) return "it does not serve " + schema::versionOfObject(entry.object);
  const Json saved = inItsVersion(entry.object);
  const safety::Stakes& stakes = entry.stakes;
  const auto isLost = [&](const FieldPath& place) {
    return std::ranges::any_of(stakes.losses,
                               [&](const safety::Loss& loss) { return overlaps(place, loss.location); });
  };
  const auto wasRefused = [&](const FieldPath& place) { return contains(stakes.refused, place); };

  for (const std::string& version : {via, crd.convertsByWebhook ? via : crd.storageVersion()}) {
    const schema::Admission::Result result = schemas_.at(version).admit(saved);
    for (const schema::Harm& loss : result.losses) {
      if (stakes.whole || isLost(loss.location) || wasRefused(loss.location))
        return fmt::format("the schema of {} has no place for {}", version, describe(saved, loss.location));
    }
    for (const safety::Loss& loss : stakes.losses) {
      const Json* filled = valueAt(result.object, loss.location);
      // Behind a webhook, nobody knows which of the new defaults did the harm.
      if (!crd.convertsByWebhook && filled != nullptr && valueAt(saved, loss.location) == nullptr &&
          loss.remnant && *filled == *loss.remnant)
        return fmt::format("{} gives {} a default", version, describe(saved, loss.location));
    }
    // A rule that the value broke all along concerns this object alone, and is left to the server.
    for (const schema::Harm& failure : result.failures) {
      if (version == via &&
          (wasRefused(failure.location) || (failure.cause == "type" && isLost(failure.location))))
        return fmt::format("{} refuses {}", version, describe(saved, failure.location));
    }
    if (via == crd.storageVersion()) break;
  }
  return "";
}

const schema::Admission& Destination::schemaOf(const Json& object) const {
  return schemas_.at(schema::versionOfObject(object));
}

bool Destination::hasStatusApart(const Json& object) const {
  return crd.find(schema::versionOfObject(object))->hasStatusSubresource;
}

std::string Destination::pathOf(const Json& object) const {
  return kube::Resource::of(crd, schema::versionOfObject(object)).path(crd.idOf(object));
}

std::string Destination::describe(const Json& object, const FieldPath& location) const {
  const schema::Node& root = schemaOf(object).root();
  // Only the first field that the schema lacks is known to be no key of a map.
  FieldPath known;
  const schema::Node* node = &root;
  for (const FieldPath::Step& step : location.steps()) {
    node = node->child(step);
    if (node == nullptr) return (schema::pathOf({known}, root, root) / step).text();
    known = std::move(known) / step;
  }
  return schema::pathOf({known}, root, root).text();
}

}  // namespace crdsync::backup
