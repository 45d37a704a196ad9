#include "upgrade/winding_up.h"

#include <optional>
#include <utility>
#include <vector>

#include "core/keys.h"
#include "core/rule.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "set/apply.h"
#include "ssa/ownership.h"
#include "upgrade/forms.h"

namespace crdsync::upgrade {
namespace {

constexpr const char* kLeftHalfway = "it left the source in the middle of a change";

/// The digest of the manifest that the change was on its way to.
std::string changeOf(const Json& live) {
  const std::string& digest = stringAt(live, "metadata", "annotations", keys::kDigest);
  return digest.substr(0, digest.rfind(':'));
}

/// Stops serving the untried versions unless their webhook keeps every value. Ready unless that must wait.
Outcome tryWebhook(const Context& context, Form& form, const safety::Terms& terms) {
  const safety::Assessment trial = safety::assess(context, form.crd, form.crd, terms);
  if (trial.hold && trial.hold->retry == Retry::Soon) return *trial.hold;
  if (trial.hold) {
    form = withdrawn(std::move(form));
  } else if (trial.whyUntried.empty()) {
    form.notes.untried.clear();
    form.notes.untriedAddress = false;
  } else {
    return Outcome::awaitingWebhook(Action::Configured,
                                    "its conversion webhook could not be tried: " + trial.whyUntried);
  }
  return {};
}

/// A retiring version accepts values that the storage version drops. Ready unless it must stay served.
Outcome unserveRetiring(const Context& context, Form& form, const safety::Terms& terms) {
  Json unserving = withoutServing(form.crd, form.notes.retiring);
  safety::Assessment assessment;
  if (!hasSameShape(form.crd, unserving)) {
    assessment = safety::assess(context, form.crd, unserving, terms);
    // The values were judged and backed up before the storage version changed. Only the clients may be new.
    std::erase_if(assessment.findings, [](const Finding& finding) {
      return !hasRule(finding, Rule::VersionInUse) && !hasRule(finding, Rule::NoVersionServed);
    });
    if (auto hold = safety::holdFor(assessment.findings, stringAt(form.crd, "metadata", "name"))) {
      if (assessment.hold) hold->retry = assessment.hold->retry;
      return *hold;
    }
  }
  form.crd = std::move(unserving);
  form.notes.retiring.clear();
  return {.findings = std::move(assessment.findings)};
}

std::string describeWindingUp(const Json& live, const Form& form) {
  const schema::Crd after = schema::Crd::outline(form.crd);
  std::vector<std::string> unserved = schema::Crd::outline(live).servedVersions();
  std::erase_if(unserved, [&](const std::string& version) { return after.serves(version); });
  return ". crdsync has wound that change up" +
         (unserved.empty() ? "" : ", and no longer serves " + join(unserved, ", ")) +
         ". To finish the change, apply the CRD's manifest again";
}

/// Applies what the set applied last, with the form's versions and notes. Writes nothing if all is so
/// already.
void applyForm(const Context& context, kube::Writer& writer, const Json& live, const Form& form,
               const Outcome& outcome) {
  const Json& metadata = at(live, "metadata");
  Json body = ssa::valuesOf(ssa::Ownership::of(at(metadata, "managedFields")).ours, live);
  body.update({{"apiVersion", at(live, "apiVersion")}, {"kind", at(live, "kind")}});
  body["metadata"].update(
      {{"name", at(metadata, "name")}, {"resourceVersion", at(metadata, "resourceVersion")}});
  body["spec"]["versions"] = at(form.crd, "spec", "versions");
  Json& annotations = body["metadata"]["annotations"];
  annotations[keys::kState] = toString(outcome.state == State::Held ? State::Held : State::Pending);
  annotations[keys::kMessage] = outcome.message;
  annotations[keys::kDigest] = changeOf(live) + kInterimSuffix;
  annotations[keys::kUpgrade] = form.notes.text();
  const auto isAsWanted = [&](const char* key) {
    return stringAt(metadata, "annotations", key) == stringAt(annotations, key);
  };
  if (isAsWanted(keys::kMessage) && isAsWanted(keys::kUpgrade) && hasSameShape(live, form.crd)) return;
  if (form.notes.text().empty()) annotations.erase(keys::kUpgrade);
  annotations.erase(keys::kTrial);
  annotations[keys::kJudged] = at(metadata, "generation").dump();
  writer.apply(kube::Resource::crds().path("", stringAt(metadata, "name")), body, kube::View::Metadata,
               context.stop);
  context.discovery.forget();
}

}  // namespace

bool needsWindingUp(const Json& crd, const SetId& set) {
  const LiveState live = LiveState::of(at(crd, "metadata"));
  if (!live.appliedBy(set) || live.paused || live.terminating) return false;
  const UpgradeNotes notes = UpgradeNotes::of(crd);
  const bool hasScaffolding = notes.fenced || notes.reveals() || !notes.untried.empty() ||
                              !notes.retiring.empty() || !notes.trialFrom.empty();
  // Once another tool has applied its own versions, the notes describe a CRD that is gone.
  return hasScaffolding &&
         at(ssa::Ownership::of(at(crd, "metadata", "managedFields")).ours, "f:spec").contains("f:versions");
}

Outcome windUp(const Context& context, kube::Writer& writer, const std::string& crdName,
               const Targets& source) {
  const std::optional<Json> live = context.reader.get(kube::Resource::crds().path("", crdName), context.stop);
  if (!live || !needsWindingUp(*live, context.policy.set)) return {};
  Form form = baselineOf(*live, "");
  form.crd = withoutServing(std::move(form.crd), std::exchange(form.notes.revealedVersions, {}));
  // These fields stay, since clients may have written to them. So no later change may hide them unjudged.
  form.notes.revealedFields.clear();

  safety::Terms terms{.accepts = {context.policy, *live, safety::acceptsAnnotatedOn(*live), changeOf(*live)},
                      .notes = form.notes,
                      .source = &source};
  Outcome outcome = form.notes.untried.empty() ? Outcome() : tryWebhook(context, form, terms);
  terms.notes = form.notes;
  if (outcome.state == State::Ready) outcome = unserveRetiring(context, form, terms);
  if (outcome.state == State::Ready) {
    outcome.action = Action::Configured;
    outcome.message = kLeftHalfway + describeWindingUp(*live, form);
  } else {
    outcome.message =
        abridge(kLeftHalfway + (", which can't be wound up yet: " + outcome.message), kMessageBytes);
  }
  if (outcome.retry != Retry::Soon) applyForm(context, writer, *live, form, outcome);
  return outcome;
}

}  // namespace crdsync::upgrade
