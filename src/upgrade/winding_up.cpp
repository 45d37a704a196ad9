#include "upgrade/winding_up.h"

#include <fmt/format.h>

#include <optional>
#include <utility>
#include <vector>

#include "core/keys.h"
#include "core/rule.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "schema/edit/versions.h"
#include "set/apply.h"
#include "ssa/ca_bundles.h"
#include "ssa/ownership.h"

namespace crdsync::upgrade {
namespace {

/// The digest of the manifest that the change was on its way to.
std::string changeOf(const Json& live) {
  const std::string& digest = stringAt(live, "metadata", "annotations", keys::kDigest);
  return digest.substr(0, digest.rfind(':'));
}

/// Stops serving the untried versions unless their webhook keeps every value, or can't be called yet.
Outcome tryWebhook(const Context& context, Form& form, const safety::Terms& terms) {
  safety::Assessment trial = safety::assess(context, form.crd, form.crd, terms);
  if (trial.hold && trial.hold->retry == Retry::Soon) return *trial.hold;
  if (!trial.hold && !trial.whyUntried.empty()) {
    return Outcome::awaitingWebhook(
        Action::Configured,
        fmt::format("its conversion webhook could not be tried: {}. If the webhook is gone for good, pass "
                    "--accept {}:{}, which stops serving {}",
                    trial.whyUntried, stringAt(form.crd, "metadata", "name"), nameOf(Rule::ConversionUntried),
                    join(form.notes.untried, ", ")));
  }
  // Nothing is backed up here, so no accept lets a value go.
  std::erase_if(trial.findings, [](const Finding& finding) { return hasRule(finding, Rule::NoBackup); });
  for (Finding& finding : trial.findings) finding.accepted &= hasRule(finding, Rule::ConversionUntried);
  const std::string harm = safety::explainHolds(trial.findings);
  if (harm.empty() && safety::acceptedKeys(trial.findings).empty()) {
    form.notes.untried.clear();
    form.notes.untriedAddress = false;
    return {};
  }
  form = withdrawn(std::move(form));
  Outcome outcome = harm.empty() ? Outcome() : Outcome::held(harm);
  if (contains(trial.findings, Impact::Harmful, &Finding::impact))
    outcome.message +=
        ". A client may have lost values through the webhook already; `crdsync backups` lists what was saved "
        "before";
  outcome.findings = std::move(trial.findings);
  return outcome;
}

/// A retiring version accepts values that the storage version drops. Ready unless it must stay served.
Outcome unserveRetiring(const Context& context, Form& form, const safety::Terms& terms) {
  Json unserving = schema::withoutServing(form.crd, form.notes.retiring);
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

std::string messageOf(const WindingUp& plan) {
  const schema::Crd after = schema::Crd::outline(plan.form.crd);
  std::vector<std::string> unserved = schema::Crd::outline(plan.live).servedVersions();
  std::erase_if(unserved, [&](const std::string& version) { return after.serves(version); });
  const bool isWoundUp = !plan.form.notes.hasScaffolding();
  std::string message = "it left the source in the middle of a change, which ";
  message += isWoundUp ? "crdsync winds up" : "can't be wound up yet";
  if (!unserved.empty()) message += ", and it no longer serves " + join(unserved, ", ");
  if (hasItsReplacement({plan.live, UpgradeNotes::of(plan.live)}))
    message += ", and it has its previous webhook again";
  if (!plan.outcome.message.empty()) message += ": " + plan.outcome.message;
  if (isWoundUp) message += ". To finish the change, apply the CRD's manifest again";
  return abridge(message, kMessageBytes);
}

/// Applies what the set applied last, with the form's versions, conversion and notes.
void reapply(const Context& context, kube::Writer& writer, const Json& live, const Form& form,
             const Json& news) {
  const Json& metadata = at(live, "metadata");
  const std::string& name = stringAt(metadata, "name");
  Json body = ssa::valuesOf(ssa::Ownership::of(at(metadata, "managedFields")).ours, live);
  body.update({{"apiVersion", at(live, "apiVersion")}, {"kind", at(live, "kind")}});
  body["metadata"].update({{"name", name}, {"resourceVersion", at(metadata, "resourceVersion")}});
  body["spec"]["versions"] = at(form.crd, "spec", "versions");
  if (at(form.crd, "spec", "conversion") != at(live, "spec", "conversion")) {
    body["spec"]["conversion"] = at(form.crd, "spec", "conversion");
    ssa::yieldCaBundles(ObjectId::ofCrd(name), body, live);
  }
  Json& annotations = body["metadata"]["annotations"];
  annotations[keys::kDigest] = changeOf(live) + kInterimSuffix;
  annotations[keys::kUpgrade] = form.notes.text();
  annotations[keys::kJudged] = at(metadata, "generation").dump();
  annotations.update(news);
  if (form.notes.text().empty()) annotations.erase(keys::kUpgrade);
  annotations.erase(keys::kTrial);
  writer.apply(kube::Resource::crds().path("", name), body, kube::View::Metadata, context.stop);
  context.discovery.forget();
}

}  // namespace

bool needsWindingUp(const Json& crd, const SetId& set) {
  const LiveState live = LiveState::of(at(crd, "metadata"));
  if (!live.appliedBy(set) || live.paused || live.terminating) return false;
  // Once another tool has applied its own versions, the notes describe a CRD that is gone.
  return UpgradeNotes::of(crd).hasScaffolding() &&
         at(ssa::Ownership::of(at(crd, "metadata", "managedFields")).ours, "f:spec").contains("f:versions");
}

std::optional<WindingUp> planWindingUp(const Context& context, const std::string& crdName,
                                       const Targets& source) {
  std::optional<Json> live = context.reader.get(kube::Resource::crds().path("", crdName), context.stop);
  if (!live || !needsWindingUp(*live, context.policy.set)) return std::nullopt;
  Form form = withoutReplacement(concealingVersions(baselineOf(*live, "")));
  // These fields stay, since clients may have written to them. So no later change may hide them unjudged.
  form.notes.revealedFields.clear();

  safety::Terms terms{.accepts = {context.policy, *live, safety::acceptsAnnotatedOn(*live), changeOf(*live)},
                      .notes = form.notes,
                      .source = &source};
  Outcome outcome = form.notes.untried.empty() ? Outcome() : tryWebhook(context, form, terms);
  terms.notes = form.notes;
  if (outcome.state == State::Ready && !form.notes.retiring.empty())
    outcome = unserveRetiring(context, form, terms);
  if (outcome.state == State::Ready) outcome.action = Action::Configured;
  WindingUp plan{std::move(*live), std::move(form), std::move(outcome)};
  plan.outcome.message = messageOf(plan);
  return plan;
}

void windUp(const Context& context, kube::Writer& writer, const WindingUp& plan) {
  const auto& [live, form, outcome] = plan;
  if (outcome.retry == Retry::Soon) return;
  const auto annotation = [&](const char* key) {
    return stringAt(plan.live, "metadata", "annotations", key);
  };
  if (annotation(keys::kMessage) == outcome.message && annotation(keys::kUpgrade) == form.notes.text() &&
      hasSameShape(live, form.crd))
    return;
  const bool staysHeld = outcome.state == State::Held && form.notes.hasScaffolding();
  reapply(context, writer, live, form,
          {{keys::kState, toString(staysHeld ? State::Held : State::Pending)},
           {keys::kMessage, outcome.message}});
}

void takeBackReplacement(const Context& context, kube::Writer& writer, const Step& step) {
  const std::optional<Json> live = context.reader.get(step.target.path(), context.stop);
  if (!live || !UpgradeNotes::of(*live).triesAReplacement()) return;
  if (!needsWindingUp(*live, context.policy.set))
    throw RemoteError("it is paused, or another tool has written its versions", Retry::Later);
  reapply(context, writer, *live, withoutReplacement(concealingVersions(baselineOf(*live, ""))),
          Json::object());
}

}  // namespace crdsync::upgrade
