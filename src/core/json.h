#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace crdsync {

using Json = nlohmann::json;

/// The member `key`, or null if `value` is no object or lacks it. Iterating over null visits nothing.
const Json& member(const Json& value, std::string_view key);

/// The value at a path of keys, or null.
template <class... Keys>
const Json& at(const Json& value, const Keys&... keys) {
  const Json* current = &value;
  ((current = &member(*current, keys)), ...);
  return *current;
}

/// The string, or "" for any other value.
const std::string& asString(const Json& value);

template <class... Keys>
const std::string& stringAt(const Json& value, const Keys&... keys) {
  return asString(at(value, keys...));
}

template <class... Keys>
bool isTrueAt(const Json& value, const Keys&... keys) {
  const Json& found = at(value, keys...);
  return found.is_boolean() && found.get<bool>();
}

/// The elements of an array, or none for any other value.
const Json::array_t& elementsOf(const Json& value);
/// The members of an object, or none for any other value.
const Json::object_t& membersOf(const Json& value);

/// Removes the member at a path of keys, if it is there.
template <class... Keys>
void eraseAt(Json& value, std::string_view key, const Keys&... rest) {
  if (!value.is_object()) return;
  const auto found = value.find(std::string(key));
  if (found == value.end()) return;
  if constexpr (sizeof...(rest) == 0) {
    value.erase(found);
  } else {
    eraseAt(*found, rest...);
  }
}

/// JSON with sorted keys that a YAML parser reads to the same value, and that is safe for a terminal.
/// A negative `indent` gives one line.
std::string toJsonText(const Json& value, int indent = -1);

/// The text as it comes back from JSON: with each byte that is not UTF-8 replaced.
std::string asValidUtf8(std::string_view text);

/// Parses JSON from outside. Throws Error, without quoting the text, if it is malformed or nested too deeply.
Json parseJson(std::string_view text);

}  // namespace crdsync
