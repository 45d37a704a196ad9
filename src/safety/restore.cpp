#include "safety/restore.h"

#include <algorithm>
#include <string>

#include "core/keys.h"
#include "ssa/field_set.h"
#include "ssa/local_merge.h"

namespace crdsync::safety {
namespace {

constexpr int kAttempts = 20;

/// The item of `list` that was once `saved[index]`. Items may have been added or moved since.
Json* successorOf(Json& list, const Json& saved, std::size_t index) {
  if (!list.is_array()) return nullptr;
  const auto isWhatIsLeft = [&](const Json& item) { return ssa::holdsAll(saved[index], item); };
  if (index < list.size() && isWhatIsLeft(list[index])) return &list[index];
  if (std::count_if(list.begin(), list.end(), isWhatIsLeft) == 1)
    return &*std::find_if(list.begin(), list.end(), isWhatIsLeft);
  return list.size() == saved.size() ? &list[index] : nullptr;
}

/// False if the place has been edited.
bool restoreValue(Json& current, const Json& saved, const Loss& loss, bool overwrite) {
  Json* parent = &current;
  FieldPath here;
  for (const FieldPath::Step& step : loss.location.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    const Json& savedParent = *valueAt(saved, here);
    here = std::move(here) / step;
    if (here == loss.location && key != nullptr && parent->is_object() && !parent->contains(*key)) {
      (*parent)[*key] = *valueAt(saved, here);
      return true;
    }
    parent = key == nullptr           ? successorOf(*parent, savedParent, std::get<std::size_t>(step))
             : parent->contains(*key) ? &(*parent)[*key]
                                      : nullptr;
    if (parent == nullptr) return false;
  }
  if (overwrite || (loss.remnant && *parent == *loss.remnant)) *parent = *valueAt(saved, here);
  return *parent == *valueAt(saved, here);
}

}  // namespace

std::vector<FieldPath> restoreValues(Json& current, const Json& saved, const std::vector<Loss>& losses,
                                     bool overwrite) {
  std::vector<FieldPath> edited;
  for (const Loss& loss : losses) {
    if (valueAt(saved, loss.location) != nullptr && !restoreValue(current, saved, loss, overwrite))
      edited.push_back(loss.location);
  }
  return edited;
}

std::vector<FieldPath> restoreLive(const Context& context, kube::Writer& writer, const schema::Crd& crd,
                                   const Json& saved, const std::vector<Loss>& losses) {
  const schema::Version& version = *crd.find(schema::versionOfObject(saved));
  const std::string path = kube::Resource::of(crd, version.name).path(crd.idOf(saved));
  for (int attempt = 1;; ++attempt) {
    const auto current = context.reader.get(path, context.stop);
    if (!current || at(*current, "metadata", "uid") != at(saved, "metadata", "uid")) return {};
    Json restored = *current;
    std::vector<FieldPath> edited = restoreValues(restored, saved, losses);
    Json patch = ssa::mergePatchBetween(*current, restored);
    Json revision = at(*current, "metadata", "resourceVersion");
    // Without strictness, the server would answer 200 to a field that it then drops.
    const auto send = [&](const std::string& target, Json change) {
      change["metadata"]["resourceVersion"] = revision;
      const std::string strict = kube::withQuery(target, {{"fieldValidation", "Strict"}});
      revision = at(writer.mergePatch(strict, change, keys::kRestoreManager, context.stop), "metadata",
                    "resourceVersion");
    };
    try {
      if (version.hasStatusSubresource && patch.contains("status")) {
        send(path + "/status", {{"status", patch["status"]}});
        patch.erase("status");
      }
      if (!patch.empty()) send(path, patch);
      return edited;
    } catch (const kube::ApiError& error) {
      if (error.code() != 409 || attempt == kAttempts) throw;
    }
  }
}

}  // namespace crdsync::safety
