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

/// Is given the path of an object, and the object as last read.
using Visit = std::function<void(const std::string& path, const Json& object)>;

void visitPatiently(const Context& context, const kube::Resource& resource, kube::View view, Json object,
                    const Visit& visit) {
  const ObjectId id{.ns = stringAt(object, "metadata", "namespace"),
                    .name = stringAt(object, "metadata", "name")};
  Backoff backoff(Duration(20), std::chrono::seconds(5));
  for (int attempt = 1;; ++attempt) {
    try {
      if (attempt > 1) object = context.reader.fetch(resource.path(id), context.stop, view);
      return visit(resource.path(id), object);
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

void visitAll(const Context& context, const schema::Crd& crd, kube::View view, const std::string& activity,
              const Visit& visit) {
  const kube::Resource resource = kube::Resource::of(crd, crd.readableVersion());
  log::Progress progress(activity + " " + crd.name);
  const auto onPage = [&](const Json& items) {
    parallelFor(items.size(), kRequestsInFlight, [&](std::size_t index) {
      visitPatiently(context, resource, view, items[index], visit);
      progress.advance();
    });
  };
  context.reader.list(resource.path(), {.view = view}, onPage, context.stop);
}

}  // namespace

std::size_t rewriteObjects(const Context& context, kube::Writer& writer, const Json& liveCrd, Rewrite scope,
                           const IsStale& isStale) {
  const schema::Crd crd = schema::Crd::outline(liveCrd);
  std::optional<OwnerTranslation> translation;
  if (crd.convertsByWebhook) translation.emplace(context, liveCrd);
  const kube::View view = translation ? kube::View::Full : kube::View::Metadata;
  std::atomic<std::size_t> rewritten = 0;
  // An empty patch stores the object in the storage version. But an entry of managedFields that names a
  // version which is gone makes every later server-side apply fail, so those are rewritten too.
  visitAll(context, crd, view, "migrating", [&](const std::string& path, const Json& object) {
    Json entries = at(object, "metadata", "managedFields");
    Json change = Json::object();
    if (std::any_of(entries.begin(), entries.end(), isStale)) {
      if (translation) entries = translation->translate(object, isStale, crd.storageVersion());
      change["metadata"] = {
          {"resourceVersion", at(object, "metadata", "resourceVersion")},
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
    visitAll(context, crd, kube::View::Metadata, "trying the rewrite of",
             [&](const std::string& path, const Json& object) {
               const Json& entries = at(object, "metadata", "managedFields");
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
