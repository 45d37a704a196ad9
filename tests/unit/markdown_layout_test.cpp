#include <gmock/gmock.h>

#include "core/json.h"
#include "report/forms.h"

namespace crdsync::test {
namespace {

ObjectReport crdReport(const std::string& name, State state) {
  return {.apiVersion = "apiextensions.k8s.io/v1",
          .kind = "CustomResourceDefinition",
          .name = name,
          .action = state == State::Held ? Action::Held : Action::Configured,
          .state = state,
          .message = state == State::Held ? "the reason" : ""};
}

Json versionWithFields(const std::string& name, int fields) {
  Json version = {{"name", name}, {"storage", name == "v1"}};
  for (int field = 0; field < fields; ++field)
    version["schema"]["openAPIV3Schema"]["properties"]["field" + std::to_string(field)] = {
        {"type", "string"}, {"description", name}};
  return version;
}

TEST(MarkdownLayout, LeadsWithWhatNeedsADecisionAndFoldsTheRest) {
  const std::string comment = report::asMarkdown(
      Report{.kind = Report::Kind::Diff,
             .objects = {crdReport("quiet", State::Ready), crdReport("urgent", State::Held)},
             .cluster = "production"});
  EXPECT_THAT(comment, testing::HasSubstr("on `production`"));
  EXPECT_LT(comment.find("the reason"), comment.find("| Object |"));
  EXPECT_LT(comment.find("1 object with nothing to decide"), comment.find("quiet"));
}

TEST(MarkdownLayout, ShowsANewVersionAgainstTheOneBeforeIt) {
  ObjectReport crd = crdReport("widgets", State::Ready);
  crd.before = Json{{"spec", {{"versions", Json::array({versionWithFields("v1", 400)})}}}}.dump();
  for (const Json& versions : {Json::array({versionWithFields("v1", 400), versionWithFields("v2", 401)}),
                               Json::array({versionWithFields("v2", 401)})}) {
    crd.after = Json{{"spec", {{"versions", versions}}}}.dump();
    const std::string comment = report::asMarkdown(Report{.kind = Report::Kind::Diff, .objects = {crd}});
    EXPECT_THAT(comment, testing::AllOf(testing::HasSubstr("the new version v2, compared with v1"),
                                        testing::HasSubstr("+      field400:")));
    EXPECT_LT(std::ranges::count(comment, '\n'), 60);
  }
}

TEST(MarkdownLayout, FitsAFleetIntoOneComment) {
  FleetReport fleet;
  for (int cluster = 0; cluster < 40; ++cluster) {
    Report& report = fleet.clusters.emplace_back(
        Report{.kind = Report::Kind::Diff, .cluster = "cluster" + std::to_string(cluster)});
    for (int number = 0; number <= 100 + cluster; ++number) {
      report.objects.push_back(crdReport(std::to_string(number), State::Held));
      report.objects.back().message = std::string(500, 'x');
    }
  }
  const std::string comment = report::asMarkdown(fleet);
  EXPECT_LE(comment.size(), report::kCommentBytes);
  EXPECT_THAT(comment, testing::HasSubstr("`cluster39`"));
}

}  // namespace
}  // namespace crdsync::test
