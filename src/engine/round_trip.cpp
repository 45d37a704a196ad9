#include "engine/round_trip.h"

#include <map>

#include "core/log.h"
#include "core/parallel.h"
#include "plan/conversion_gaps.h"
#include "plan/planner.h"

namespace crdsync::engine {
namespace {

constexpr std::size_t kNamedLosers = 20;

/// Even a dry run encodes the object for storage, and decodes it again for the reply.
std::vector<std::string> lostBy(const Context& context, const std::string& path, Json object,
                                const plan::Target* rewrite) {
  while (true) {
    try {
      const Json unchanged = {{"metadata", {{"resourceVersion", at(object, "metadata", "resourceVersion")}}}};
      const Json returned = context.client.dryMergePatch(path, unchanged, context.stop);
      std::vector<std::string> lost = plan::lostPaths(object, returned);
      if (rewrite == nullptr) return lost;
      const auto stillWanted =
          plan::lostPaths(plan::contentAfterApply(*rewrite, object, context.policy), returned);
      std::erase_if(lost, [&](const std::string& field) { return !contains(stillWanted, field); });
      return lost;
    } catch (const kube::ApiError& error) {
      if (error.code() != 409 && !error.objectNotFound()) throw;
      auto current = context.client.get(path, context.stop);
      if (!current) return {};
      if (*current == object) throw;
      object = std::move(*current);
    }
  }
}

}  // namespace

std::vector<Finding> lostInConversion(const Context& context, const CrdInfo& crd,
                                      const std::vector<std::string>& versions, const Fates& fates) {
  std::vector<Finding> findings;
  for (const std::string& version : versions) {
    if (!crd.convertsByWebhook || !contains(crd.servedVersions, version)) continue;
    const kube::Resource resource = kube::Resource::of(crd, version);
    log::Progress progress("trying the conversion of " + crd.plural + "." + crd.group);
    std::map<std::string, Affected> losers;
    const auto onPage = [&](const Json& items) {
      std::vector<std::pair<ObjectId, std::vector<std::string>>> results(items.size());
      parallelFor(items.size(), kRequestsInFlight, [&](std::size_t index) {
        const ObjectId id{crd.group, crd.kind, stringAt(items[index], "metadata", "namespace"),
                          stringAt(items[index], "metadata", "name")};
        const plan::Target* rewrite = fates.rewrite(id);
        // A manifest in another version says for itself what the object is to hold.
        if (!fates.isPruned(id) && (rewrite == nullptr || rewrite->manifest->version == version))
          results[index] = {id, lostBy(context, resource.path(id), items[index], rewrite)};
        progress.advance();
      });
      for (const auto& [id, paths] : results) {
        for (const std::string& path : paths) {
          if (++losers[path].count <= kNamedLosers) losers[path].objects.push_back(id.qualifiedName());
        }
      }
    };
    context.client.list(resource.path(), {}, onPage, context.stop);
    for (auto& [path, affected] : losers) {
      findings.push_back({"lost-in-conversion", Severity::Breaking, version, path,
                          "the webhook drops it on the way to " + crd.storageVersion, Impact::Harmful,
                          std::move(affected)});
    }
  }
  return findings;
}

}  // namespace crdsync::engine
