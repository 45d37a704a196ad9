#include <gmock/gmock.h>

#include "sync/dependencies.h"
#include "sync/object_planner.h"
#include "unit/planning.h"

namespace crdsync::test {
namespace {

TEST(Planner, DecidesOnEachObjectFromItsLiveState) {
  const Json manifest = configMapWith({{"key", "new"}});
  const Json older = configMapWith({{"key", "old"}});
  const SetId ours = policyWith().set;
  const SetId theirs{"default", "other"};
  const auto patched = [](Json object, const char* patch) {
    object.merge_patch(Json::parse(patch));
    return object;
  };
  struct Row {
    const char* what;
    Json live;
    Options options;
    Action action;
    bool writes;
    Annotate annotate;
  };
  for (const Row& row : std::vector<Row>{
           {"absent", nullptr, {}, Action::Created, true, Annotate::Always},
           {"as applied", appliedBy(ours, manifest), {}, Action::Unchanged, false, Annotate::Always},
           {"older", appliedBy(ours, older), {}, Action::Configured, true, Annotate::Always},
           {"equal, but in no set", manifest, {}, Action::Unchanged, true, Annotate::Always},
           {"if absent", older, {.ifAbsent = true}, Action::Skipped, false, Annotate::Never},
           {"another set's, equal",
            appliedBy(theirs, manifest),
            {},
            Action::Unchanged,
            false,
            Annotate::Never},
           {"another set's", appliedBy(theirs, older), {}, Action::Held, false, Annotate::Never},
           {"adopted", appliedBy(theirs, older), {.adopt = true}, Action::Configured, true, Annotate::Always},
           {"paused",
            patched(appliedBy(ours, older),
                    R"({"metadata": {"annotations": {"crdsync.io/paused": "true"}}})"),
            {},
            Action::Skipped,
            false,
            Annotate::Never},
           {"terminating",
            patched(appliedBy(ours, older), R"({"metadata": {"deletionTimestamp": "now"}})"),
            {},
            Action::Created,
            false,
            Annotate::Never}}) {
    const Step step = sync::planObject(targetOf(manifest), row.live, policyWith(row.options));
    EXPECT_EQ(std::tuple(step.outcome.action, step.writes, step.annotate),
              std::tuple(row.action, row.writes, row.annotate))
        << row.what;
  }
}

TEST(Planner, StopsAStepOnlyForAPrerequisiteThatIsNotInPlace) {
  const ObjectId crd = ObjectId::ofCrd("widgets.example.com");
  const ObjectId ns{"", "Namespace", "", "shop"};
  struct Row {
    ObjectId prerequisite;
    Outcome its;
    bool served;
    std::optional<State> stopped;
  };
  for (const Row& row : std::vector<Row>{{crd, {}, false, std::nullopt},
                                         {crd, Outcome::held("harm"), false, State::Held},
                                         {crd, Outcome::pending(Action::Created, ""), false, State::Pending},
                                         {crd, Outcome::pending(Action::Configured, ""), true, std::nullopt},
                                         {crd, Outcome::failed("", Retry::Never), false, State::Failed},
                                         {ns, Outcome::held("another set's"), false, std::nullopt},
                                         {ns, Outcome::failed("", Retry::Soon), false, State::Pending}}) {
    const auto obstacle = sync::obstacleTo(
        {.target = {.resource = {{"example.com", "v1"}}}, .dependsOn = {row.prerequisite}},
        [&](const ObjectId&) {
          return sync::Standing{&row.its,
                                row.served ? std::optional(std::vector<std::string>{"v1"}) : std::nullopt};
        });
    EXPECT_EQ(obstacle ? std::optional(obstacle->state) : std::nullopt, row.stopped)
        << row.prerequisite.text() << " " << toString(row.its.state);
  }
}

}  // namespace
}  // namespace crdsync::test
