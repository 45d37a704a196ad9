#include "upgrade/ownable_values.h"

#include <gmock/gmock.h>

#include "core/text.h"

namespace crdsync::upgrade {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class AbandonedValues : public testing::Test {
 protected:
  static Json parse(const std::string& text) { return Json::parse(replaceAll(text, "'", "\"")); }

  /// `owned` is the field set of the spec's one manager after the apply, which has changed no value.
  std::vector<std::string> abandoned(const std::string& givenUp, const std::string& owned) {
    Json applied = object;
    applied["metadata"]["managedFields"] = Json::array({{{"fieldsV1", {{"f:spec", parse(owned)}}}}});
    const std::set<FieldPath> places = abandonedIn(applied, object, {{"f:spec", parse(givenUp)}}, root);
    return textsOf({places.begin(), places.end()});
  }

  Json object = parse("{'spec': {'size': 1, 'tls': {'secret': 's', 'rotation': 'daily'}}}");
  schema::Patterns patterns;
  Json description = Json::object();
  schema::Node root{description, patterns};
};

TEST_F(AbandonedValues, AreOnlyThoseThatWereGivenUpThoughNothingHasAnOwner) {
  EXPECT_THAT(abandoned("{'f:tls': {'f:secret': {}}}", "{}"), ElementsAre(".spec.tls.secret"));
}

TEST_F(AbandonedValues, TakeAParentAlongThatNobodyOwns) {
  const std::string both = "{'f:tls': {'f:secret': {}, 'f:rotation': {}}}";
  EXPECT_THAT(abandoned(both, "{'f:size': {}}"), ElementsAre(".spec.tls"));
  EXPECT_THAT(abandoned(both, "{'f:tls': {}}"), ElementsAre(".spec.tls.rotation", ".spec.tls.secret"));
}

TEST_F(AbandonedValues, HaveNoOwner) {
  EXPECT_THAT(abandoned("{'f:size': {}}", "{'f:size': {}}"), IsEmpty());
}

}  // namespace
}  // namespace crdsync::upgrade
