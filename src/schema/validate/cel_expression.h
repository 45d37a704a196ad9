#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "core/json.h"

namespace crdsync::cel {
class Rule;
class Shape;
struct Verdict;
}  // namespace crdsync::cel

namespace crdsync::schema {

constexpr std::string_view kCelKeyword = "x-kubernetes-validations";

/// The expression of a CEL rule, compiled when a value first meets it. Safe from any thread.
class CelExpression {
 public:
  CelExpression(std::string text, bool hasOptionalOldSelf);
  ~CelExpression();

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool mentionsOldSelf() const;
  /// Undecided if it does not compile, since a later server may know more than we do.
  [[nodiscard]] cel::Verdict check(const cel::Shape& shape, const Json& self, const Json* oldSelf,
                                   std::uint64_t steps) const;

 private:
  /// Null if it does not compile.
  [[nodiscard]] const cel::Rule* compiled() const;

  std::string text_;
  bool hasOptionalOldSelf_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<const cel::Rule> compiled_;
  mutable std::string whyNotCompiled_;
};

/// Of one entry of x-kubernetes-validations.
std::string expressionOf(const Json& rule);

}  // namespace crdsync::schema
