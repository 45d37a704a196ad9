#include "safety/webhook_fences.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <span>
#include <utility>

#include "core/clock.h"
#include "safety/losses.h"
#include "schema/edit/lost_attempts.h"
#include "schema/edit/versions.h"
#include "schema/validate/admission.h"

namespace crdsync::safety {
namespace {

constexpr std::size_t kObjectsToSampleFrom = 50;
constexpr std::size_t kSamplesPerCall = 50;
// What has not returned by then is fenced.
constexpr std::chrono::seconds kTimeForOneVersion(30);

/// None if they can't be read.
std::vector<Json> someObjects(const Context& context, const schema::Crd& crd, const std::string& version) {
  try {
    const std::string path = kube::Resource::of(crd, version).path();
    std::vector<Json> objects = elementsOf(at(
        context.reader.fetch(fmt::format("{}?limit={}", path, kObjectsToSampleFrom), context.stop), "items"));
    for (Json& object : objects) eraseAt(object["metadata"], "managedFields");
    return objects;
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission() && !error.conversionFailed()) throw;
    return {};
  }
}

/// Finds out which attempts survive a write through one version.
class Trial {
 public:
  Trial(const Context& context, const schema::Crd& crd, const std::string& version)
      : context_(context),
        crd_(crd),
        version_(version),
        own_(*crd.find(version), patterns_),
        storage_(*crd.storage(), patterns_),
        webhook_(context.reader.conversionWebhook(at(crd.json(), "spec", "conversion", "webhook"))) {}

  void run(std::vector<Json> objects) {
    mayCall_ = !objects.empty() && roundTrip({objects.front()}).has_value();
    if (objects.empty()) objects.push_back(Json::object());
    std::vector<schema::Sample> batch;
    schema::forEachSample(own_.root(), storage_.root(), objects, [&](schema::Sample sample) {
      own_.addDefaults(sample.object);
      batch.push_back(std::move(sample));
      if (batch.size() < kSamplesPerCall) return;
      sortOut(batch);
      batch.clear();
    });
    sortOut(batch);
  }

  std::vector<schema::Attempt> kept;
  std::vector<schema::Attempt> lost;  ///< With those that could not be tried.

 private:
  void sortOut(std::span<const schema::Sample> samples) {
    std::optional<std::vector<Json>> returned;
    if (mayCall_ && !samples.empty()) {
      std::vector<Json> objects(samples.size());
      std::ranges::transform(samples, objects.begin(), &schema::Sample::object);
      returned = roundTrip(objects);
    }
    // One sample is enough for a webhook to refuse them all.
    if (!returned && mayCall_ && samples.size() > 1) {
      sortOut(samples.first(samples.size() / 2));
      return sortOut(samples.subspan(samples.size() / 2));
    }
    for (std::size_t index = 0; index < samples.size(); ++index)
      (returned && survives(samples[index], (*returned)[index]) ? kept : lost)
          .push_back(samples[index].attempt);
  }

  [[nodiscard]] bool survives(const schema::Sample& sample, const Json& returned) const {
    std::vector<Loss> losses;
    collectLosses(sample.object, &returned, &own_.root(), {}, losses);
    return std::ranges::none_of(losses, [&](const Loss& loss) {
      return loss.location.isWithin(sample.location) || sample.location.isWithin(loss.location);
    });
  }

  /// Nothing if the webhook refuses the objects, or fails on them.
  std::optional<std::vector<Json>> roundTrip(const std::vector<Json>& objects) {
    try {
      auto stored = webhook_.convert(objects, crd_.apiVersion(crd_.storageVersion()), deadline_.token());
      if (!stored) return std::nullopt;
      for (Json& object : *stored) storage_.coerce(object);
      auto returned = webhook_.convert(*stored, crd_.apiVersion(version_), deadline_.token());
      if (!returned) return std::nullopt;
      for (Json& object : *returned) own_.prune(object);
      return returned;
    } catch (const RemoteError&) {
      return std::nullopt;
    } catch (const Cancelled&) {
      throwIfStopped(context_.stop);
      mayCall_ = false;
      return std::nullopt;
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
  bool mayCall_ = false;
};

}  // namespace

Json withWebhookFences(const Context& context, Json crd, const std::vector<std::string>& retiring,
                       const schema::AcceptedPaths& accepted) {
  if (!schema::Crd::outline(crd).convertsByWebhook) return crd;
  const schema::Crd unfenced = schema::Crd::parse(crd, context.reader.serverVersion(context.stop));
  for (Json& version : crd["spec"]["versions"]) {
    const std::string name = stringAt(version, "name");
    if (!contains(retiring, name) || !unfenced.serves(name) || unfenced.storage() == nullptr) continue;
    Trial trial(context, unfenced, name);
    trial.run(someObjects(context, unfenced, name));
    schema::refuseLostAttempts(schema::schemaOf(version), trial.lost, std::move(trial.kept), accepted);
  }
  return crd;
}

}  // namespace crdsync::safety
