#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "cel/expectations.h"

namespace crdsync::cel {
namespace {

using testing::HasSubstr;

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(Language, ADecisiveOperandAbsorbsErrors) {
  expectTrue({"1 / 0 == 1 || true", "!(1 / 0 == 1 && false)", "![0, 2].all(x, 2 / x == 0)",
              "[0, 2].exists(x, 2 / x == 1)", "!(1 / 0 in [])"});
  expectErrors({"1 / 0 == 1 || false", "[0, 2].all(x, 2 / x == 1)", "[0, 2].exists_one(x, 2 / x == 1)",
                "[0].map(x, 1 / x) == []", "(1 / 0 == 1 ? true : true)"});
}

TEST(Language, MacrosSeeTheVariablesAroundThem) {
  expectTrue(
      {"[1, 2].all(x, [3].all(y, [x].all(x, x < y)))", "[5].all(i, v, [6].all(j, w, i + j + v + w == 11))",
       "{'a': 'b'}.transformMapEntry(k, v, {v: k}) == {'b': 'a'}",
       "[7, 8].transformMapEntry(i, v, i > 0, {v: i}) == {8: 1}", "[1, 2, 3].map(x, x > 1, x * 2) == [4, 6]",
       "optional.of(2).optMap(x, [1].map(y, x + y)) == optional.of([3])"});
  expectErrors({"[1, 1].transformMapEntry(i, v, {v: i}) == {}"});
}

TEST(Language, WritesNumbersAndTimesAsGoDoes) {
  expectTrue({"string(1000000.0) == '1e+06'", "string(123456.5) == '123456.5'", "string(0.00001) == '1e-05'",
              "string(1.0 / 0.0) == '+Inf'", "double('1e-999') == 0.0", "double('1_000.5') == 1000.5",
              "int('+5') == 5", "string(duration('1.5ms')) == '0.0015s'",
              "duration('1m1.5s').getMilliseconds() == 61500",
              "string(timestamp('2020-01-01T01:00:00.50+01:00')) == '2020-01-01T01:00:00.5+01:00'"});
  expectErrors({"double('1e999') > 0.0", "double(' 1') > 0.0", "uint('+5') == 5u", "double('nan') < 1.0",
                "duration('1' + 'd') > duration('0')",
                "timestamp('2021-02-29' + 'T00:00:00Z') > timestamp(0)"});
}

TEST(Language, KnowsSummerTimeLongAfterTheLastListedChange) {
  expectTrue({"timestamp('2300-03-25T00:59:59Z').getHours('Europe/Paris') == 1",
              "timestamp('2300-03-25T01:00:00Z').getHours('Europe/Paris') == 3",
              "timestamp('2300-01-01T00:00:00Z').getHours('Australia/Sydney') == 11",
              "timestamp('2300-07-01T00:00:00Z').getHours('Australia/Sydney') == 10",
              "timestamp('1800-01-01T00:00:00Z').getMinutes('Europe/Paris') == 9"});
  expectErrors(
      {"timestamp(0).getHours('Mars/Olympus') == 0", "timestamp(0).getHours('../zoneinfo/UTC') == 0"});
  expectUndecided({"timestamp(0).getHours('Local') == 0"});
}

TEST(Compiling, RefusesWhatKubernetesLacks) {
  EXPECT_EQ(refusalOf("true || self.shuffle(1)"), "unknown function shuffle/1 at position 13");
  EXPECT_EQ(refusalOf("other"), "unknown name other at position 1");
  EXPECT_THAT(refusalOf("size(1, 2)"), HasSubstr("unknown function size/2"));
  EXPECT_THAT(refusalOf("math.greatest(1, 2)"), HasSubstr("unknown function"));
  EXPECT_THAT(refusalOf("self.matches('(')"), HasSubstr("invalid regular expression"));
  for (const char* rule :
       {"", "1 +", "(1", "'a", "'\\q'", "1 1", "has(self)", "self.all(1, true)", "self.in", "if",
        "self.all(x, x, true)", "9223372036854775808", "A{b: 1}", "'\xff'", "self.all(x, x) && x"}) {
    EXPECT_NE(refusalOf(rule), "compiles") << rule;
  }
}

TEST(Compiling, LimitsSizeAndNesting) {
  EXPECT_THAT(refusalOf(repeated(" ", kMaxRuleCharacters) + "true"), HasSubstr("longer than 100000"));
  for (const std::string& rule : {repeated("(", 9000), repeated("[", 9000), "self" + repeated(".a", 9000),
                                  "1" + repeated("+1", 9000), repeated("true?1:", 9000)}) {
    EXPECT_THAT(refusalOf(rule), HasSubstr("250 levels of nesting"));
  }
  expectTrue({repeated("(", 240) + "true" + repeated(")", 240), repeated("has(self.a) || ", 2000) + "true"});
}

/// So that another limit is met first.
Verdict withManySteps(const std::string& rule) {
  return Rule(rule).check(*scalarShape(Scalar::String), std::string(100'000, 'a'), nullptr, 100 * kMaxSteps);
}

TEST(Limits, AreNotAbsorbedLikeErrors) {
  const std::string wrapping = ".map(x, " + repeated("[", 100) + "x" + repeated("]", 100) + ")";
  const std::string deep = "[1]" + repeated(wrapping, 6);
  EXPECT_THAT(verdictOf("[lists.range(999)].all(l, l.all(a, l.all(b, l.all(c, true)))) || true").reason,
              HasSubstr("more steps"));
  EXPECT_THAT(withManySteps("['aa']" + repeated(".map(s, s + s)", 40) + " == [] || true").reason,
              HasSubstr("more data"));
  EXPECT_THAT(verdictOf(deep + " == " + deep + " || true").reason, HasSubstr("nested deeper"));
  expectUndecided({"lists.range(9223372036854775807) == [] || true"});
}

TEST(Limits, DoNotCountWhatATestOfOneElementBuilt) {
  EXPECT_EQ(withManySteps("lists.range(200).all(i, self + 'b' != self)").outcome, Outcome::True);
  EXPECT_THAT(withManySteps("lists.range(200).map(i, self + 'b') != []").reason, HasSubstr("more data"));
}

TEST(Rules, KnowWhetherTheyMentionOldSelf) {
  EXPECT_TRUE(Rule("false && oldSelf.a").mentionsOldSelf());
  EXPECT_FALSE(Rule("self.oldSelf == 'oldSelf' // oldSelf").mentionsOldSelf());
  EXPECT_FALSE(Rule("self.all(oldSelf, oldSelf.a)").mentionsOldSelf());
}

TEST(Rules, WithoutAnOldValueRunOnlyIfItIsOptional) {
  const ShapePtr shape = scalarShape(Scalar::Integer);
  const Json one = 1;
  const Json two = 2;
  EXPECT_EQ(Rule("self > oldSelf").check(*shape, one, &two).outcome, Outcome::False);
  EXPECT_EQ(Rule("self > oldSelf").check(*shape, one).outcome, Outcome::True);
  EXPECT_EQ(Rule("self > oldSelf.orValue(5)", true).check(*shape, two).outcome, Outcome::False);
  EXPECT_EQ(Rule("self > oldSelf.orValue(5)", true).check(*shape, two, &one).outcome, Outcome::True);
}

TEST(Rules, NeverShowAValueInAReason) {
  const Subject secret{scalarShape(Scalar::String), "hunter2("};
  for (const char* rule :
       {"int(self) > 0", "{'a': 1}[self] > 0", "'a'.matches(self)", "url(self) == url(self)",
        "ip(self).family() == 4", "quantity(self).isInteger()", "semver(self).major() > 0",
        "timestamp(0).getHours(self) > 0", "'%d'.format([self]) == ''", "self.size() / 0 > 0"}) {
    const Verdict verdict = verdictOf(rule, secret);
    EXPECT_EQ(verdict.outcome, Outcome::Error) << rule;
    EXPECT_THAT(verdict.reason, testing::Not(HasSubstr("hunter2"))) << rule;
  }
  EXPECT_EQ(verdictOf("self.replicas > 0").reason, "no such key: replicas");
}

TEST(Rules, RunOnSeveralThreadsAtOnce) {
  const Rule rule("string(self).matches('[02468]$') && timestamp(self).getHours('Asia/Tokyo') in [9, 10]");
  const ShapePtr shape = scalarShape(Scalar::Integer);
  std::atomic<int> accepted = 0;
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int number = 0; number < 500; ++number) {
          if (rule.check(*shape, number).outcome == Outcome::True) ++accepted;
        }
      });
    }
  }
  EXPECT_EQ(accepted, 1000);
}

}  // namespace
}  // namespace crdsync::cel
