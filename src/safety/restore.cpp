#include "safety/restore.h"

#include <algorithm>
#include <functional>
#include <string>

#include "core/keys.h"
#include "ssa/field_set.h"

namespace crdsync::safety {
namespace {

constexpr int kAttempts = 20;

struct Restoration {
  const Json& saved;
  const std::vector<Loss>& losses;
  const schema::Node& root;
  bool overwrite;
};

/// The item of `list` that was once at `place`. Items may have been added, moved or edited since.
Json* successorOf(Json& list, const FieldPath& place, const schema::Node* listSchema,
                  const Restoration& restoration) {
  if (!list.is_array()) return nullptr;
  const std::size_t index = std::get<std::size_t>(place.steps().back());
  const Json& item = *valueAt(restoration.saved, place);
  const auto isAtStake = [&](const std::string& key) {
    return std::ranges::any_of(restoration.losses,
                               [&](const Loss& loss) { return loss.location.isWithin(place / key); });
  };
  if (listSchema != nullptr && !listSchema->listKeys.empty() &&
      std::ranges::none_of(listSchema->listKeys, isAtStake)) {
    const auto found = listSchema->indexOfItem(list, item);
    return found ? &list[*found] : nullptr;
  }
  const auto untouchedPartOf = [&](const Json& whole) {
    Json part = whole.is_object() ? Json::object() : whole;
    for (const auto& [key, value] : membersOf(whole)) {
      if (!isAtStake(key)) part[key] = value;
    }
    return part;
  };
  const std::function<bool(const Json&)> isWhatIsLeft = [&](const Json& other) {
    return ssa::holdsAll(item, untouchedPartOf(other));
  };
  // As when another backup has been restored into it.
  const std::function<bool(const Json&)> hasOnlyGained = [&](const Json& other) {
    return !untouchedPartOf(item).empty() && ssa::holdsAll(other, untouchedPartOf(item));
  };
  if (index < list.size() && isWhatIsLeft(list[index])) return &list[index];
  for (const auto& fits : {isWhatIsLeft, hasOnlyGained}) {
    if (std::count_if(list.begin(), list.end(), fits) == 1)
      return &*std::find_if(list.begin(), list.end(), fits);
  }
  // Its position alone does not show whose values these are, unless the whole item is what was lost.
  const bool trustsIndex = restoration.overwrite || contains(restoration.losses, place, &Loss::location);
  return trustsIndex && list.size() == valueAt(restoration.saved, place.parent())->size() ? &list[index]
                                                                                          : nullptr;
}

/// What has become of the value that was saved at `location`, or null.
Json* successorAt(Json& current, const FieldPath& location, const Restoration& restoration) {
  Json* value = &current;
  FieldPath here;
  for (const FieldPath::Step& step : location.steps()) {
    value = std::holds_alternative<std::string>(step)
                ? valueAt(*value, {step})
                : successorOf(*value, here / step, restoration.root.descendant(here), restoration);
    if (value == nullptr) return nullptr;
    here = std::move(here) / step;
  }
  return value;
}

/// False if the place has been edited.
bool restoreValue(Json& current, const Loss& loss, const Restoration& restoration) {
  const Json& saved = *valueAt(restoration.saved, loss.location);
  Json* value = successorAt(current, loss.location, restoration);
  if (value != nullptr) {
    if (restoration.overwrite || (loss.remnant && *value == *loss.remnant)) *value = saved;
    return *value == saved;
  }
  const auto* key = std::get_if<std::string>(&loss.location.steps().back());
  Json* parent = successorAt(current, loss.location.parent(), restoration);
  if (key == nullptr || parent == nullptr || !parent->is_object()) return false;
  (*parent)[*key] = saved;
  return true;
}

void takeOutDefault(Json& current, const Loss& loss, const Restoration& restoration) {
  if (!loss.remnant || valueAt(restoration.saved, loss.location.parent()) == nullptr) return;
  Json* parent = successorAt(current, loss.location.parent(), restoration);
  if (parent != nullptr && member(*parent, loss.location.lastKey()) == *loss.remnant)
    eraseAt(*parent, loss.location.lastKey());
}

}  // namespace

std::vector<FieldPath> restoreValues(Json& current, const Json& saved, const std::vector<Loss>& losses,
                                     const schema::Node& root, bool overwrite) {
  const Restoration restoration{saved, losses, root, overwrite};
  std::vector<FieldPath> edited;
  for (const Loss& loss : losses) {
    if (valueAt(saved, loss.location) == nullptr) {
      takeOutDefault(current, loss, restoration);
    } else if (!restoreValue(current, loss, restoration)) {
      edited.push_back(loss.location);
    }
  }
  return edited;
}

std::vector<FieldPath> restoreLive(const Context& context, kube::Writer& writer, const schema::Crd& crd,
                                   const Json& saved, const std::vector<Loss>& losses) {
  const schema::Version& version = *crd.find(schema::versionOfObject(saved));
  const std::string path = kube::Resource::of(crd, version.name).path(crd.idOf(saved));
  schema::Patterns patterns;
  const schema::Admission schema(version, patterns);
  for (int attempt = 1;; ++attempt) {
    const auto current = context.reader.get(path, context.stop);
    if (!current || at(*current, "metadata", "uid") != at(saved, "metadata", "uid")) return {};
    Json restored = *current;
    std::vector<FieldPath> edited = restoreValues(restored, saved, losses, schema.root());
    // Without strictness, the server would answer 200 to a field that it then drops.
    const auto send = [&](const std::string& target) {
      return writer.overwrite(kube::strictly(target), restored, keys::kRestoreManager, context.stop);
    };
    try {
      Json stored = *current;
      if (version.hasStatusSubresource && at(restored, "status") != at(stored, "status")) {
        const Json revision = at(send(path + "/status"), "metadata", "resourceVersion");
        stored["status"] = at(restored, "status");
        stored["metadata"]["resourceVersion"] = restored["metadata"]["resourceVersion"] = revision;
      }
      if (restored != stored) send(path);
      return edited;
    } catch (const kube::ApiError& error) {
      if (error.code() != 409 || attempt == kAttempts) throw;
    }
  }
}

}  // namespace crdsync::safety
