#include "schema/listing.h"

#include <algorithm>
#include <set>

#include "schema/schema_diff.h"

namespace crdsync::schema {
namespace {

/// The served version that can stand in for others. None can where a webhook converts.
std::optional<Version> standInVersion(const Json& live) {
  if (convertsByWebhook(live)) return std::nullopt;
  std::optional<Version> standIn;
  for (const Version& version : versionsOf(live)) {
    if (version.isServed() && (!standIn || version.isStorage())) standIn = version;
  }
  return standIn;
}

/// The paths at which `version` may show values that `standIn` prunes.
std::vector<std::string> blindSpots(const Json& live, const Version& version,
                                    const std::optional<Version>& standIn) {
  if (!standIn) return {"."};
  const auto isStoredElsewhere = [&](const Version& other) {
    return other.name() != standIn->name() && mayHaveStored(live, other);
  };
  if (std::ranges::none_of(versionsOf(live), isStoredElsewhere)) return {};
  std::vector<std::string> paths;
  for (const Change& change : diffSchemas(version, *standIn)) {
    const bool mayPrune = change.cause == kPruned || change.cause == "type" || change.cause == "nullable" ||
                          change.cause == "x-kubernetes-embedded-resource";
    if (mayPrune && change.verdict.risk != Risk::None) paths.push_back(change.path);
  }
  return paths;
}

std::vector<std::size_t> risksNear(const std::vector<std::string>& paths, const Passage& passage,
                                   const CrdDiff& diff) {
  std::vector<std::size_t> risks = passage.risks;
  std::erase_if(risks, [&](std::size_t index) {
    const std::string& risky = diff.changes[index].change.path;
    return std::ranges::none_of(
        paths, [&](const std::string& path) { return isWithin(risky, path) || isWithin(path, risky); });
  });
  return risks;
}

}  // namespace

std::vector<Listing> planListings(const Json& live, const CrdDiff& diff) {
  const std::optional<Version> standIn = standInVersion(live);
  const auto couldHold = [&](std::size_t index) { return diff.changes[index].risk() == Risk::ToObjects; };
  std::set<std::string> sources;
  for (const Passage& passage : diff.passages) {
    if (std::ranges::any_of(passage.risks, couldHold)) sources.insert(passage.from.name());
  }

  std::vector<Listing> listings;
  std::set<std::string> needed;
  for (const Passage& passage : diff.passages) {
    const Version& from = passage.from;
    Listing listing{from.name()};
    if (!from.isServed()) {
      listing = {standIn ? standIn->name() : "", risksNear(blindSpots(live, from, standIn), passage, diff)};
    } else if (sources != std::set{from.name()} && blindSpots(live, from, standIn).empty()) {
      listing.version = standIn->name();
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

}  // namespace crdsync::schema
