#include "cel/library/functions.h"

#include <algorithm>
#include <map>

namespace crdsync::cel {
namespace {

std::multimap<std::string_view, Overload> gatherOverloads() {
  std::multimap<std::string_view, Overload> byName;
  for (const auto library :
       {conversionLibrary, formatLibrary, listLibrary, networkLibrary, optionalLibrary, quantityLibrary,
        regexLibrary, semverLibrary, setLibrary, stringLibrary, timeLibrary, urlLibrary}) {
    for (const Overload& overload : library()) byName.emplace(overload.name, overload);
  }
  return byName;
}

bool canPass(Kind parameter, const Value& argument) {
  return argument.is(parameter) || parameter == Kind::Any ||
         (parameter == Kind::Pattern && argument.is(Kind::String));
}

}  // namespace

std::vector<const Overload*> findOverloads(std::string_view name, Style style, std::size_t count) {
  static const std::multimap<std::string_view, Overload> byName = gatherOverloads();
  std::vector<const Overload*> found;
  for (auto [entry, end] = byName.equal_range(name); entry != end; ++entry) {
    const Overload& overload = entry->second;
    if (overload.style == style && overload.parameters.size() == count) found.push_back(&overload);
  }
  return found;
}

const Overload* chooseOverload(const std::vector<const Overload*>& candidates, std::span<Value> arguments) {
  for (const Overload* candidate : candidates) {
    if (std::ranges::equal(candidate->parameters, arguments, canPass)) return candidate;
  }
  if (arguments.empty() || !arguments[0].isUntypedZero()) return nullptr;
  arguments[0] = Value::duration(0);  // The only type of sum that has methods.
  return chooseOverload(candidates, arguments);
}

}  // namespace crdsync::cel
