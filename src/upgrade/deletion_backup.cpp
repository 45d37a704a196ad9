#include "upgrade/deletion_backup.h"

#include "core/log.h"

namespace crdsync::upgrade {
namespace {

kube::Resource objectsOf(const Json& crd) {
  const schema::Crd outline = schema::Crd::outline(crd);
  if (outline.readableVersion().empty()) throw RemoteError("the CRD serves no version", Retry::Later);
  return kube::Resource::of(outline, outline.readableVersion());
}

}  // namespace

DeletionBackup::DeletionBackup(const Context& context, const backup::Keeper& keeper, const Json& crd)
    : watch_(context, objectsOf(crd), kube::View::Full),
      recorder_(context, keeper, backup::nameFor(crd, "deletion"), crd,
                {.reason = "confirmed deletion of the CRD", .ofDeletion = true}) {
  log::Progress progress("backing up " + stringAt(crd, "metadata", "name"));
  const auto onPage = [&](const Json& objects) {
    save(elementsOf(objects));
    progress.advance(objects.size());
  };
  context.reader.list(objectsOf(crd).path(), {}, onPage, context.stop);
  recorder_.seal();
  catchUp();
}

void DeletionBackup::save(const std::vector<Json>& objects) {
  for (const Json& object : objects) {
    if (!at(object, "metadata").contains("deletionTimestamp")) recorder_.add({object, {.whole = true}});
  }
}

void DeletionBackup::catchUp() {
  save(watch_.takeObjects(""));
  recorder_.seal();
}

void DeletionBackup::follow(const std::function<void()>& deleteCrd) {
  watch_.expectDeletion();
  deleteCrd();
  while (watch_.awaitProgress()) catchUp();
  catchUp();
}

}  // namespace crdsync::upgrade
