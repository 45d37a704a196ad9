#include "schema/validate/validate.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.h"
#include "schema/numbers.h"

namespace crdsync::schema {
namespace {

std::size_t characterCount(const std::string& text) {
  const auto startsCharacter = [](unsigned char byte) { return (byte & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(text, startsCharacter));
}

bool isMultiple(const Json& value, double factor) {
  if (factor <= 0) return false;
  if (value.is_number_integer() && isExactInteger(factor)) {
    return value.get<std::int64_t>() % static_cast<std::int64_t>(factor) == 0;
  }
  // The server forgives rounding errors, so that 0.3 is a multiple of 0.1.
  const double quotient = value.get<double>() / factor;
  return std::abs(quotient - std::round(quotient)) <= 1e-9 * std::abs(quotient);
}

bool equalsEntry(const Json& value, const Json& entry) {
  // The server converts a scalar to the entry's type, so 1.5 passes for 1. Deeper down, not even 1.0 does.
  if (entry.is_number_integer() && value.is_number_float()) return entry == std::trunc(value.get<double>());
  return entry == value && (!entry.is_structured() || toJsonText(entry) == toJsonText(value));
}

/// Null is in no enum, even one that lists it.
bool isListed(const Json& value, const std::vector<Json>& entries) {
  return !value.is_null() &&
         std::ranges::any_of(entries, [&](const Json& entry) { return equalsEntry(value, entry); });
}

class Validation {
 public:
  void visit(const Json& value, const Node& node, const Trail& trail) {
    checkType(value, node, trail);
    if (!node.allowedValues.empty() && !isListed(value, node.allowedValues)) {
      fail(trail, "enum", "is not one of the allowed values");
    }
    if (value.is_null()) return;
    checkBranches(value, node, trail);
    if (value.is_string()) checkString(asString(value), node, trail);
    if (value.is_number()) checkNumber(value, node, trail);
    if (value.is_array()) checkArray(elementsOf(value), node, trail);
    if (value.is_object()) checkObject(value, node, trail);
  }

  std::vector<Harm> failures;

 private:
  void fail(const Trail& trail, std::string_view keyword, std::string message) {
    failures.push_back({trail.location(), keyword, std::move(message)});
  }

  void checkType(const Json& value, const Node& node, const Trail& trail) {
    if (value.is_null()) {
      if (!node.nullable && !node.types.isAny()) fail(trail, "nullable", "must not be null");
    } else if (!node.types.includes(Types::of(value))) {
      fail(trail, "type", "must be of type " + node.types.name());
    } else if (node.types.isAny() && node.format != nullptr && !value.is_string() && !value.is_array()) {
      fail(trail, "format", "must be a string in the format " + node.formatName);
    }
  }

  void checkBranches(const Json& value, const Node& node, const Trail& trail) {
    const auto accepts = [&](const Node& branch) {
      const std::vector<Harm> harms = validate(value, branch);
      for (const Harm& harm : harms) {
        if (harm.cause == kUndecided) fail(trail, kUndecided, harm.message);
      }
      return harms.empty();
    };
    if (!std::ranges::all_of(node.allOf, accepts)) fail(trail, "allOf", "must match every schema of allOf");
    if (!node.anyOf.empty() && std::ranges::none_of(node.anyOf, accepts)) {
      fail(trail, "anyOf", "must match a schema of anyOf");
    }
    if (!node.oneOf.empty() && std::ranges::count_if(node.oneOf, accepts) != 1) {
      fail(trail, "oneOf", "must match exactly one schema of oneOf");
    }
    if (node.negated && accepts(*node.negated)) fail(trail, "not", "must not match the schema of not");
  }

  void checkSize(std::size_t size, const Limits& limits, std::string_view minKeyword,
                 std::string_view maxKeyword, const Trail& trail) {
    if (limits.least && static_cast<double>(size) < *limits.least) {
      fail(trail, minKeyword, fmt::format("is below {} {}", minKeyword, *limits.least));
    }
    if (limits.most && static_cast<double>(size) > *limits.most) {
      fail(trail, maxKeyword, fmt::format("exceeds {} {}", maxKeyword, *limits.most));
    }
  }

  void checkString(const std::string& text, const Node& node, const Trail& trail) {
    if (node.length.least || node.length.most) {
      checkSize(characterCount(text), node.length, "minLength", "maxLength", trail);
    }
    if (const auto matches = node.pattern ? node.pattern->matches(text) : true; !matches) {
      fail(trail, kUndecided, "can't be evaluated: " + node.pattern->text());
    } else if (!*matches) {
      fail(trail, "pattern", "must match " + abbreviate(node.pattern->text(), 80));
    }
    if (node.format != nullptr && !node.format(text))
      fail(trail, "format", "must have the format " + node.formatName);
  }

  void checkNumber(const Json& value, const Node& node, const Trail& trail) {
    const double number = value.get<double>();
    // For an integer, the server cuts the fraction off each limit and factor.
    const auto asApplied = [&](double limit) {
      return value.is_number_integer() ? std::trunc(limit) : limit;
    };
    if (const auto least = node.range.least;
        least && (node.excludesLeast ? number <= asApplied(*least) : number < asApplied(*least))) {
      fail(trail, "minimum", fmt::format("must be {} {}", node.excludesLeast ? "above" : "at least", *least));
    }
    if (const auto most = node.range.most;
        most && (node.excludesMost ? number >= asApplied(*most) : number > asApplied(*most))) {
      fail(trail, "maximum", fmt::format("must be {} {}", node.excludesMost ? "below" : "at most", *most));
    }
    if (node.formatBounds && (number < node.formatBounds->first || number > node.formatBounds->second))
      fail(trail, "format", "must have the format " + node.formatName);
    if (node.multipleOf && !isMultiple(value, asApplied(*node.multipleOf))) {
      fail(trail, "multipleOf", fmt::format("must be a multiple of {}", *node.multipleOf));
    }
  }

  void checkArray(const Json::array_t& items, const Node& node, const Trail& trail) {
    checkSize(items.size(), node.itemCount, "minItems", "maxItems", trail);
    if (node.items) {
      for (std::size_t index = 0; index < items.size(); ++index)
        visit(items[index], *node.items, {&trail, index});
    }
    if (!node.isSet && node.listKeys.empty()) return;
    std::set<std::string> identities;
    for (const Json& item : items) {
      Json identity = node.isSet ? item : Json::object();
      for (const std::string& key : node.listKeys) {
        if (item.contains(key)) identity[key] = item[key];
      }
      // Server-side apply can't even read such a list.
      if (!node.isSet && identity.size() < node.listKeys.size()) {
        fail(trail, kListType, "has an item without its key");
        return;
      }
      if (!identities.insert(toJsonText(identity)).second) {
        fail(trail, kListType, node.isSet ? "has duplicate items" : "has items with the same key");
        return;
      }
    }
  }

  void checkObject(const Json& object, const Node& node, const Trail& trail) {
    checkSize(object.size(), node.fieldCount, "minProperties", "maxProperties", trail);
    for (const std::string& key : node.required) {
      if (!object.contains(key)) fail({&trail, key}, "required", "is required");
    }
    for (const auto& [key, value] : membersOf(object)) {
      if (const Node* field = node.field(key)) {
        visit(value, *field, {&trail, key});
      } else if (node.forbidsUnknown) {
        fail({&trail, key}, kPruned, "unknown field");
      }
    }
    if (node.isResource) checkResource(object, trail);
  }

  void checkResource(const Json& object, const Trail& trail) {
    static const RE2 apiVersion("[^/]+|[^/]*/[^/]*");
    static const RE2 kind(R"((?i)[a-z]([a-z\d-]{0,61}[a-z\d])?)");
    constexpr std::string_view kKeyword = "x-kubernetes-embedded-resource";
    if (!RE2::FullMatch(stringAt(object, "apiVersion"), apiVersion))
      fail(trail, kKeyword, "needs a valid apiVersion");
    if (!RE2::FullMatch(stringAt(object, "kind"), kind)) fail(trail, kKeyword, "needs a valid kind");
    if (const Json& metadata = member(object, "metadata"); !metadata.is_null()) {
      visit(metadata, Node::objectMeta(), {&trail, "metadata"});
    }
  }
};

}  // namespace

std::vector<Harm> validate(const Json& value, const Node& schema) {
  Validation validation;
  validation.visit(value, schema, {});
  return std::move(validation.failures);
}

}  // namespace crdsync::schema
