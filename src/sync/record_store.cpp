#include "sync/record_store.h"

#include <fmt/format.h>

#include "core/backoff.h"
#include "set/record_parts.h"

namespace crdsync::sync {
namespace {

// Enough for a passing fault. An admission webhook that stays down must not hold up the CRDs that it may
// need.
constexpr int kRecordAttempts = 4;

std::string recordPath(const SetId& set) {
  return kube::Resource::core("configmaps").path(set.ns, set.objectName());
}

bool isCurrent(const Context& context, const std::string& resourceVersion) {
  const auto stored = context.reader.get(recordPath(context.policy.set), context.stop, kube::View::Metadata);
  return stringAt(stored.value_or(nullptr), "metadata", "resourceVersion") == resourceVersion;
}

}  // namespace

void RecordStore::load(const Context& context) {
  readable_ = false;
  readable_ = attempt(context, "read", [&] { read(context); });
}

void RecordStore::rebuildIfDamaged() { readable_ = readable_ || damaged_; }

bool RecordStore::update(const Context& context, kube::Writer& writer,
                         const std::function<void(Record&)>& change) {
  bool stale = false;
  return readable_ && attempt(context, "written", [&] {
           if (std::exchange(stale, true)) read(context);
           Record changed = record_;
           change(changed);
           if (damaged_ || changed != (exists() ? record_ : Record()))
             write(context, writer, std::move(changed));
         });
}

void RecordStore::remove(const Context& context, kube::Writer& writer) {
  writer.remove(recordPath(context.policy.set), {{"uid", uid_}, {"resourceVersion", resourceVersion_}},
                context.stop);
  removeRecordParts(context, writer);
}

void RecordStore::read(const Context& context) {
  const bool wasDamaged = std::exchange(damaged_, false);
  expired_ = expired_ || wasDamaged;
  while (true) {
    const Json stored = context.reader.get(recordPath(context.policy.set), context.stop).value_or(nullptr);
    const std::string& version = stringAt(stored, "metadata", "resourceVersion");
    if (version == resourceVersion_ && (!expired_ || stored.is_null())) return;
    if (stored.is_null()) {
      // What we remember is written again, so that nothing is orphaned.
      noteDeleted();
      parts_ = {};
    } else if (!decode(context, stored)) {
      continue;
    }
    resourceVersion_ = version;
    uid_ = stringAt(stored, "metadata", "uid");
    expired_ = false;
    if (damaged_) throw DamagedRecord(loss_);
    return;
  }
}

bool RecordStore::decode(const Context& context, const Json& stored) {
  const Record::PartsIndex index = Record::partsNamedBy(stored);
  const Record::Parts parts = getRecordParts(context, index);
  try {
    record_ = Record::fromConfigMap(stored, parts);
    parts_ = index;
    loss_.clear();
  } catch (const DamagedRecord& damage) {
    if (!isCurrent(context, stringAt(stored, "metadata", "resourceVersion"))) return false;
    record_.salvage(stored, parts);
    parts_ = {.slot = index.slot};
    loss_ = damage.what();
    damaged_ = true;
  }
  return true;
}

void RecordStore::write(const Context& context, kube::Writer& writer, Record changed) {
  const SetId& set = context.policy.set;
  auto [configMap, parts] = changed.store(set, parts_);
  const Record::PartsIndex index = Record::partsNamedBy(configMap);
  writeRecordParts(context, writer, index.slot, parts, [&] {
    if (!isCurrent(context, resourceVersion_))
      throw kube::ApiError(409, {{"message", "someone else is writing it"}});
  });
  configMap["metadata"]["resourceVersion"] = resourceVersion_;
  const Json stored =
      resourceVersion_.empty()
          ? writer.create(kube::Resource::core("configmaps").path(set.ns), configMap, context.stop)
          : writer.replace(recordPath(set), configMap, context.stop);
  record_ = std::move(changed);
  parts_ = index;
  damaged_ = false;
  if (!loss_.empty()) rebuilt_ = std::exchange(loss_, "");
  resourceVersion_ = stringAt(stored, "metadata", "resourceVersion");
  uid_ = stringAt(stored, "metadata", "uid");
}

bool RecordStore::attempt(const Context& context, const char* verb, const std::function<void()>& operation) {
  const auto giveUp = [&](const Error& error) {
    const SetId& set = context.policy.set;
    problem_ = fmt::format("the record {}/{} can't be {}: {}", set.ns, set.objectName(), verb, error.what());
    if (damaged_ && !readable_) problem_ += "; the next apply rebuilds it";
    return false;
  };
  Backoff backoff = Backoff::forFailures();
  for (int attempts = 1;; ++attempts) {
    try {
      operation();
      problem_.clear();
      return true;
    } catch (const kube::ApiError& error) {
      const bool aboutTheServer = error.code() == 401 || error.code() == 429 || error.code() > 500 ||
                                  (error.code() == 404 && !error.objectNotFound());
      if (aboutTheServer) throw;
      if (error.retry() != Retry::Soon || attempts == kRecordAttempts) return giveUp(error);
      if (error.code() != 409) context.clock.sleepFor(backoff.next(error.retryAfter()), context.stop);
    } catch (const RemoteError&) {
      throw;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      return giveUp(error);
    }
  }
}

}  // namespace crdsync::sync
