#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "core/json.h"

namespace crdsync::test {

/// Random structural schemas that the API server accepts, edits to them, and values that nearly fit them.
/// All draw on a few names and values, so that they often meet at the limits.
class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  Json objectSchema();
  Json edited(Json schema);
  Json valueFor(const Json& schema);
  Json anyValue(int depth = 2);

  bool chance(unsigned percent) { return random_() % 100 < percent; }
  std::size_t below(std::size_t limit) { return random_() % limit; }
  const Json& pick(const Json& choices) { return choices.at(below(choices.size())); }

 private:
  Json anySchema(int depth);
  Json objectSchema(int depth);
  Json constraintFor(const Json& schema);
  Json branchFor(const Json& schema);
  void decorate(Json& schema);
  void edit(Json& schema);
  Json scalarOf(const std::string& type);
  Json objectFor(const Json& schema);
  std::string fieldName();

  std::mt19937 random_;
};

}  // namespace crdsync::test
