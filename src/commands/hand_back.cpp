#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "core/backoff.h"
#include "core/keys.h"
#include "set/live_state.h"
#include "ssa/local_merge.h"

namespace crdsync::commands {
namespace {

/// Its record is removed at the end, so it must not be that of a real set.
constexpr const char* kPassingSet = "handed-back";

/// Puts back the labels, annotations and field managers. The notes on an unfinished change must stay.
void returnToOwners(const Context& context, kube::Writer& writer, const Json& before) {
  const std::string path = kube::Resource::crds().path("", stringAt(before, "name"));
  const Json now = at(context.reader.fetch(path, context.stop, kube::View::Metadata), "metadata");
  if (LiveState::of(now).labelledSet != context.policy.set) return;
  Json wanted = now;
  for (const char* key : {"labels", "annotations"})
    wanted[key] = at(before, key).is_object() ? at(before, key) : Json::object();
  eraseAt(wanted, "annotations", keys::kUpgrade);
  if (const Json& notes = at(now, "annotations", keys::kUpgrade); !notes.is_null())
    wanted["annotations"][keys::kUpgrade] = notes;
  // A list with one empty entry is how the server is told to keep none.
  wanted["managedFields"] =
      at(before, "managedFields").empty() ? Json::array({Json::object()}) : at(before, "managedFields");
  Json patch = ssa::mergePatchBetween(now, wanted);
  patch["resourceVersion"] = at(now, "resourceVersion");
  // The first patch makes its sender the owner of what it changes, and the second undoes that.
  const Json patched = writer.mergePatch(path, {{"metadata", patch}}, keys::kStatusManager, context.stop);
  writer.mergePatch(path,
                    {{"metadata",
                      {{"resourceVersion", at(patched, "metadata", "resourceVersion")},
                       {"managedFields", wanted["managedFields"]}}}},
                    keys::kStatusManager, context.stop);
}

}  // namespace

Report applyAndHandBack(const Context& context, kube::Writer writer, const source::SourceTraits& traits,
                        Revision revision) {
  if (context.policy.options.prune || context.policy.options.adopt)
    throw Error("--hand-back can't be combined with --prune or --adopt");
  Policy policy = context.policy;
  policy.set.name = kPassingSet;
  const Context passing{context.reader, context.discovery, context.clock, policy, context.stop};
  std::vector<Json> owners;
  std::erase_if(revision.manifests, [&](const ManifestPtr& manifest) {
    std::optional<Json> live;
    if (manifest->crd)
      retryTransient(context.clock, context.stop, [&] {
        live =
            context.reader.get(kube::Resource::crds().path(manifest->id), context.stop, kube::View::Metadata);
      });
    if (live && SetId::labelledOn(at(*live, "metadata")).empty()) owners.push_back(at(*live, "metadata"));
    return !live;
  });
  if (revision.manifests.empty())
    throw Error(traits.description +
                ": none of its CRDs is in the cluster, so there is nothing to hand back");

  Report report;
  {
    sync::Executor executor(writer);
    report = apply(passing, executor, traits, std::move(revision));
  }
  // Also after a timeout or a signal.
  const Deadline lastly(std::chrono::seconds(30));
  const Context closing = passing.until(lastly.token());
  for (const Json& before : owners)
    retryTransient(closing.clock, closing.stop, [&] { returnToOwners(closing, writer, before); });
  sync::RecordStore record;
  record.load(closing);
  if (record.exists()) record.remove(closing, writer);
  for (ObjectReport& object : report.objects) {
    if (object.message.starts_with("taken over"))
      object.message.replace(0, std::min(object.message.find(';'), object.message.size()), "handed back");
  }
  return report;
}

}  // namespace crdsync::commands
