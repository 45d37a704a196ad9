#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

#include "cel/rule.h"

namespace crdsync::cel {

/// Some JSON with its type, to be both `self` and `oldSelf`.
struct Subject {
  ShapePtr shape = objectShape({});
  Json json = Json::object();
};

using Rules = std::initializer_list<std::string_view>;

inline Verdict verdictOf(std::string_view rule, const Subject& subject = {}) {
  return Rule(rule).check(*subject.shape, subject.json, &subject.json);
}

inline void expectOutcome(Outcome expected, Rules rules, const Subject& subject) {
  for (const std::string_view rule : rules) {
    const Verdict verdict = verdictOf(rule, subject);
    EXPECT_EQ(verdict.outcome, expected) << rule << "\n" << verdict.reason;
  }
}

inline void expectTrue(Rules rules, const Subject& subject = {}) {
  expectOutcome(Outcome::True, rules, subject);
}

inline void expectErrors(Rules rules, const Subject& subject = {}) {
  expectOutcome(Outcome::Error, rules, subject);
}

inline void expectUndecided(Rules rules, const Subject& subject = {}) {
  expectOutcome(Outcome::Undecided, rules, subject);
}

/// Why the rule doesn't compile, or "compiles".
inline std::string refusalOf(std::string_view rule) {
  try {
    const Rule compiled(rule);
  } catch (const CompileError& error) {
    return error.what();
  }
  return "compiles";
}

}  // namespace crdsync::cel
