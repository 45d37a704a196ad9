#pragma once

#include "cel/library/functions.h"

namespace crdsync::cel {

/// The three comparing methods of a type whose content `T` has `compare`.
template <class T>
void addOrdering(Library& library, Kind kind) {
  const auto addMethod = [&](std::string_view name, decltype(Overload::function) function) {
    library.push_back({Style::Method, name, {kind, kind}, function});
  };
  static constexpr auto kCompare = [](Arguments in) { return in[0].as<T>().compare(in[1].as<T>()); };
  addMethod("compareTo", [](Arguments in, Context&) { return Value::integer(kCompare(in)); });
  addMethod("isLessThan", [](Arguments in, Context&) { return Value::boolean(kCompare(in) < 0); });
  addMethod("isGreaterThan", [](Arguments in, Context&) { return Value::boolean(kCompare(in) > 0); });
}

}  // namespace crdsync::cel
