#include "safety/listings.h"

#include <algorithm>
#include <set>

#include "schema/diff/schema_diff.h"
#include "schema/validate/harm.h"

namespace crdsync::safety {
namespace {

/// The served version that can stand in for others. None can where a webhook converts.
std::optional<schema::Version> standInVersion(const schema::Crd& live) {
  if (live.convertsByWebhook) return std::nullopt;
  std::optional<schema::Version> standIn;
  for (const schema::Version& version : live.versions) {
    if (version.served && (!standIn || version.storage)) standIn = version;
  }
  return standIn;
}

/// The paths at which `version` may show values that `standIn` prunes.
std::vector<FieldPath> blindSpots(const schema::Crd& live, const schema::Version& version,
                                  const std::optional<schema::Version>& standIn) {
  if (!standIn) return {FieldPath()};
  const auto isStoredElsewhere = [&](const schema::Version& other) {
    return other.name != standIn->name && live.mayHaveStored(other);
  };
  if (std::ranges::none_of(live.versions, isStoredElsewhere)) return {};
  std::vector<FieldPath> paths;
  for (const schema::Change& change : diffSchemas(version, *standIn)) {
    const bool mayPrune = change.cause == schema::kPruned || change.cause == "type" ||
                          change.cause == "nullable" || change.cause == "x-kubernetes-embedded-resource";
    if (mayPrune && change.difference.risk != schema::Risk::None) paths.push_back(*change.path);
  }
  return paths;
}

std::vector<std::size_t> risksNear(const std::vector<FieldPath>& paths, const schema::Passage& passage,
                                   const schema::CrdDiff& diff) {
  std::vector<std::size_t> risks = passage.risks;
  std::erase_if(risks, [&](std::size_t index) {
    const FieldPath risky = diff.changes[index].change.path.value_or(FieldPath());
    return std::ranges::none_of(
        paths, [&](const FieldPath& path) { return risky.isWithin(path) || path.isWithin(risky); });
  });
  return risks;
}

}  // namespace

std::vector<Listing> planListings(const schema::Crd& live, const schema::CrdDiff& diff) {
  const std::optional<schema::Version> standIn = standInVersion(live);
  const auto couldHold = [&](std::size_t index) {
    return diff.changes[index].risk() != schema::Risk::ToStatus;
  };
  std::set<std::string> sources;
  for (const schema::Passage& passage : diff.passages) {
    if (std::ranges::any_of(passage.risks, couldHold)) sources.insert(passage.from.name);
  }

  std::vector<Listing> listings;
  std::set<std::string> needed;
  for (const schema::Passage& passage : diff.passages) {
    const schema::Version& from = passage.from;
    Listing listing{from.name};
    if (!from.served) {
      listing = {standIn ? standIn->name : "", risksNear(blindSpots(live, from, standIn), passage, diff)};
    } else if (sources != std::set{from.name} && blindSpots(live, from, standIn).empty()) {
      listing.version = standIn->name;
    }
    const auto needsList = [&](std::size_t index) {
      return couldHold(index) && std::ranges::count(listing.unseen, index) == 0;
    };
    if (std::ranges::any_of(passage.risks, needsList)) needed.insert(listing.version);
    listings.push_back(std::move(listing));
  }
  for (Listing& listing : listings) {
    if (!needed.contains(listing.version)) listing.version.clear();
  }
  return listings;
}

}  // namespace crdsync::safety
