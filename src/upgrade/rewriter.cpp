#include "upgrade/rewriter.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string>

#include "core/backoff.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/parallel.h"
#include "ssa/ownership.h"

namespace crdsync::upgrade {
namespace {

constexpr int kAttemptsPerObject = 8;

/// Is given the path of an object, and its metadata as last read.
using Visit = std::function<void(const std::string& path, const Json& metadata)>;

void visitPatiently(const Context& context, const kube::Resource& resource, Json metadata,
                    const Visit& visit) {
  const ObjectId id{.ns = stringAt(metadata, "namespace"), .name = stringAt(metadata, "name")};
  Backoff backoff(Duration(20), std::chrono::seconds(5));
  for (int attempt = 1;; ++attempt) {
    try {
      if (attempt > 1)
        metadata =
            at(context.reader.fetch(resource.path(id), context.stop, kube::View::Metadata), "metadata");
      return visit(resource.path(id), metadata);
    } catch (const kube::ApiError& error) {
      if (error.objectNotFound() && !error.mentions("namespaces \"")) return;
      if (error.retry() != Retry::Soon || error.conversionFailed() || attempt == kAttemptsPerObject) {
        throw RemoteError(
            fmt::format("can't rewrite {}: {}", id.qualifiedName(), error.withoutValues().what()),
            error.retry(), error.retryAfter());
      }
      context.clock.sleepFor(backoff.next(error.retryAfter()), context.stop);
    }
  }
}

void visitAll(const Context& context, const schema::Crd& crd, const std::string& activity,
              const Visit& visit) {
  const kube::Resource resource = kube::Resource::of(crd, crd.readableVersion());
  log::Progress progress(activity + " " + crd.name);
  const auto onPage = [&](const Json& items) {
    parallelFor(items.size(), kRequestsInFlight, [&](std::size_t index) {
      visitPatiently(context, resource, at(items[index], "metadata"), visit);
      progress.advance();
    });
  };
  context.reader.list(resource.path(), {.view = kube::View::Metadata}, onPage, context.stop);
}

}  // namespace

std::size_t rewriteObjects(const Context& context, kube::Writer& writer, const schema::Crd& crd,
                           Rewrite scope, const IsStale& isStale) {
  std::atomic<std::size_t> rewritten = 0;
  // An empty patch stores the object in the storage version. But an entry of managedFields that names a
  // version which is gone makes every later server-side apply fail, so those are rewritten too.
  visitAll(context, crd, "migrating", [&](const std::string& path, const Json& metadata) {
    const Json& entries = at(metadata, "managedFields");
    Json change = Json::object();
    if (std::any_of(entries.begin(), entries.end(), isStale)) {
      change["metadata"] = {
          {"resourceVersion", at(metadata, "resourceVersion")},
          {"managedFields", ssa::renameApiVersion(entries, isStale, crd.apiVersion(crd.storageVersion()))}};
    }
    if (change.empty() && scope == Rewrite::OnlyStaleManagedFields) return;
    writer.mergePatch(path, change, keys::kMigrationManager, context.stop);
    ++rewritten;
  });
  return rewritten;
}

std::size_t countStale(const Context& context, const schema::Crd& crd, const IsStale& isStale) {
  std::size_t count = 0;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items)
      count += std::ranges::any_of(elementsOf(at(item, "metadata", "managedFields")), isStale) ? 1 : 0;
  };
  context.reader.list(kube::Resource::of(crd, crd.readableVersion()).path(), {.view = kube::View::Metadata},
                      onPage, context.stop);
  return count;
}

std::optional<Outcome> rehearseRewrite(const Context& context, const schema::Crd& crd, Rewrite scope,
                                       const IsStale& isStale) {
  if (crd.readableVersion().empty()) return std::nullopt;
  try {
    visitAll(context, crd, "trying the rewrite of", [&](const std::string& path, const Json& metadata) {
      const Json& entries = at(metadata, "managedFields");
      if (scope == Rewrite::EveryObject || std::any_of(entries.begin(), entries.end(), isStale))
        context.reader.dryMergePatch(path, Json::object(), context.stop);
    });
    return std::nullopt;
  } catch (const RemoteError& error) {
    if (error.retry() == Retry::Soon) throw;
    return Outcome::held(std::string("its objects must be rewritten first, and that would fail: ") +
                         error.what());
  }
}

}  // namespace crdsync::upgrade
