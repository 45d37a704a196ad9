#include "set/workarounds.h"

#include <re2/re2.h>
#include <algorithm>
#include <string>
#include "core/keys.h"
#include "set/desired.h"
#include "ssa/blockers.h"
#include "ssa/local_merge.h"
#include "ssa/ownership.h"

namespace crdsync {

namespace {

/// Replaces the spec together with the webhook fields of others, such as an injected bundle, that contradict
/// it.
Json conversionPatch(const Json& live, const Json& desired) {
  const Json& before = at(live, "spec", "conversion", "webhook", "clientConfig");
  const Json& after = at(desired, "spec", "conversion", "webhook", "clientConfig");
  Json patch = {{"spec", at(desired, "spec")}};
  if (!before.is_null() && stringAt(desired, "spec", "conversion", "strategy") != "Webhook") {
    patch["spec"]["conversion"] = {{"strategy", "None"}, {"webhook", nullptr}};
    return patch;
  }
  for (const auto& [theirs, ours] : {std::pair("service", "url"), std::pair("url", "service")}) {
    if (!before.contains(theirs) || after.contains(theirs) || !after.contains(ours)) continue;
    patch["spec"]["conversion"]["webhook"]["clientConfig"][theirs] = nullptr;
    return patch;
  }
  return nullptr;
}

}  // namespace

Json patchAround(const kube::ApiError& error, const Policy& policy, const Target& target, const Json& live,
                 const Json& body) {
  Json patch;
  std::string gone;
  if (live.is_null()) return patch;
  if (error.storedObjectMisfits()) {
    // A field's type changed, and the stored object holds the old one.
    patch = ssa::mergePatchBetween(contentOf(live, target.id), contentAfterApply(target, live, policy));
  } else if (error.mentions("failed to convert new object") || error.mentions("failed to prune fields")) {
    // managedFields name a version that lacks a field of the manifest. They are about the same fields in
    // ours, unless a webhook renames them: another manager would then lose its claims.
    const bool byWebhook = error.mentions("conversion webhook");
    const Json& entries = at(live, "metadata", "managedFields");
    const Json renamed = ssa::renameApiVersion(
        entries, [&](const Json& entry) { return !byWebhook || ssa::followsTheManifest(entry); },
        target.manifest->apiVersion());
    if (renamed != entries) patch["metadata"]["managedFields"] = renamed;
  } else if (RE2::PartialMatch(error.what(), R"(invalid group/version: ([-.\w]+/[-\w]+))", &gone)) {
    const auto namesIt = [&](const Json& entry) { return stringAt(entry, "apiVersion") == gone; };
    const Json& entries = at(live, "metadata", "managedFields");
    if (std::ranges::any_of(elementsOf(entries), namesIt))
      patch["metadata"]["managedFields"] =
          ssa::renameApiVersion(entries, namesIt, target.manifest->apiVersion());
  } else if (isBuiltInObject(target) && error.code() == 422) {
    const Json merged = contentAfterApply(target, live, policy);
    const Json cleared = ssa::withoutBlockers(merged, body, error.causes());
    // With the change itself, or the server would put a default back at once.
    if (cleared != merged) patch = ssa::mergePatchBetween(contentOf(live, target.id), cleared);
  } else if (target.id.isCrd() && error.code() == 422 && error.mentions("spec.conversion.")) {
    patch = conversionPatch(live, body);
    if (!patch.is_null())
      patch["metadata"]["annotations"][keys::kJudged] = at(body, "metadata", "annotations", keys::kJudged);
  }
  if (patch.empty()) return nullptr;
  patch["metadata"]["resourceVersion"] = at(live, "metadata", "resourceVersion");
  return patch;
}

Json plainWriteOf(const Policy& policy, const Target& target, const Json& live, Json body) {
  eraseAt(body, "metadata", "resourceVersion");
  eraseAt(body, "metadata", "uid");
  if (live.is_null()) return body;
  Json before = contentOf(live, target.id);
  Json after = contentAfterApply(target, live, policy);
  for (const char* map : {"labels", "annotations"}) {
    if (!before["metadata"].contains(map)) before["metadata"][map] = Json::object();
    after["metadata"][map].update(at(body, "metadata", map));
  }
  Json patch = ssa::mergePatchBetween(before, after);
  patch["metadata"]["resourceVersion"] = at(live, "metadata", "resourceVersion");
  return patch;
}

Json writePlainly(const Context& context, kube::Writer& writer, const Target& target, const Json& live,
                  const Json& body) {
  constexpr int kAttempts = 5;
  const Json content = plainWriteOf(context.policy, target, live, body);
  Json stored = live.is_null()
                    ? writer.createStrictly(target.resource.path(target.id.ns), content, context.stop)
                    : writer.patchStrictly(target.path(), content, context.stop);
  for (int attempt = 1;; ++attempt) {
    const auto takeover = ssa::takeOver(stored, body, false);
    if (!takeover) return stored;
    const Json patch = {{"metadata",
                         {{"resourceVersion", at(stored, "metadata", "resourceVersion")},
                          {"managedFields", takeover->managedFields}}}};
    try {
      return writer.mergePatch(target.path(), patch, keys::kStatusManager, context.stop, kube::View::Full);
    } catch (const kube::ApiError& error) {
      // Its controller writes the status at once.
      if (error.code() != 409 || attempt == kAttempts) throw;
      stored = context.reader.fetch(target.path(), context.stop);
    }
  }
}

}  // namespace crdsync
