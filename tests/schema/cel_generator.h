#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "core/json.h"

namespace crdsync::test {

/// Random CEL rules over every library, and values for them. Both are about one schema, the record, which has
/// a field of each kind that a rule can see.
class CelGenerator {
 public:
  explicit CelGenerator(std::uint32_t seed) : random_(seed) {}

  static Json recordSchema();
  Json record();
  /// The same record with a few fields drawn anew.
  Json edited(Json record);
  /// An entry of x-kubernetes-validations, without a message.
  Json rule(bool mayUseOldSelf);

  bool chance(unsigned percent) { return below(100) < percent; }
  std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  std::string expression(char type, int depth);
  void drawField(Json& record, const std::string& name);

  std::mt19937 random_;
};

}  // namespace crdsync::test
