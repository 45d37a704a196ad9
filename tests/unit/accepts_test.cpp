#include <gmock/gmock.h>

#include "safety/accepts.h"

namespace crdsync::test {
namespace {

TEST(Holds, FollowFromTheImpactUnlessExactlyThatFindingIsAccepted) {
  struct Row {
    Impact impact;
    const char* path;
    std::vector<std::string> flags;
    std::vector<std::string> annotated;
    const char* advice;  ///< Empty if it is not held.
  };
  for (const Row& row : std::vector<Row>{{Impact::None, ".spec.a", {}, {}, ""},
                                         {Impact::Advisory, ".spec.a", {}, {}, ""},
                                         {Impact::Harmful,
                                          ".spec.a",
                                          {},
                                          {},
                                          "Fix the objects, or let it through with --accept crd:.spec.a"},
                                         {Impact::Unlistable,
                                          "",
                                          {},
                                          {},
                                          "Let crdsync list the objects, so that it can check them, or let "
                                          "it through with --accept crd:some-rule"},
                                         {Impact::Harmful, ".spec.a", {"crd:.spec.a"}, {}, ""},
                                         {Impact::Harmful, ".spec.a", {}, {".spec.a"}, ""},
                                         {Impact::Harmful,
                                          ".spec.a[*]",
                                          {"crd:.spec.a", "other:.spec.a[*]"},
                                          {"some-rule"},
                                          "--accept 'crd:.spec.a[*]'"}}) {
    std::vector<Finding> findings = {
        {"some-rule", Severity::Breaking, "v1", row.path, "changed", row.impact}};
    safety::markAccepted(findings, "crd", row.flags, row.annotated);
    const std::string message = safety::holdMessage(findings, "crd");
    EXPECT_EQ(message.empty(), *row.advice == '\0') << message;
    EXPECT_THAT(message, testing::EndsWith(row.advice));
  }
}

}  // namespace
}  // namespace crdsync::test
