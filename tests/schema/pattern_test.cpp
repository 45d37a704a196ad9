#include <fmt/format.h>
#include <gmock/gmock.h>

#include "schema/validate/pattern.h"

namespace crdsync::test {
namespace {

TEST(Patterns, ThatTogetherOutgrowTheirLimitAreNotEvaluated) {
  schema::Patterns patterns;
  int evaluated = 0;
  const auto large = [&] { return patterns.find(fmt::format(R"(^\pL{{1,{}}}$)", 1000 - evaluated)); };
  while (evaluated < 20 && large()->matches("a") == true) ++evaluated;
  EXPECT_THAT(evaluated, testing::AllOf(testing::Gt(2), testing::Lt(20)));
  EXPECT_EQ(large()->matches("a"), std::nullopt);
}

}  // namespace
}  // namespace crdsync::test
