#include "backup/restoration.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "backup/archive.h"
#include "backup/restorer.h"
#include "core/backoff.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "set/outcome.h"
#include "set/serving.h"

namespace crdsync::backup {
namespace {

constexpr int kAttemptsPerObject = 12;

/// The server's own words for an object that it refuses quote the values.
RemoteError withoutValues(const kube::ApiError& error) {
  if (error.lacksPermission() || contains(std::array{401, 404, 409, 429}, error.code()))
    return {error.what(), error.retry(), error.retryAfter()};
  if (error.conversionFailed()) return {"its conversion webhook fails", Retry::Later};
  // The handlers may not have taken up the revert yet.
  const Retry retry = error.mentions("strict decoding error") ? Retry::Soon : error.retry();
  if (const std::string where = error.withoutValues().what(); where != error.what())
    return {where + ". Relax the CRD's validation of that field, and restore again", retry};
  return {
      fmt::format("the API server refuses it (HTTP {}); its reason is not shown, since it may quote values",
                  error.code()),
      retry};
}

void patiently(const Context& context, const std::function<void()>& work) {
  Backoff backoff(Duration(20), std::chrono::seconds(5));
  for (int attempt = 1;; ++attempt) {
    try {
      try {
        return work();
      } catch (const kube::ApiError& error) {
        throw withoutValues(error);
      }
    } catch (const RemoteError& error) {
      if (error.retry() != Retry::Soon || attempt == kAttemptsPerObject) throw;
      context.clock.sleepFor(backoff.next(error.retryAfter()), context.stop);
    }
  }
}

/// What became of each object. Only those that need a look are named, since there may be 100,000.
class Tally {
 public:
  explicit Tally(const schema::Crd& crd) : crd_(crd) {}

  void add(const Json& object, const Restored& restored) {
    const std::scoped_lock lock(mutex_);
    const ObjectId id = crd_.idOf(object);
    // An object comes once for each version that it was saved in.
    bool& written = written_[std::hash<std::string>()(id.qualifiedName())];
    written = written || restored.what == Restored::What::Written;
    if (restored.what == Restored::What::Gone) {
      note(object, Outcome::skipped("it was deleted or replaced since the backup"));
    } else if (!restored.conflicts.empty()) {
      note(object, {.action = written ? Action::Configured : Action::Skipped,
                    .message = "conflict: " + join(restored.conflicts, "; ")});
    }
  }

  void fail(const Json& object, const RemoteError& error) {
    const std::scoped_lock lock(mutex_);
    written_.try_emplace(std::hash<std::string>()(crd_.idOf(object).qualifiedName()));
    note(object, Outcome::failed(error));
  }

  Report report(bool createsCrd, bool dryRun) {
    const auto written = static_cast<std::size_t>(
        std::ranges::count_if(written_, [](const auto& object) { return object.second; }));
    const Outcome outcome{.action = createsCrd    ? Action::Created
                                    : written > 0 ? Action::Configured
                                                  : Action::Unchanged,
                          .message = fmt::format("{} {} of {}", dryRun ? "would restore" : "restored",
                                                 written, countOf(written_.size(), "object"))};
    Report report{.kind = dryRun ? Report::Kind::Diff : Report::Kind::Done,
                  .objects = {reportOn(ObjectId::ofCrd(crd_.name), "v1", "", outcome)}};
    if (!noted_.empty())
      report.warnings.push_back(countOf(noted_.size(), "object") + " not restored in full");
    while (!noted_.empty()) report.objects.push_back(std::move(noted_.extract(noted_.begin()).mapped()));
    return report;
  }

 private:
  void note(const Json& object, const Outcome& outcome) {
    const ObjectId id = crd_.idOf(object);
    ObjectReport& report = noted_[id];
    if (report.state != State::Failed) report = reportOn(id, schema::versionOfObject(object), "", outcome);
  }

  const schema::Crd& crd_;
  std::mutex mutex_;
  std::unordered_map<std::size_t, bool> written_;  ///< By the hash of the name.
  std::map<ObjectId, ObjectReport> noted_;
};

void visitEntries(const Archive& archive, const std::string& activity,
                  const std::function<void(const Entry&)>& visit) {
  log::Progress progress(activity, archive.info().objects);
  archive.forEachBatch([&](const std::vector<Entry>& batch) {
    parallelFor(batch.size(), kRequestsInFlight, [&](std::size_t index) {
      visit(batch[index]);
      progress.advance();
    });
  });
}

/// Finds the entries in a version that is kept but not served, whose objects were saved in a served one too.
class UnservedTwins {
 public:
  UnservedTwins(const Destination& destination, const Archive& archive) : destination_(destination) {
    if (std::ranges::all_of(destination.crd.versions, &schema::Version::served)) return;
    archive.forEachBatch([&](const std::vector<Entry>& batch) {
      for (const Entry& entry : batch) {
        if (!destination.versionFor(entry.object).empty()) served_.insert(hashOf(entry));
      }
    });
  }

  [[nodiscard]] bool has(const Entry& entry) const {
    return destination_.versionFor(entry.object).empty() &&
           destination_.crd.find(schema::versionOfObject(entry.object)) != nullptr &&
           served_.contains(hashOf(entry));
  }

 private:
  [[nodiscard]] std::size_t hashOf(const Entry& entry) const {
    return std::hash<std::string>()(destination_.crd.idOf(entry.object).qualifiedName());
  }

  const Destination& destination_;
  std::unordered_set<std::size_t> served_;
};

bool webhookDropsValues(const Destination& destination, const Entry& entry) {
  bool keeps = true;
  try {
    patiently(destination.context, [&] { keeps = serverWouldKeep(destination, entry); });
  } catch (const RemoteError& error) {
    log::debug("the check before the restore failed, so the restore's own write will show any problem: {}",
               error.what());
  }
  return !keeps;
}

void requireRoom(const Destination& destination, const Archive& archive, const UnservedTwins& twins) {
  const bool asksServer = destination.crd.convertsByWebhook && !archive.isOfDeletion();
  visitEntries(archive, "checking the backup", [&](const Entry& entry) {
    throwIfStopped(destination.context.stop);
    if (twins.has(entry)) return;
    std::string why = destination.whyItCannotHold(entry);
    if (why.empty() && asksServer && webhookDropsValues(destination, entry))
      why = "its conversion webhook drops or changes them";
    if (why.empty()) return;
    throw Error(fmt::format("{} can't hold the saved values: {}. Revert that change of the CRD first",
                            destination.crd.name, why));
  });
}

Json readCrd(const Context& context, const Archive& archive) {
  const std::string name = archive.info().crd;
  Json live;
  retryTransient(context.clock, context.stop, [&] {
    live = context.reader.get(kube::Resource::crds().path("", name), context.stop).value_or(nullptr);
    context.reader.serverVersion(context.stop);
  });
  if (at(live, "metadata").contains("deletionTimestamp"))
    throw Error(name + " is still being deleted; restore it once it is gone");
  if (live.is_null() && !archive.isOfDeletion())
    throw Error(name + " does not exist, so it can't hold the saved values. Revert its deletion first");
  return live;
}

}  // namespace

Report restore(const Context& context, kube::Writer* writer, const std::string& name, bool overwrite) {
  const std::unique_ptr<Store> store = openStore(context);
  const Archive archive(*store, name);
  Json crd = readCrd(context, archive);
  const bool createsCrd = crd.is_null();
  if (createsCrd) crd = archive.definition();
  const Destination destination(context, writer, crd, overwrite);
  const UnservedTwins twins(destination, archive);
  requireRoom(destination, archive, twins);
  if (writer != nullptr) {
    if (createsCrd) recreateCrd(context, *writer, crd);
    std::vector<std::string> missing;
    waitForCrds(context, {destination.crd.name}, missing);
  }

  Tally tally(destination.crd);
  const auto attempt = [&](const Entry& entry, const std::function<Restored()>& work) {
    try {
      patiently(context, [&] { tally.add(entry.object, work()); });
    } catch (const RemoteError& error) {
      if (error.retry() == Retry::Soon) throw;
      tally.fail(entry.object, error);
    }
  };
  const auto hasOwners = [](const Entry& entry) {
    return !at(entry.object, "metadata", "ownerReferences").empty();
  };
  std::atomic<bool> ownersFollow = false;
  visitEntries(archive, "restoring " + destination.crd.name, [&](const Entry& entry) {
    if (archive.isOfDeletion() && writer != nullptr && hasOwners(entry)) ownersFollow = true;
    attempt(entry, [&] {
      if (createsCrd && writer == nullptr) return Restored{Restored::What::Written};
      if (twins.has(entry))
        return Restored{.conflicts = {"the values that only " + schema::versionOfObject(entry.object) +
                                      " has are not restored; serve that version, and restore again"}};
      return archive.isOfDeletion() ? recreateObject(destination, entry, false)
                                    : restoreValuesOf(destination, entry);
    });
  });
  if (ownersFollow) {
    visitEntries(archive, "restoring owners", [&](const Entry& entry) {
      if (hasOwners(entry)) attempt(entry, [&] { return recreateObject(destination, entry, true); });
    });
  }
  return tally.report(createsCrd, writer == nullptr);
}

}  // namespace crdsync::backup
