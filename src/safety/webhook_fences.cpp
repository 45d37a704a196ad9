#include "safety/webhook_fences.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <utility>

#include "core/clock.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/text.h"
#include "safety/sample_fate.h"
#include "schema/edit/versions.h"
#include "schema/validate/admission.h"

namespace crdsync::safety {
namespace {

constexpr std::size_t kSamplesPerCall = 50;
constexpr std::size_t kBytesPerCall = limits::kMiB / 2;
constexpr std::size_t kBytesOfFieldNames = 300;
constexpr std::chrono::seconds kTimeForOneVersion(30);

/// The smallest first, since each sample is a copy. None if they can't be read.
std::vector<Json> someObjects(const Context& context, const schema::Crd& crd, const std::string& version) {
  try {
    std::vector<Json> objects;
    context.reader.list(
        kube::Resource::of(crd, version).path(), {.onlyFirstPage = true},
        [&](Json& items) { objects = elementsOf(items); }, context.stop);
    for (Json& object : objects) eraseAt(object["metadata"], "managedFields");
    std::ranges::stable_sort(objects, {}, [](const Json& object) { return toJsonText(object).size(); });
    return objects;
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission() && !error.conversionFailed()) throw;
    return {};
  }
}

/// Finds out what becomes of each attempt to write through one version.
class Trial {
 public:
  Trial(const Context& context, const schema::Crd& crd, const std::string& version)
      : context_(context),
        crd_(crd),
        version_(version),
        own_(*crd.find(version), patterns_),
        storage_(*crd.storage(), patterns_),
        webhook_(context.reader.conversionWebhook(at(crd.json(), "spec", "conversion", "webhook"))) {}

  std::vector<schema::TriedAttempt> run(const std::vector<Json>& objects) && {
    try {
      if (!objects.empty()) unchanged_ = objects.front();
      if (objects.empty() || !webhookWorks()) return untried();
      schema::forEachSample(own_.root(), storage_.root(), objects,
                            [this](schema::Sample sample) { add(std::move(sample)); });
      if (!batch_.empty()) tryOut(batch_);
      return std::move(tried_);
    } catch (const Cancelled&) {
      throwIfStopped(context_.stop);
      log::warn("{}: its conversion webhook has not converted all samples of {} within {}", crd_.name,
                version_, formatDuration(kTimeForOneVersion));
      return untried();
    }
  }

 private:
  struct Trip {
    std::vector<Json> stored;
    std::vector<Json> returned;
    bool isRefused = false;  ///< On the way in, so that nothing would be stored.

    [[nodiscard]] bool hasReturned() const { return !returned.empty(); }
  };

  [[nodiscard]] std::vector<schema::TriedAttempt> untried() const {
    std::vector<schema::TriedAttempt> attempts;
    schema::forEachSample(own_.root(), storage_.root(), {Json::object()}, [&](schema::Sample sample) {
      attempts.push_back({std::move(sample.attempt), schema::Fate::Dropped});
    });
    return attempts;
  }

  void add(schema::Sample sample) {
    own_.addDefaults(sample.object);
    batchBytes_ += toJsonText(sample.object).size();
    batch_.push_back(std::move(sample));
    if (batch_.size() < kSamplesPerCall && batchBytes_ < kBytesPerCall) return;
    tryOut(std::exchange(batch_, {}));
    batchBytes_ = 0;
  }

  void tryOut(std::span<const schema::Sample> samples) {
    std::vector<Json> objects(samples.size());
    std::ranges::transform(samples, objects.begin(), &schema::Sample::object);
    const Trip trip = roundTrip(objects);
    // One sample is enough for a webhook to refuse them all.
    if (!trip.hasReturned() && samples.size() > 1) {
      tryOut(samples.first(samples.size() / 2));
      return tryOut(samples.subspan(samples.size() / 2));
    }
    for (std::size_t index = 0; index < samples.size(); ++index) {
      schema::Fate fate = trip.isRefused && webhookWorks() ? schema::Fate::Refused : schema::Fate::Dropped;
      if (trip.hasReturned())
        fate = fateOf(samples[index], {trip.stored[index], storage_.root()},
                      {trip.returned[index], own_.root()});
      tried_.push_back({samples[index].attempt, fate});
    }
  }

  /// If so, a failure was due to the sample, and the API server would meet it too.
  bool webhookWorks() { return roundTrip({unchanged_}).hasReturned(); }

  Trip roundTrip(const std::vector<Json>& objects) {
    Trip failed{.isRefused = true};
    try {
      auto stored = webhook_.convert(objects, crd_.apiVersion(crd_.storageVersion()), deadline_.token());
      if (!stored) return failed;
      failed.isRefused = false;
      for (Json& object : *stored) storage_.coerce(object);
      auto returned = webhook_.convert(*stored, crd_.apiVersion(version_), deadline_.token());
      if (!returned) return {};
      for (Json& object : *returned) own_.prune(object);
      return {std::move(*stored), std::move(*returned)};
    } catch (const RemoteError&) {
      return failed;
    }
  }

  const Context& context_;
  const schema::Crd& crd_;
  std::string version_;
  schema::Patterns patterns_;
  schema::Admission own_;
  schema::Admission storage_;
  kube::ConversionWebhook webhook_;
  Deadline deadline_{kTimeForOneVersion, context_.stop};
  Json unchanged_;
  std::vector<schema::Sample> batch_;
  std::size_t batchBytes_ = 0;
  std::vector<schema::TriedAttempt> tried_;
};

}  // namespace

Json withWebhookFences(const Context& context, Json crd, const std::vector<std::string>& retiring,
                       const schema::AcceptedPaths& accepted) {
  if (!schema::Crd::outline(crd).convertsByWebhook) return crd;
  const schema::Crd unfenced = schema::Crd::parse(crd, context.reader.serverVersion(context.stop));
  for (Json& version : crd["spec"]["versions"]) {
    const std::string name = stringAt(version, "name");
    if (!contains(retiring, name) || !unfenced.serves(name) || unfenced.storage() == nullptr) continue;
    const std::vector<Json> objects = someObjects(context, unfenced, name);
    const std::set<FieldPath> fenced = schema::refuseLostAttempts(
        schema::schemaOf(version), Trial(context, unfenced, name).run(objects), accepted);
    if (!fenced.empty() && !objects.empty()) {
      log::info("{}: until it goes, {} refuses values that its conversion webhook may lose, in {}",
                unfenced.name, name,
                abridge(join(textsOf({fenced.begin(), fenced.end()}), ", "), kBytesOfFieldNames));
    }
  }
  return crd;
}

}  // namespace crdsync::safety
