#pragma once

#include <atomic>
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
  /// `compiledSoFar` counts the instructions of all the patterns that are held together.
  Pattern(std::string text, std::shared_ptr<std::atomic<std::size_t>> compiledSoFar);
  ~Pattern();

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Nothing if the pattern can't be compiled, or the others have left no room for it.
  [[nodiscard]] std::optional<bool> matches(const std::string& value) const;

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<std::atomic<std::size_t>> compiledSoFar_;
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
  std::shared_ptr<std::atomic<std::size_t>> compiledSoFar_ = std::make_shared<std::atomic<std::size_t>>(0);
  std::map<std::pair<std::string, bool>, std::shared_ptr<const CelExpression>> expressions_;
  std::map<std::string, std::shared_ptr<const Pattern>> known_;
};

}  // namespace crdsync::schema
