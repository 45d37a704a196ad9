#include "safety/assessment.h"

#include <algorithm>
#include <functional>
#include <future>

#include "core/log.h"
#include "safety/accepts.h"
#include "schema/edit/versions.h"

namespace crdsync::safety {
namespace {

/// A version that is served only on trust, and holds no object, counts as not served yet.
Json asProved(Json live, const UpgradeNotes& notes) {
  const std::vector<std::string> stored = stringsOf(at(live, "status", "storedVersions"));
  for (Json& version : live["spec"]["versions"]) {
    const std::string& name = stringAt(version, "name");
    if (contains(notes.untried, name) && !contains(stored, name)) version["served"] = false;
  }
  return live;
}

/// Fetches each page while `onPage` works on the one before.
void listOverlapping(const Context& context, const std::string& path,
                     const std::function<void(const Json&)>& onPage) {
  std::future<void> previous = std::async(std::launch::deferred, [] {});
  const auto handOver = [&](Json& items) {
    previous.get();
    previous = std::async(std::launch::async, [&onPage, page = std::move(items)] { onPage(page); });
  };
  context.reader.list(path, {}, handOver, context.stop);
  previous.get();
}

}  // namespace

Assessor::Assessor(const Context& context, Json live, Json proposed, Terms terms)
    : context_(context),
      terms_(std::move(terms)),
      live_(schema::Crd::parse(asProved(schema::withoutWriteGuards(std::move(live)), terms_.notes),
                               context.reader.serverVersion(context.stop))),
      proposed_(schema::Crd::parse(schema::withoutWriteGuards(std::move(proposed)),
                                   context.reader.serverVersion(context.stop))),
      impact_(live_, proposed_, terms_.rewriteVia),
      conversion_(
          context, live_, proposed_, terms_.notes, terms_.rewriteVia,
          {.webhook = !terms_.onlyPreviews || previewMayCall(context.policy, live_.json(), proposed_.json()),
           .apiServer = !terms_.isForecast}),
      usage_(live_, proposed_, context.policy.set, terms_.source),
      managers_(live_, proposed_),
      hidden_(live_, proposed_, terms_.notes, !terms_.inOneWrite) {
  if (!terms_.inOneWrite) return;
  impact_.leaveDefaultsUnstored();
  usage_.leaveManagersUnrenamed(live_.versionsMissingFrom(proposed_));
}

std::set<std::string> Assessor::decidingVersions() const {
  std::set<std::string> versions;
  for (const auto& some : {impact_.versionsToList(), conversion_.versionsToList()})
    versions.insert(some.begin(), some.end());
  return versions;
}

std::set<std::string> Assessor::unseenVersions() const {
  std::set<std::string> unseen = impact_.unseenVersions();
  unseen.insert(conversion_.unseenVersions().begin(), conversion_.unseenVersions().end());
  return unseen;
}

std::set<std::string> Assessor::versionsToList() const {
  std::set<std::string> versions = decidingVersions();
  if (looksForHiddenValues()) {
    for (const std::string& version : hidden_.versionsToList()) versions.insert(version);
  }
  const std::string readable = live_.readableVersion();
  if (managers_.needsObjects() && !readable.empty()) versions.insert(readable);
  if (versions.empty() && !readable.empty() && (usage_.needsObjects() || !unseenVersions().empty()))
    versions.insert(readable);
  return versions;
}

void Assessor::examineAll() {
  std::set<std::string> unseen = unseenVersions();
  const std::set<std::string> versions = versionsToList();
  const std::string readable = live_.readableVersion();
  if (!versions.empty()) usageVersion_ = versions.contains(readable) ? readable : *versions.begin();

  for (const std::string& version : versions) {
    log::Progress progress("checking the objects of " + live_.name);
    const auto onPage = [&](const Json& items) {
      examine(version, elementsOf(items));
      progress.advance(items.size());
    };
    try {
      listOverlapping(context_, kube::Resource::of(live_, version).path(), onPage);
    } catch (const kube::ApiError& error) {
      couldNotRead(version, error);
      unlisted_.insert(version);
    }
  }
  const bool hasNoObjects = !versions.empty() && refusals_.empty() && !sample_;
  if (hasNoObjects || (terms_.mayReveal && refusals_.empty())) {
    impact_.setUnseenAside();
    conversion_.setUnseenAside();
    unseen.merge(hidden_.unservedSuspects());
    if (!hasNoObjects) mustBeServed_ = std::move(unseen);
  }
}

void Assessor::couldNotRead(const std::string& version, const kube::ApiError& refusal) {
  impact_.couldNotList(version, refusal.what());
  refusals_.emplace(version, refusal);
}

void Assessor::listStakes(const std::function<void(Json, Stakes)>& visit) {
  for (const std::string& version : decidingVersions()) {
    if (unlisted_.contains(version)) continue;
    log::Progress progress("backing up " + live_.name);
    const auto onPage = [&](Json& items) {
      std::vector<Stakes> stakes = examine(version, elementsOf(items));
      for (std::size_t index = 0; index < stakes.size(); ++index)
        visit(std::move(items[index]), std::move(stakes[index]));
      progress.advance(stakes.size());
    };
    context_.reader.list(kube::Resource::of(live_, version).path(), {}, onPage, context_.stop);
  }
}

std::vector<Stakes> Assessor::examine(const std::string& version, const std::vector<Json>& objects) {
  std::vector<Subject> subjects;
  subjects.reserve(objects.size());
  for (const Json& object : objects) {
    if (!sample_) sample_ = live_.idOf(object);
    Subject& subject =
        subjects.emplace_back(Subject{.object = object, .namesKept = context_.policy.options.affected});
    subject.afterCommit = [this, &subject] { return afterCommit(subject); };
    subject.plannedRewrite = [this, &object] { return plannedRewrite(object); };
    impact_.examine(version, subject);
    if (looksForHiddenValues()) hidden_.examine(version, subject);
    if (version == usageVersion_ && usage_.needsObjects()) usage_.examine(subject);
    if (version == usageVersion_) managers_.examine(subject);
  }
  conversion_.examine(version, subjects);
  std::vector<Stakes> stakes;
  for (Subject& subject : subjects) {
    if (subject.excused) excused_.insert(live_.idOf(subject.object));
    stakes.push_back(std::move(subject.stakes));
  }
  return stakes;
}

std::optional<Json> Assessor::afterCommit(Subject& subject) const {
  const Json& object = subject.object;
  if (terms_.excuses == nullptr) return std::nullopt;
  const ObjectId id = live_.idOf(object);
  if (terms_.excuses->isPruned(id)) return std::make_optional<Json>();
  const Target* target = terms_.excuses->rewriteOf(id, live_, proposed_);
  if (target == nullptr) return std::nullopt;
  // Only the webhook knows what a manifest in another version comes to in this one. It speaks for our values
  // alone.
  subject.isRewrittenElsewhere = (live_.convertsByWebhook || proposed_.convertsByWebhook) &&
                                 target->manifest->apiVersion() != stringAt(object, "apiVersion");
  if (subject.isRewrittenElsewhere) return withoutOwnValues(object, context_.policy);
  Json rewritten = contentAfterApply(*target, object, context_.policy);
  rewritten["apiVersion"] = at(object, "apiVersion");
  rewritten["metadata"] = at(object, "metadata");
  if (object.contains("status")) rewritten["status"] = at(object, "status");
  return rewritten;
}

/// To accept a loss is to count on its backup. Going without one takes an accept of its own.
void Assessor::addNoBackupFinding(std::vector<Finding>& findings) const {
  const std::set<std::string> deciding = decidingVersions();
  const auto refused =
      std::ranges::find_if(refusals_, [&](const auto& refusal) { return deciding.contains(refusal.first); });
  const bool goesUnseen = std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.accepted && (finding.impact == Impact::Unlistable ||
                                (finding.impact != Impact::None && refused != refusals_.end()));
  });
  if (!goesUnseen) return;
  findings.push_back(noBackupFinding(refusals_.empty() ? "they may be stored in a version that is not served"
                                                       : refusals_.begin()->second.what()));
  terms_.accepts.mark(findings);
}

std::optional<Json> Assessor::plannedRewrite(const Json& object) const {
  const Target* target =
      terms_.excuses == nullptr ? nullptr : terms_.excuses->plannedRewriteOf(live_.idOf(object));
  if (target == nullptr) return std::nullopt;
  Json rewritten = contentAfterApply(*target, object, context_.policy);
  rewritten["apiVersion"] = target->manifest->apiVersion();
  return rewritten;
}

/// A rewrite may meet another webhook than the change does, or meet it at a moment when it is down.
std::optional<Outcome> Assessor::holdForAnUntriedRewrite() const {
  if (terms_.onlyPreviews || terms_.accepts.covers(std::string(nameOf(Rule::ConversionUntried))))
    return std::nullopt;
  for (const ObjectId& id : excused_) {
    const std::string why = terms_.excuses == nullptr ? "" : terms_.excuses->whyUntried(id);
    if (why.empty()) continue;
    Outcome held = Outcome::held(id.text() +
                                 " must be rewritten first, and the conversion webhook could not "
                                 "be tried with that write: " +
                                 why);
    held.blockedByWebhook = true;
    return held;
  }
  return std::nullopt;
}

Assessment Assessor::conclude() const {
  Assessment assessment{.findings = impact_.findings(),
                        .excused = excused_,
                        .readsChangingDefault = impact_.readsChangingDefault(),
                        .mayHideValues = refusals_.empty() ? hidden_.suspects() : std::set<FieldPath>(),
                        .mustBeServed = mustBeServed_,
                        .sample = sample_,
                        .dependsOnObjects = !decidingVersions().empty(),
                        .removedFields = impact_.removedFields()};
  std::vector<Finding>& findings = assessment.findings;
  const kube::ApiError* refusal = refusals_.empty() ? nullptr : &refusals_.begin()->second;
  const std::string whyUnlistable = refusal == nullptr ? "" : refusal->what();
  usage_.addFindings(findings, refusals_.contains(usageVersion_) ? whyUnlistable : "");
  managers_.addFindings(findings, refusals_.contains(usageVersion_) ? whyUnlistable : "");
  conversion_.addFindings(findings, whyUnlistable);
  if (looksForHiddenValues()) hidden_.addFindings(findings, whyUnlistable);
  for (const std::string& version : mustBeServed_) {
    findings.push_back({std::string(nameOf(Rule::HiddenValues)), Severity::Note, version, "",
                        "objects may be stored in this version, and are judged once it is served again",
                        Impact::Advisory});
    if (refusal == nullptr) continue;
    findings.back().message += "; could not list the objects: " + whyUnlistable;
    findings.back().severity = Severity::Breaking;
    findings.back().impact = Impact::Unlistable;
  }
  schema::sortFindings(findings);
  terms_.accepts.mark(findings);
  addNoBackupFinding(findings);

  const auto waits = [](const Finding& finding) {
    return hasRule(finding, Rule::ConversionUntried) && !finding.accepted;
  };
  if (std::ranges::any_of(findings, waits)) assessment.whyUntried = conversion_.whyUntried();
  assessment.hold = holdFor(findings, live_.name, refusal);
  if (assessment.hold) assessment.hold->message += terms_.accepts.advice(findings);
  if (!assessment.hold && assessment.whyUntried.empty()) assessment.hold = holdForAnUntriedRewrite();
  assessment.liveWebhookIsDown = assessment.hold && refusal != nullptr && refusal->conversionFailed();
  // A fault that passes is no reason to leave something unexamined.
  if (!assessment.hold && refusal != nullptr && refusal->retry() == Retry::Soon &&
      !refusal->conversionFailed())
    throw kube::ApiError(*refusal);
  return assessment;
}

Assessment assess(const Context& context, Json live, Json proposed, Terms terms) {
  Assessor assessor(context, std::move(live), std::move(proposed), std::move(terms));
  assessor.examineAll();
  return assessor.conclude();
}

}  // namespace crdsync::safety
