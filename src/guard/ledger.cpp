#include "guard/ledger.h"

#include <fmt/format.h>

#include "core/keys.h"
#include "set/live_state.h"

namespace crdsync::guard {
namespace {

// No set's record has this name.
constexpr const char* kName = "crdsync.guard";
constexpr int kAttempts = 10;

Json readConfigMap(const Context& context) {
  return context.reader
      .get(kube::Resource::core("configmaps").path(context.policy.set.ns, kName), context.stop)
      .value_or(nullptr);
}

Ledger entryOf(const Json& configMap, const Json& crd) {
  const std::string& text = stringAt(configMap, "data", stringAt(crd, "metadata", "name"));
  Ledger ledger;
  if (text.empty()) return ledger;
  const Json entry = Json::parse(text, nullptr, false);
  if (at(entry, "format") != 1)
    throw RemoteError(
        fmt::format("the CRD's entry in the ConfigMap {} is damaged, or needs a later crdsync release",
                    kName),
        Retry::Later);
  // An accept stays spent when the CRD is restored or installed again, whatever its generation is then.
  const bool isSameCrd = at(entry, "uid") == at(crd, "metadata", "uid");
  for (const auto& [accept, generation] : membersOf(at(entry, "used")))
    ledger.used[accept] = isSameCrd && generation.is_number_integer() ? generation.get<std::int64_t>() : 0;
  if (!isSameCrd) return ledger;
  for (const auto& [path, types] : membersOf(at(entry, "dropped"))) ledger.dropped[path] = asString(types);
  return ledger;
}

}  // namespace

Ledger Ledger::read(const Context& context, const Json& crd) { return entryOf(readConfigMap(context), crd); }

void Ledger::store(const Context& context, kube::Writer& writer, const Json& crd) const {
  const kube::Resource configMaps = kube::Resource::core("configmaps");
  for (int attempt = 1;; ++attempt) {
    Json configMap = readConfigMap(context);
    const bool exists = !configMap.is_null();
    Ledger earlier = entryOf(configMap, crd);
    Ledger all = *this;
    all.used.merge(earlier.used);
    all.dropped.merge(earlier.dropped);
    configMap["metadata"]["name"] = kName;
    configMap["data"][stringAt(crd, "metadata", "name")] = toJsonText(
        {{"format", 1}, {"uid", at(crd, "metadata", "uid")}, {"used", all.used}, {"dropped", all.dropped}});
    try {
      exists ? writer.replace(configMaps.path(context.policy.set.ns, kName), configMap, context.stop)
             : writer.create(configMaps.path(context.policy.set.ns), configMap, context.stop);
      return;
    } catch (const kube::ApiError& error) {
      if (error.code() != 409 || attempt == kAttempts) throw;
    }
  }
}

bool Ledger::hasSpent(const std::string& accept, const Json& crd) const {
  const auto found = used.find(accept);
  return found != used.end() && found->second != LiveState::of(at(crd, "metadata")).generation;
}

}  // namespace crdsync::guard
