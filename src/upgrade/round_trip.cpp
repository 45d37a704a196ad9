#include "upgrade/round_trip.h"

#include <atomic>
#include <map>

#include "core/log.h"
#include "core/parallel.h"
#include "safety/conversion_gaps.h"
#include "upgrade/trial.h"

namespace crdsync::upgrade {
namespace {

constexpr std::size_t kNamedLosers = 20;

/// What the object holds in its own version once the target is applied over it. A manifest in another version
/// speaks for our fields alone, so those of other managers remain to be lost.
Json contentToKeep(const Context& context, const Target& rewrite, const Json& object) {
  if (rewrite.manifest->apiVersion() == stringAt(object, "apiVersion"))
    return contentAfterApply(rewrite, object, context.policy);
  const Json bare = {{"apiVersion", at(object, "apiVersion")},
                     {"kind", at(object, "kind")},
                     {"metadata", {{"name", rewrite.id.name}}}};
  const auto manifest =
      std::make_shared<const Manifest>(Manifest{.id = rewrite.id, .text = toJsonText(bare)});
  return contentAfterApply({manifest, rewrite.id}, object, context.policy);
}

class RoundTripper {
 public:
  RoundTripper(const Context& context, const schema::Crd& crd, const std::string& version,
               const schema::Crd& original, safety::Excuses& excuses)
      : context_(context),
        crd_(crd),
        resource_(kube::Resource::of(crd, version)),
        original_(original),
        excuses_(excuses),
        progress_("trying the conversion of " + crd.plural + "." + crd.group) {}

  RoundTrip run() {
    try {
      context_.reader.list(resource_.path(), {}, [&](const Json& items) { tryPage(items); }, context_.stop);
    } catch (const RemoteError& error) {
      result_.failure = error;
    }
    const auto add = [&](const std::string& path, const std::string& message, Affected affected) {
      result_.lost.push_back({std::string(nameOf(Rule::LostInConversion)), Severity::Breaking,
                              resource_.api.version, path, message + crd_.storageVersion(), Impact::Harmful,
                              std::move(affected)});
    };
    for (auto& [path, affected] : losers_)
      add(path, "the webhook drops it on the way to ", std::move(affected));
    if (converted_ > 0 && refused_.count > 0)
      add("", "the webhook refuses the conversion to ", std::move(refused_));
    return std::move(result_);
  }

 private:
  struct Attempt {
    Json object;
    Json returned;  ///< Null if the object is gone, or if there is a failure.
    std::optional<RemoteError> failure;
    bool refused = false;
  };

  void tryPage(const Json& items) {
    std::vector<Attempt> attempts(items.size());
    parallelFor(items.size(), kRequestsInFlight, [&](std::size_t index) {
      Attempt& attempt = attempts[index] = {.object = items[index]};
      try {
        send(attempt);
        ++converted_;
      } catch (const kube::ApiError& error) {
        // The webhook is down, or we may not write. Asking for every object could take hours.
        if (converted_ == 0 && ++failed_ > kRequestsInFlight) throw;
        attempt.failure = error;
        attempt.refused = error.conversionFailed();
      }
      progress_.advance();
    });
    for (const Attempt& attempt : attempts) judge(attempt);
  }

  /// Even a dry run encodes the object for storage, and decodes it again for the reply.
  void send(Attempt& attempt) const {
    const std::string path = resource_.path(crd_.idOf(attempt.object));
    while (true) {
      try {
        const Json unchanged = {
            {"metadata", {{"resourceVersion", at(attempt.object, "metadata", "resourceVersion")}}}};
        attempt.returned = context_.reader.dryMergePatch(path, unchanged, context_.stop);
        return;
      } catch (const kube::ApiError& error) {
        if (error.code() != 409 && !error.objectNotFound()) throw;
        auto current = context_.reader.get(path, context_.stop);
        if (!current) return;
        if (*current == attempt.object) throw;
        attempt.object = std::move(*current);
      }
    }
  }

  void judge(const Attempt& attempt) {
    const ObjectId id = crd_.idOf(attempt.object);
    const auto count = [&](Affected& affected) {
      if (++affected.count <= kNamedLosers) affected.objects.push_back(id.qualifiedName());
    };
    if (attempt.failure) result_.failure = attempt.failure;
    if (attempt.refused && !excuses_.isPruned(id)) count(refused_);
    if (attempt.returned.is_null()) return;
    const std::vector<std::string> lost = safety::lostPaths(attempt.object, attempt.returned);
    if (lost.empty() || excuses_.isPruned(id)) return;
    const Target* rewrite = excuses_.rewriteOf(id, original_);
    const std::vector<std::string> wanted =
        rewrite == nullptr
            ? lost
            : safety::lostPaths(contentToKeep(context_, *rewrite, attempt.object), attempt.returned);
    for (const std::string& path : lost) {
      if (contains(wanted, path)) count(losers_[path]);
    }
  }

  const Context& context_;
  const schema::Crd& crd_;
  kube::Resource resource_;
  const schema::Crd& original_;
  safety::Excuses& excuses_;
  log::Progress progress_;
  std::atomic<std::size_t> converted_ = 0;
  std::atomic<std::size_t> failed_ = 0;
  std::map<std::string, Affected> losers_;
  Affected refused_;
  RoundTrip result_;
};

}  // namespace

RoundTrip tryRoundTrip(const Context& context, const schema::Crd& crd, const std::string& version,
                       const schema::Crd& original, safety::Excuses& excuses) {
  return RoundTripper(context, crd, version, original, excuses).run();
}

}  // namespace crdsync::upgrade
