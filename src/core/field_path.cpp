#include "core/field_path.h"

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace crdsync {

namespace {

/// Null for a step that `value` lacks, and for a wildcard.
const Json* childAt(const Json& value, const FieldPath::Step& step) {
  if (const auto* key = std::get_if<std::string>(&step))
    return value.contains(*key) ? &member(value, *key) : nullptr;
  const auto* index = std::get_if<std::size_t>(&step);
  return index != nullptr && *index < elementsOf(value).size() ? &value[*index] : nullptr;
}

void collectLocations(const Json& value, const FieldPath& here, const FieldPath& pattern,
                      std::vector<FieldPath>& found) {
  if (here.steps().size() == pattern.steps().size()) {
    found.push_back(here);
    return;
  }
  const FieldPath::Step& step = pattern.steps()[here.steps().size()];
  if (step == FieldPath::Step(FieldPath::Any::Key)) {
    for (const auto& [key, child] : membersOf(value)) collectLocations(child, here / key, pattern, found);
  } else if (step == FieldPath::Step(FieldPath::Any::Item)) {
    for (std::size_t index = 0; index < elementsOf(value).size(); ++index)
      collectLocations(value[index], here / index, pattern, found);
  } else if (const Json* child = childAt(value, step)) {
    collectLocations(*child, here / step, pattern, found);
  }
}

}  // namespace

const Json* valueAt(const Json& object, const FieldPath& location) {
  const Json* value = &object;
  for (const FieldPath::Step& step : location.steps()) {
    if (value != nullptr) value = childAt(*value, step);
  }
  return value;
}

Json* valueAt(Json& object, const FieldPath& location) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it points into `object`, which is not const.
  return const_cast<Json*>(valueAt(std::as_const(object), location));
}

void eraseValueAt(Json& object, const FieldPath& location) {
  Json& parent = *valueAt(object, location.parent());
  if (const auto* index = std::get_if<std::size_t>(&location.steps().back())) {
    parent.erase(*index);
  } else {
    parent.erase(std::string(location.lastKey()));
  }
}

std::vector<FieldPath> locationsIn(const Json& object, const FieldPath& pattern) {
  std::vector<FieldPath> found;
  collectLocations(object, {}, pattern, found);
  return found;
}

FieldPath FieldPath::ofKeys(std::string_view dotted) {
  FieldPath path;
  for (std::string& key : split(dotted, '.')) {
    if (!key.empty()) path.steps_.emplace_back(std::move(key));
  }
  return path;
}

std::string_view FieldPath::lastKey() const {
  const auto* key = isRoot() ? nullptr : std::get_if<std::string>(&steps_.back());
  return key == nullptr ? std::string_view() : *key;
}

FieldPath FieldPath::parent() const {
  FieldPath above = *this;
  if (!isRoot()) above.steps_.pop_back();
  return above;
}

bool FieldPath::isWithin(const FieldPath& ancestor) const {
  return std::ranges::mismatch(ancestor.steps_, steps_).in1 == ancestor.steps_.end();
}

FieldPath FieldPath::below(const FieldPath& ancestor) const {
  FieldPath rest;
  rest.steps_.assign(steps_.begin() + std::ssize(ancestor.steps_), steps_.end());
  return rest;
}

std::string FieldPath::text() const {
  std::string text;
  for (const Step& step : steps_) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      text += "." + *key;
    } else if (const auto* index = std::get_if<std::size_t>(&step)) {
      text += "[" + std::to_string(*index) + "]";
    } else {
      text += std::get<Any>(step) == Any::Key ? ".*" : "[*]";
    }
  }
  return text.starts_with('.') ? text : "." + text;
}

std::vector<std::string> textsOf(const std::vector<FieldPath>& paths) {
  std::vector<std::string> texts(paths.size());
  std::ranges::transform(paths, texts.begin(), &FieldPath::text);
  return texts;
}

}  // namespace crdsync
