#include "sync/record_store.h"

#include <fmt/format.h>

#include "core/backoff.h"

namespace crdsync::sync {
namespace {

// Enough for a passing fault. An admission webhook that stays down must not hold up the CRDs that it may
// need.
constexpr int kRecordAttempts = 4;

std::string recordPath(const SetId& set) {
  return kube::Resource::core("configmaps").path(set.ns, set.objectName());
}

}  // namespace

void RecordStore::load(const Context& context) {
  readable_ = attempt(context, "read", [&] { read(context); });
}

bool RecordStore::update(const Context& context, kube::Writer& writer,
                         const std::function<void(Record&)>& change) {
  bool stale = false;
  return readable_ && attempt(context, "written", [&] {
           if (std::exchange(stale, true)) read(context);
           Record changed = record_;
           change(changed);
           if (changed != (exists() ? record_ : Record())) write(context, writer, std::move(changed));
         });
}

void RecordStore::remove(const Context& context, kube::Writer& writer) {
  writer.remove(recordPath(context.policy.set), {{"uid", uid_}, {"resourceVersion", resourceVersion_}},
                context.stop);
}

void RecordStore::read(const Context& context) {
  const Json stored = context.reader.get(recordPath(context.policy.set), context.stop).value_or(nullptr);
  const std::string& version = stringAt(stored, "metadata", "resourceVersion");
  if (version == resourceVersion_) return;
  // If someone deleted it, what we remember is written again, so that nothing is orphaned.
  if (!stored.is_null()) record_ = Record::fromConfigMap(stored);
  resourceVersion_ = version;
  uid_ = stringAt(stored, "metadata", "uid");
}

void RecordStore::write(const Context& context, kube::Writer& writer, Record changed) {
  const SetId& set = context.policy.set;
  Json configMap = changed.toConfigMap(set);
  configMap["metadata"]["resourceVersion"] = resourceVersion_;
  const Json stored =
      resourceVersion_.empty()
          ? writer.create(kube::Resource::core("configmaps").path(set.ns), configMap, context.stop)
          : writer.replace(recordPath(set), configMap, context.stop);
  record_ = std::move(changed);
  resourceVersion_ = stringAt(stored, "metadata", "resourceVersion");
  uid_ = stringAt(stored, "metadata", "uid");
}

bool RecordStore::attempt(const Context& context, const char* verb, const std::function<void()>& operation) {
  const auto giveUp = [&](const Error& error) {
    const SetId& set = context.policy.set;
    problem_ = fmt::format("the record {}/{} can't be {}: {}", set.ns, set.objectName(), verb, error.what());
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
