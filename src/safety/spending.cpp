#include "safety/spending.h"

#include "core/keys.h"
#include "core/log.h"

namespace crdsync::safety {

void recordSpent(const Context& context, kube::Writer& writer, const std::string& crdName,
                 const StandingAccepts& accepts, const std::set<std::string>& keys,
                 const std::vector<std::string>& changes) {
  constexpr int kTries = 5;
  const std::string path = kube::Resource::crds().path("", crdName);
  for (int attempt = 1; !keys.empty(); ++attempt) {
    try {
      const Json live = context.reader.fetch(path, context.stop, kube::View::Metadata);
      UpgradeNotes notes = UpgradeNotes::of(live);
      const auto before = notes.spent;
      accepts.spend(notes, keys, changes);
      // A change of the CRD that is under way spends them itself, and still needs them.
      if (notes.spent == before || notes.isUnderWay() || !notes.backup.empty()) return;
      const Json metadata = {{"resourceVersion", at(live, "metadata", "resourceVersion")},
                             {"annotations", {{keys::kUpgrade, notes.text()}}}};
      writer.mergePatch(path, {{"metadata", metadata}}, keys::kStatusManager, context.stop);
      return;
    } catch (const RemoteError& error) {
      if (error.retry() == Retry::Soon && attempt < kTries) continue;
      log::warn(
          "{}: could not record that its accepts are used up; remove them, or they will let a later change "
          "through too: {}",
          crdName, error.what());
      return;
    }
  }
}

}  // namespace crdsync::safety
