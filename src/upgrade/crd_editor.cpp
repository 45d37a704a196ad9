#include "upgrade/crd_editor.h"

#include <chrono>

#include "core/keys.h"
#include "core/log.h"
#include "core/text.h"
#include "schema/edit/unknown_fields.h"
#include "set/apply.h"
#include "set/workarounds.h"
#include "ssa/ca_bundles.h"
#include "upgrade/schema_watch.h"

namespace crdsync::upgrade {
namespace {

// For when no watch can show it. The handlers learn of a change within milliseconds, and finish what they
// have.
constexpr std::chrono::seconds kTimeToSettle(2);

}  // namespace

const Json& CrdEditor::live(const Context& context) {
  if (!stale_ && !live_) live_ = step_.liveObject();
  if (!stale_) return *live_;
  live_ = context.reader.get(step_.target.path(), context.stop);
  if (!live_ || LiveState::of(at(*live_, "metadata")).fingerprint != result_.live->fingerprint)
    throw RemoteError("someone else changed the CRD meanwhile", Retry::Soon);
  stale_ = false;
  return *live_;
}

Json CrdEditor::bodyOf(const Context& context, const Form& form, Role role) {
  const Manifest& manifest = *step_.target.manifest;
  Json body = bodyToApply(context.policy, step_, live(context), commit_);
  Json& annotations = body["metadata"]["annotations"];
  UpgradeNotes notes = form.notes;
  const std::vector<std::string> retired = step_.retiredVersions();
  if (role == Role::Retiring) notes.retiring = retired;
  // A revert wants them again.
  std::erase_if(notes.retiring, [&](const std::string& version) { return !contains(retired, version); });
  if (const std::string text = notes.text(); !text.empty()) annotations[keys::kUpgrade] = text;
  if (role == Role::Final) return body;

  annotations[keys::kState] = toString(State::Pending);
  annotations[keys::kMessage] =
      role == Role::Retiring ? "migrating its objects away from " + join(retired, ", ")
                             : "the CRD is being changed in steps, and does not match its manifest yet";
  annotations[keys::kDigest] = role == Role::Retiring  ? retiringDigestOf(manifest)
                               : role == Role::Waiting ? waitingDigestOf(manifest)
                                                       : interimDigestOf(manifest);
  body["spec"]["versions"] = at(form.crd, "spec", "versions");
  if (isTrueAt(form.crd, "spec", "preserveUnknownFields")) {
    body["spec"].erase("preserveUnknownFields");
    if (!isTrueAt(live(context), "spec", "preserveUnknownFields"))
      schema::preserveUnknownFieldsBySchema(body);
  }
  // The manifest's own conversion leaves an injected CA bundle to its injector.
  const Json& conversion = at(form.crd, "spec", "conversion");
  if (conversion !=
      at(contentAfterApply(step_.target, live(context), context.policy), "spec", "conversion")) {
    body["spec"]["conversion"] = conversion;
    ssa::yieldCaBundles(step_.id(), body, live(context));
  }
  return body;
}

void CrdEditor::apply(const Context& context, const Form& form, Role role) {
  Json body = bodyOf(context, form, role);
  const Json& current = live(context);
  const auto isAsWanted = [&](const char* key) {
    return at(current, "metadata", "annotations", key) == at(body, "metadata", "annotations", key);
  };
  if (role != Role::Final && result_.live->appliedBy(context.policy.set) && isAsWanted(keys::kDigest) &&
      isAsWanted(keys::kUpgrade) && hasSameShape(current, form.crd))
    return;
  applyOver(context, writer_, step_, current, std::move(body), result_);
  stale_ = true;
}

void CrdEditor::applyAndSettle(const Context& context, const Form& form, Role role) {
  const schema::Crd before = schema::Crd::outline(live(context));
  if (hasSameShape(live(context), form.crd) || before.readableVersion().empty())
    return apply(context, form, role);
  const std::int64_t generation = result_.live->generation;
  std::optional<SchemaWatch> watch;
  try {
    watch.emplace(context, kube::Resource::of(before, before.readableVersion()), kube::View::Metadata)
        .expectEnd();
  } catch (const RemoteError& error) {
    log::debug("{}: {}", before.name, error.what());
    watch.reset();
  }
  apply(context, form, role);
  const TimePoint applied = context.clock.now();
  if (result_.live->generation != generation && !(watch && watch->awaitEnd()))
    context.clock.sleepUntil(applied + kTimeToSettle, context.stop);
}

void CrdEditor::tryOut(const Context& context, const Json& crd) {
  const Json body = bodyOf(context, {crd}, Role::Interim);
  try {
    context.reader.dryApply(step_.target.path(), body, kube::View::Metadata, context.stop);
  } catch (const kube::ApiError& error) {
    if (patchAround(error, context.policy, step_.target, live(context), body).is_null()) throw;
  }
}

}  // namespace crdsync::upgrade
