#include "safety/conversion_routes.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/text.h"
#include "schema/diff/cel_rules.h"
#include "schema/diff/crd_diff.h"

namespace crdsync::safety {
namespace {

struct RouteChoice {
  const schema::Crd& live;
  const schema::Crd& proposed;
  const UpgradeNotes& notes;
  const std::string& rewriteVia;

  [[nodiscard]] bool isNewWebhook() const {
    return notes.untriedAddress || notes.triesAReplacement() ||
           schema::webhookAddressOf(live.json()) != schema::webhookAddressOf(proposed.json());
  }

  /// It is served now, but only for a check or on trust.
  [[nodiscard]] bool isUnproved(const std::string& version) const {
    return contains(notes.revealedVersions, version) || contains(notes.untried, version);
  }

  /// A webhook may make anything of a value that it has not been given before.
  [[nodiscard]] bool meetsNewDefaults(const schema::Version& from, const schema::Version& via) const {
    const auto gainsDefaults = [&](const std::string& name) {
      return live.find(name) != nullptr && proposed.find(name) != nullptr &&
             !schema::gainedDefaults(*live.find(name), *proposed.find(name)).empty();
    };
    // A read does not fill in the defaults of `via`, and a new transition rule can tell.
    const bool gainsRules = !std::ranges::includes(schema::celRulesWithin(live.find(via.name)->schema()),
                                                   schema::celRulesWithin(via.schema()));
    return gainsDefaults(from.name) || gainsDefaults(via.name) || gainsDefaults(proposed.storageVersion()) ||
           (gainsRules && !schema::gainedDefaults(from, via).empty());
  }

  [[nodiscard]] std::optional<ConversionRoute> between(const schema::Version& from,
                                                       const schema::Version& via) const {
    const bool converts = via.name != from.name;
    if (!via.served || (!converts && via.storage)) return std::nullopt;
    const bool comparesReads = isNewWebhook() && live.convertsByWebhook && live.serves(via.name) && converts;
    // Without a webhook, the schemas show what a write loses.
    if (!proposed.convertsByWebhook && !comparesReads) return std::nullopt;

    const bool versionGoes = std::ranges::any_of(
        live.versions, [&](const schema::Version& old) { return old.served && !proposed.serves(old.name); });
    const bool storageMoves = proposed.storageVersion() != live.storageVersion();
    const bool isNew = isNewWebhook() || !live.serves(via.name) || isUnproved(via.name);
    const bool isMainWay = via.name == proposed.readableVersion() &&
                           (storageMoves || (versionGoes && !proposed.serves(from.name)));
    const bool leavesFrom = storageMoves && from.storage && !via.storage;
    const bool meetsDefaults = !isNew && meetsNewDefaults(from, via);
    const bool mayLose = isNew || isMainWay || via.name == rewriteVia;
    // A write through `from` itself needs only the conversions of one through the new storage version.
    const bool endsElsewhere = !mayLose && leavesFrom && (converts || !proposed.storage()->served);
    if (!mayLose && !meetsDefaults && !endsElsewhere) return std::nullopt;
    return ConversionRoute{.from = from.name,
                           .via = via.name,
                           .mayLose = mayLose,
                           .validates = (isNew || (isMainWay && versionGoes)) && converts,
                           .meetsDefaults = meetsDefaults,
                           .endsElsewhere = endsElsewhere,
                           .comparesReads = comparesReads || (meetsDefaults && converts),
                           .alsoStaysInFrom = isNew && converts && leavesFrom};
  }

  /// A storage version takes writes while the change goes on, though the manifest may not serve it: the old
  /// one until it is replaced, and the new one while objects are migrated.
  [[nodiscard]] std::set<std::string> servedOnlyMeanwhile() const {
    std::set<std::string> versions;
    if (!proposed.convertsByWebhook) return versions;
    if (isNewWebhook() && live.serves(live.storageVersion())) versions.insert(live.storageVersion());
    const auto isRetired = [&](const std::string& version) { return proposed.find(version) == nullptr; };
    if (std::ranges::any_of(live.storedVersions, isRetired)) versions.insert(proposed.storageVersion());
    std::erase_if(versions, [&](const std::string& version) { return proposed.serves(version); });
    return versions;
  }
};

}  // namespace

std::vector<ConversionRoute> routesToTry(const schema::Crd& live, const schema::Crd& proposed,
                                         const UpgradeNotes& notes, const std::string& rewriteVia) {
  if ((!proposed.convertsByWebhook && !live.convertsByWebhook) || proposed.storage() == nullptr) return {};
  const RouteChoice choice{live, proposed, notes, rewriteVia};
  std::vector<ConversionRoute> routes;
  for (const schema::Version& from : live.versions) {
    if (!live.mayHaveStored(from)) continue;
    for (const schema::Version& via : proposed.versions) {
      if (auto route = choice.between(from, via)) routes.push_back(std::move(*route));
    }
    for (const std::string& via : choice.servedOnlyMeanwhile()) {
      if (via != from.name) routes.push_back({.from = from.name, .via = via, .mayLose = true});
    }
  }
  return routes;
}

}  // namespace crdsync::safety
