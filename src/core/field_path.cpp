#include "core/field_path.h"

#include <algorithm>

namespace crdsync {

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
