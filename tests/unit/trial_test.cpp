#include "upgrade/trial.h"

#include <gmock/gmock.h>

namespace crdsync::test {
namespace {

// The text is what a release stored, so it must never be regenerated.
TEST(Trials, OfFormatOneOpenWhole) {
  const std::string stored =
      R"({"format":1,"from":"v1","inputs":"aa","lost":[{"count":30,"message":"dropped",)"
      R"("objects":["shop/blue"],"path":".spec.size"}],"reads":"bb"})";
  const upgrade::Trial trial = upgrade::Trial::parse(stored).value_or(upgrade::Trial());
  EXPECT_EQ(trial.from, "v1");
  EXPECT_THAT(trial.lost,
              testing::ElementsAre(Finding{"lost-in-conversion", Severity::Breaking, "v1", ".spec.size",
                                           "dropped", Impact::Harmful, Affected{30, {"shop/blue"}}}));
  EXPECT_EQ(trial.text(), stored);
}

TEST(Trials, ThatAreMalformedCountAsNone) {
  for (const char* text : {"", "{", "[]", R"({"format":2})", R"({"format":1,"lost":[{"count":1}]})",
                           R"({"format":1,"lost":[3]})"})
    EXPECT_FALSE(upgrade::Trial::parse(text).has_value()) << text;
}

}  // namespace
}  // namespace crdsync::test
