#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

constexpr std::size_t kMaxArguments = 4;

/// None is an error, and each has its parameter's kind. The receiver of a method comes first.
using Arguments = std::span<const Value>;

enum class Style { Function, Method };

struct Overload {
  Style style;
  std::string_view name;
  std::vector<Kind> parameters;
  /// The caller has paid for one pass over each string.
  Value (*function)(Arguments arguments, Context& context);
};

using Library = std::vector<Overload>;

Library conversionLibrary();
Library formatLibrary();
Library listLibrary();
Library networkLibrary();
Library optionalLibrary();
Library quantityLibrary();
Library regexLibrary();
Library semverLibrary();
Library setLibrary();
Library stringLibrary();
Library timeLibrary();
Library urlLibrary();

/// From all the libraries. `count` includes the receiver.
std::vector<const Overload*> findOverloads(std::string_view name, Style style, std::size_t count);

/// The one that takes these arguments, or null. Gives an untyped zero the type that it needs.
const Overload* chooseOverload(const std::vector<const Overload*>& candidates, std::span<Value> arguments);

}  // namespace crdsync::cel
