#include "safety/conversion_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/text.h"
#include "safety/authorship.h"
#include "safety/losses.h"
#include "safety/new_defaults.h"
#include "schema/diff/crd_diff.h"

namespace crdsync::safety {
namespace {

constexpr std::size_t kObjectsPerCall = 50;
// A webhook that has refused so many, and converted none, does not know the version yet.
constexpr std::size_t kRefusalsBeforeGivingUp = 20;
constexpr int kAttemptsPerObject = 2;

bool isSameFailure(const schema::Harm& one, const schema::Harm& other) {
  return one.location == other.location && one.cause == other.cause && one.celText() == other.celText();
}

/// Makes of an object that was read through `via` what a write of it stores, and adds why that is refused.
void writeBack(const ConversionRoute& route, const schema::Admission& via, Json& object,
               std::vector<schema::Harm>& failures) {
  schema::Admission::Result admitted = via.admit(object);
  for (schema::Harm& failure : admitted.failures) {
    if (!route.validates && !via.forgives(failure, admitted.object, object))
      failure.cause = schema::kUnforgiven;
  }
  if (route.validates || (route.comparesWithToday() && route.via != route.from)) {
    std::vector<schema::Harm> found = via.checkCelRules(admitted.object, &object);
    std::ranges::move(admitted.failures, std::back_inserter(found));
    std::erase_if(found, [&](const schema::Harm& failure) {
      return std::ranges::any_of(failures, std::bind_front(isSameFailure, std::cref(failure)));
    });
    std::ranges::move(found, std::back_inserter(failures));
  }
  object = std::move(admitted.object);
}

}  // namespace

bool serverConverts(const Context& context, const schema::Crd& crd, const ObjectId& object,
                    const std::vector<std::string>& versions) {
  return std::ranges::all_of(versions, [&](const std::string& version) {
    try {
      context.reader.get(kube::Resource::of(crd, version).path(object), context.stop);
    } catch (const kube::ApiError& error) {
      if (error.conversionFailed()) return false;
      if (!error.lacksPermission()) throw;
    }
    return true;
  });
}

bool previewMayCall(const Policy& policy, const Json& live, const Json& proposed) {
  const Json address = schema::webhookAddressOf(proposed);
  return address == schema::webhookAddressOf(live) || address == policy.wiring.address;
}

std::string whyWebhookIsSilent(const Context& context, const schema::Crd& crd) {
  try {
    context.reader.conversionWebhook(at(crd.json(), "spec", "conversion", "webhook"))
        .greet(crd.apiVersion(crd.storageVersion()), context.stop);
    return "";
  } catch (const RemoteError& error) {
    return error.what();
  }
}

ConversionCheck::ConversionCheck(const Context& context, const schema::Crd& live, const schema::Crd& proposed,
                                 const UpgradeNotes& notes, const std::string& rewriteVia, MayCall mayCall)
    : context_(context),
      live_(live),
      proposed_(proposed),
      webhook_(context.reader.conversionWebhook(at(proposed.json(), "spec", "conversion", "webhook"))),
      liveWebhook_(context.reader.conversionWebhook(at(live.json(), "spec", "conversion", "webhook"))),
      untried_(notes.untried),
      mayCall_(mayCall) {
  schema::Patterns patterns;
  for (ConversionRoute& route : routesToTry(live, proposed, notes, rewriteVia))
    addRoute(std::move(route), patterns);
}

void ConversionCheck::addRoute(ConversionRoute route, schema::Patterns& patterns) {
  if (!live_.serves(route.from)) {
    unseenVersions_.insert(route.from);
    return;
  }
  for (const std::string& name : {route.from, route.via, proposed_.storageVersion()})
    schemas_.try_emplace(name, *(proposed_.find(name) != nullptr ? proposed_ : live_).find(name), patterns);
  for (const std::string& name : {route.from, route.via, live_.storageVersion()}) {
    if (route.comparesWithToday()) liveSchemas_.try_emplace(name, *live_.find(name), patterns);
  }
  routes_.push_back({std::move(route)});
}

std::vector<std::string> ConversionCheck::versionsToList() const {
  std::vector<std::string> versions(routes_.size());
  std::ranges::transform(routes_, versions.begin(), &Route::from);
  return versions;
}

void ConversionCheck::examine(const std::string& version, std::span<Subject> subjects) {
  for (Route& route : routes_) {
    for (std::size_t first = 0; route.from == version && first < subjects.size() && whyUnreachable_.empty();
         first += kObjectsPerCall) {
      try {
        if (!mayCall_.webhook && proposed_.convertsByWebhook)
          throw RemoteError(
              "a diff sends objects only to a webhook address that the live CRD or the --webhook-* flags "
              "name, and only the manifest names this one",
              Retry::Later);
        tryRoute(route, subjects.subspan(first, std::min(kObjectsPerCall, subjects.size() - first)));
      } catch (const RemoteError& error) {
        whyUnreachable_ = error.what();
      }
    }
  }
}

void ConversionCheck::tryRoute(Route& route, std::span<Subject> subjects) {
  const bool isFirst = route.converted == 0;
  std::vector<Json> objects;
  for (const Subject& subject : subjects) objects.push_back(subject.object);
  const std::vector<Trip> trips = travel(route, objects);
  if (route.comparesReads) compareReads(route, subjects, trips);
  if (!proposed_.convertsByWebhook) return;
  const schema::Node& from = schemaOf(route.from).root();
  const schema::Node& via = schemaOf(route.via).root();

  for (std::size_t index = 0; index < trips.size(); ++index) {
    Subject& subject = subjects[index];
    bool refused = trips[index].returned.is_null();
    const bool convertsToday =
        refused && route.comparesWithToday() && !tripToday(route, subject.object).returned.is_null();
    if (refused && !convertsToday && !route.mayLose) continue;
    // So the webhook knows the version, and it is the new default that it refuses.
    if (convertsToday && route.meetsDefaults) ++route.converted;
    Harms harms = harmsOf(route, subject.object, trips[index]);
    const std::size_t unexcused = harms.losses.size() + harms.failures.size() + (refused ? 1 : 0);
    if (const auto after = unexcused > 0 && route.converted > 0 ? subject.afterCommit() : std::nullopt) {
      const Trip trip = after->is_null() ? Trip{Json::object()} : travel(route, {*after}).front();
      // If the webhook refuses what we predict, that shows no cure.
      if (!trip.returned.is_null()) {
        refused = false;
        const bool failed = !harms.failures.empty();
        harms = after->is_null() ? Harms() : harmsOf(route, *after, trip);
        if (!failed || subject.isRewrittenElsewhere) harms.failures.clear();
        subject.excused = true;
      }
    }
    if (refused) route.refused.add(subject);
    subject.stakes.whole |= refused || !harms.failures.empty();
    if (refused || !harms.failures.empty() || !harms.losses.empty()) stakeNewDefaults(route, subject);
    const std::string lost(nameOf(Rule::LostInConversion));
    for (const Loss& loss : harms.losses) {
      const std::string way = route.via == route.from ? proposed_.storageVersion() : route.via;
      harmed_[{lost, route.from, pathOf({loss.location}, from, from).text(),
               fmt::format("the webhook {} it on the way to {}", loss.remnant ? "changes" : "drops", way)}]
          .add(subject, loss.location);
      subject.stakes.losses.push_back(loss);
    }
    for (const schema::Harm& failure : harms.failures) {
      const std::string how = failure.celRule ? schema::explainCelFailure(failure)
                                              : "this field " + abbreviate(failure.message, 160);
      harmed_[{std::string(nameOf(failure.celRule ? Rule::CelRuleChanged : Rule::ValidationFailed)),
               route.via, pathOf(failure, via, via).text(),
               "after the webhook has converted the object, " + how}]
          .add(subject);
    }
    if (isFirst && index == 0 && !trips[index].returned.is_null()) askServerToConvert(route, subject.object);
  }
}

std::vector<Json> ConversionCheck::readsToday(const Route& route, std::span<Subject> subjects) {
  std::vector<Json> objects;
  for (const Subject& subject : subjects) objects.push_back(subject.object);
  const std::string apiVersion = live_.apiVersion(route.via);
  try {
    if (liveWebhookIsDown_) return std::vector<Json>(subjects.size());
    if (auto converted = liveWebhook_.convert(objects, apiVersion, context_.stop))
      return std::move(*converted);
    for (Json& object : objects)
      object =
          liveWebhook_.convert({object}, apiVersion, context_.stop).value_or(std::vector<Json>(1)).front();
    return objects;
  } catch (const RemoteError&) {
    // A new address may replace one that the API server can't call either. No webhook at all may not.
    liveWebhookIsDown_ =
        proposed_.convertsByWebhook &&
        !serverConverts(context_, live_, live_.idOf(subjects.front().object), {route.from, route.via});
    if (!liveWebhookIsDown_) throw;
    return std::vector<Json>(subjects.size());
  }
}

void ConversionCheck::compareReads(const Route& route, std::span<Subject> subjects,
                                   const std::vector<Trip>& trips) {
  std::vector<Json> today = readsToday(route, subjects);
  const schema::Admission& via = schemaOf(route.via);
  for (std::size_t index = 0; index < subjects.size(); ++index) {
    if (today[index].is_null() || trips[index].read.is_null()) continue;
    today[index].erase("metadata");  // A webhook keeps its own notes there.
    via.prune(today[index]);
    const std::vector<Loss> differences = lossesBetween(today[index], trips[index].read, via.root());
    subjects[index].stakes.whole |= !differences.empty();
    if (!differences.empty()) stakeNewDefaults(route, subjects[index]);
    for (const Loss& difference : differences) {
      harmed_[{std::string(nameOf(Rule::LostInConversion)), route.via,
               pathOf({difference.location}, via.root(), via.root()).text(),
               "reading through " + route.via + " would return another value than it does today"}]
          .add(subjects[index]);
    }
  }
}

/// That we can call the webhook does not show that the API server can.
void ConversionCheck::askServerToConvert(const Route& route, const Json& object) {
  if (!mayCall_.apiServer || (!live_.serves(route.via) && !contains(untried_, route.via)) ||
      at(live_.json(), "spec", "conversion") != at(proposed_.json(), "spec", "conversion"))
    return;
  if (!serverConverts(context_, live_, live_.idOf(object), {route.via}))
    throw RemoteError(kServerCannotCall, Retry::Soon);
}

std::vector<ConversionCheck::Trip> ConversionCheck::travel(Route& route, const std::vector<Json>& objects) {
  if (auto trips = travelTogether(route, objects)) {
    route.converted += objects.size();
    return std::move(*trips);
  }
  // One object is enough for a webhook to refuse them all.
  std::vector<Trip> trips(objects.size());
  for (std::size_t index = 0; index < objects.size(); ++index) {
    if (route.converted == 0 && route.refused.summary().count >= kRefusalsBeforeGivingUp) break;
    for (int attempt = 0; attempt < kAttemptsPerObject && trips[index].returned.is_null(); ++attempt) {
      if (auto trip = travelTogether(route, {objects[index]})) {
        trips[index] = std::move(trip->front());
        ++route.converted;
      }
    }
  }
  return trips;
}

std::optional<std::vector<ConversionCheck::Trip>> ConversionCheck::travelTogether(const Route& route,
                                                                                  std::vector<Json> objects,
                                                                                  Under under) {
  const schema::Crd& crd = under == Under::Live ? live_ : proposed_;
  const auto& schemas = under == Under::Live ? liveSchemas_ : schemas_;
  std::vector<Trip> trips(objects.size());
  const auto convertTo = [&](const std::string& version) {
    if (schema::versionOfObject(objects.front()) == version) return true;
    if (crd.convertsByWebhook) {
      auto converted = (under == Under::Live ? liveWebhook_ : webhook_)
                           .convert(objects, crd.apiVersion(version), context_.stop);
      if (!converted) return false;
      objects = std::move(*converted);
    }
    for (Json& object : objects) {
      object["apiVersion"] = crd.apiVersion(version);
      schemas.at(version).prune(object);
    }
    return true;
  };
  const auto storeAs = [&](const std::string& version) {
    if (!convertTo(version)) return false;
    for (Json& object : objects) schemas.at(version).coerce(object);
    return true;
  };
  const auto returnCopies = [&] {
    std::vector<Json> originals = objects;
    if (!storeAs(route.from)) return false;
    for (std::size_t index = 0; index < objects.size(); ++index)
      trips[index].alsoReturned.push_back(std::move(objects[index]));
    objects = std::move(originals);
    return true;
  };
  const auto write = [&] {
    for (std::size_t index = 0; index < objects.size(); ++index)
      writeBack(route, schemas.at(route.via), objects[index], trips[index].failures);
  };

  for (Json& object : objects) schemas.at(route.from).addDefaults(object);
  if (!convertTo(route.via)) return std::nullopt;
  for (std::size_t index = 0; route.comparesReads && index < objects.size(); ++index)
    trips[index].read = objects[index];
  write();
  if (route.alsoStaysInFrom && !returnCopies()) return std::nullopt;
  const std::string storage = crd.storageVersion();
  if (!storeAs(storage)) return std::nullopt;
  // The next write starts from the storage version, and so takes a conversion that the first did not.
  if (storage != route.from && storage != route.via && route.from != route.via) {
    if (!returnCopies() || !convertTo(route.via)) return std::nullopt;
    write();
    if (!storeAs(storage)) return std::nullopt;
  }
  if (!convertTo(route.from)) return std::nullopt;
  for (std::size_t index = 0; index < objects.size(); ++index)
    trips[index].returned = std::move(objects[index]);
  return trips;
}

std::vector<Loss> ConversionCheck::Trip::lossesOf(const Json& expected, const schema::Node& root) const {
  std::vector<Loss> losses = lossesBetween(expected, returned, root);
  for (const Json& other : alsoReturned) {
    for (Loss& loss : lossesBetween(expected, other, root)) {
      if (!contains(losses, loss.location, &Loss::location)) losses.push_back(std::move(loss));
    }
  }
  return losses;
}

ConversionCheck::Trip ConversionCheck::tripToday(const Route& route, const Json& object) {
  return travelTogether(route, {object}, Under::Live).value_or(std::vector<Trip>(1)).front();
}

/// So that a restore can take them out again.
void ConversionCheck::stakeNewDefaults(const Route& route, Subject& subject) const {
  Json read = subject.object;
  schemaOf(route.from).addDefaults(read);
  std::ranges::move(additionsTo(subject.object, read), std::back_inserter(subject.stakes.losses));
}

ConversionCheck::Harms ConversionCheck::harmsOf(const Route& route, const Json& object, const Trip& trip) {
  if (trip.returned.is_null()) return {};
  const schema::Admission& from = schemaOf(route.from);
  // What the version's own new schema does to the object has findings of its own.
  Json expected = object;
  from.prune(expected);
  Harms harms{.losses = trip.lossesOf(expected, from.root()), .failures = trip.failures};
  std::erase_if(harms.losses, [&](const Loss& loss) {
    return !loss.remnant && isUnchosenDefault(object, from.root(), loss.location, live_);
  });
  if (harms.losses.empty() && harms.failures.empty()) return harms;
  const Trip today = route.comparesWithToday() ? tripToday(route, object) : Trip();
  if (!route.mayLose) {
    for (const Loss& old : today.lossesOf(expected, from.root())) {
      std::erase_if(harms.losses, [&](const Loss& loss) {
        return old.remnant ? loss.location == old.location : loss.location.isWithin(old.location);
      });
    }
  }
  schema::Admission::Result before = from.admit(object);
  std::vector<schema::Harm> known = from.checkCelRules(before.object, &before.object);
  std::erase_if(known, [](const schema::Harm& old) { return old.cause == schema::kCelUndecided; });
  std::ranges::move(before.failures, std::back_inserter(known));
  if (!route.validates) known = today.failures;
  std::erase_if(harms.failures, [&](const schema::Harm& failure) {
    const schema::Difference difference{Rule::ValidationFailed, schema::Risk::ToObjects};
    const schema::Change change{difference, failure.location, failure.cause};
    return placedIn(*proposed_.find(route.via), change).difference.risk == schema::Risk::ToStatus ||
           std::ranges::any_of(known, std::bind_front(isSameFailure, std::cref(failure)));
  });
  return harms;
}

std::string ConversionCheck::whyUntried() const {
  if (!whyUnreachable_.empty()) return whyUnreachable_;
  for (const Route& route : routes_) {
    if (route.converted == 0 && !route.refused.empty())
      return "it refuses to convert any object to " + route.via + " and back";
  }
  return "";
}

void ConversionCheck::addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const {
  const std::string lost(nameOf(Rule::LostInConversion));
  const std::string untried(nameOf(Rule::ConversionUntried));
  for (const auto& [what, objects] : harmed_) {
    const auto& [rule, version, path, message] = what;
    findings.push_back(
        {rule, Severity::Breaking, version, path, message, Impact::Harmful, objects.summary()});
  }
  for (const Route& route : routes_) {
    if (route.converted == 0 || route.refused.empty()) continue;
    findings.push_back({lost, Severity::Breaking, route.from, "",
                        "the webhook refuses the conversion to " + route.via, Impact::Harmful,
                        route.refused.summary()});
  }
  const std::string subject = "the conversion webhook could not be tried";
  std::string unlistable = routes_.empty() && unseenVersions_.empty() ? "" : whyUnlistable;
  if (unlistable.empty() && !unseenVersions_.empty())
    unlistable = fmt::format("version {} is not served", *unseenVersions_.begin());
  if (!unlistable.empty()) {
    findings.push_back({untried, Severity::Breaking, "", "",
                        subject + "; could not list the objects: " + unlistable, Impact::Unlistable});
  } else if (const std::string why = whyUntried(); !why.empty()) {
    findings.push_back({untried, Severity::Breaking, "", "", subject + ": " + why, Impact::Advisory});
  }
}

}  // namespace crdsync::safety
