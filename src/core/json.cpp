#include "core/json.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/text.h"

namespace crdsync {
namespace {

// The server adds levels of its own, such as lists and managedFields, around what a manifest may hold.
constexpr std::size_t kReplyDepth = 2 * limits::kNestingDepth + 16;

// nlohmann parses any depth, but copies and dumps recursively.
bool isDeeperThan(const Json& value, std::size_t levels) {
  if (!value.is_structured()) return false;
  if (levels == 0) return true;
  return std::any_of(value.begin(), value.end(),
                     [&](const Json& child) { return isDeeperThan(child, levels - 1); });
}

}  // namespace

const Json& member(const Json& value, std::string_view key) {
  static const Json null;
  if (!value.is_object()) return null;
  const auto& members = value.get_ref<const Json::object_t&>();
  const auto found = members.find(key);
  return found == members.end() ? null : found->second;
}

const std::string& asString(const Json& value) {
  static const std::string empty;
  return value.is_string() ? value.get_ref<const std::string&>() : empty;
}

const Json::array_t& elementsOf(const Json& value) {
  static const Json::array_t none;
  return value.is_array() ? value.get_ref<const Json::array_t&>() : none;
}

const Json::object_t& membersOf(const Json& value) {
  static const Json::object_t none;
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

// The API server parses an apply body as YAML, which refuses a raw U+007F and escaped surrogate pairs,
// and reads a raw U+0085 as a space. So: escape what is special, and leave the rest as UTF-8.
std::string toJsonText(const Json& value, int indent) {
  return escapeUnprintable(value.dump(indent, ' ', false, Json::error_handler_t::replace), "\n");
}

std::string asValidUtf8(std::string_view text) { return asString(Json::parse(toJsonText(text))); }

Json parseJson(std::string_view text) {
  // A tree may take thirty times the memory of its text. Each value follows one of these characters.
  const auto startsValue = [](char character) {
    return character == ',' || character == '[' || character == '{';
  };
  if (text.size() > limits::kDocumentValues &&
      std::cmp_greater(std::ranges::count_if(text, startsValue), limits::kDocumentValues))
    throw Error(fmt::format("JSON with more than the limit of {} values", limits::kDocumentValues));
  Json value = Json::parse(text, nullptr, false);
  if (value.is_discarded()) throw Error("not valid JSON");
  if (isDeeperThan(value, kReplyDepth)) {
    throw Error(fmt::format("JSON nested deeper than the limit of {} levels", kReplyDepth));
  }
  return value;
}

}  // namespace crdsync
