#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "schema/validate/cel_expression.h"

namespace crdsync::schema {

/// A `pattern` keyword, compiled when a value first meets it. Safe from any thread.
class Pattern {
 public:
  explicit Pattern(std::string text);
  ~Pattern();

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Nothing if the pattern can't be compiled.
  [[nodiscard]] std::optional<bool> matches(const std::string& value) const;

 private:
  struct Compiled;

  std::string text_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<Compiled> compiled_;
};

/// Shares each distinct pattern and CEL expression among the places that have it. Safe from any thread.
class Patterns {
 public:
  /// Null if `text` is empty.
  std::shared_ptr<const Pattern> find(const std::string& text);
  std::shared_ptr<const CelExpression> findExpression(const std::string& text, bool hasOptionalOldSelf);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, bool>, std::shared_ptr<const CelExpression>> expressions_;
  std::map<std::string, std::shared_ptr<const Pattern>> known_;
};

}  // namespace crdsync::schema
