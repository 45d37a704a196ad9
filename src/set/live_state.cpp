#include "set/live_state.h"

#include "core/keys.h"
#include "ssa/ownership.h"

namespace crdsync {

LiveState LiveState::of(const Json& metadata) {
  const Json& annotations = at(metadata, "annotations");
  const Json& entries = at(metadata, "managedFields");
  const auto ourEntry = std::find_if(entries.begin(), entries.end(), ssa::isOurEntry);
  const Json& ours = ourEntry == entries.end() ? at(metadata, "") : at(*ourEntry, "fieldsV1");
  const bool terminating = metadata.contains("deletionTimestamp");
  const Json& labels = at(metadata, "labels");
  Json watched = Json::array({at(metadata, "uid"), ours, terminating, at(metadata, "generation")});
  for (const auto& [map, field] :
       {std::pair(&labels, "f:labels"), std::pair(&annotations, "f:annotations")}) {
    for (const auto& [key, value] : membersOf(*map)) {
      if (ours.is_null() || key.starts_with("crdsync.io/") ||
          at(ours, "f:metadata", field).contains("f:" + key))
        watched.push_back(Json::array({key, value}));
    }
  }
  const std::hash<Json> hash;
  return {.uid = stringAt(metadata, "uid"),
          .resourceVersion = stringAt(metadata, "resourceVersion"),
          .created = stringAt(metadata, "creationTimestamp"),
          .generation = at(metadata, "generation").is_number_integer()
                            ? at(metadata, "generation").get<std::int64_t>()
                            : 0,
          .labelledSet = SetId::labelledOn(metadata),
          .labelsApplied = ssa::appliedLabel(metadata, keys::kSet),
          .state = stringAt(annotations, keys::kState),
          .message = stringAt(annotations, keys::kMessage),
          .revision = stringAt(annotations, keys::kRevision),
          .digest = stringAt(annotations, keys::kDigest),
          .release = schema::Release::of(metadata),
          .paused = stringAt(annotations, keys::kPaused) == "true",
          .terminating = terminating,
          .neverPrune = stringAt(annotations, keys::kPrune) == "never",
          // One that came with a manifest, as in an export, is nobody's word on this deletion.
          .deletionConfirmed =
              stringAt(annotations, keys::kConfirmDeletion) == "true" &&
              !at(ours, "f:metadata", "f:annotations").contains(std::string("f:") + keys::kConfirmDeletion),
          .gardenerProtected = stringAt(metadata, "labels", keys::kGardenerProtected) == "true",
          .fingerprint = {hash(watched), hash(labels) ^ hash(annotations)}};
}

}  // namespace crdsync
