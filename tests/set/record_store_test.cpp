#include "sync/record_store.h"

#include "core/encoding.h"
#include "core/input_limits.h"
#include "support/agent_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class StoredRecords : public AgentTest {
 protected:
  /// Every prune reads all records, so one that is large or unreadable would hamper the other tests.
  void TearDown() override { remove(head()); }

  /// The record as a new process finds it.
  Record stored() {
    sync::RecordStore store;
    store.load(context);
    if (store.record() == nullptr) throw Error(store.problem());
    return *store.record();
  }

  void change(kube::Writer& writer, const std::function<void(Record&)>& edit) {
    sync::RecordStore store;
    store.load(context);
    if (!store.update(context, writer, edit)) throw Error(store.problem());
  }

  /// Adds more than a ConfigMap holds, in a few entries of files that "--exclude bulk" hides.
  void inflate(Record& record) const {
    for (int index = 0; index < 12; ++index)
      record.objects[{"", "ConfigMap", ns, "bulk" + std::to_string(index)}] = {"v1",
                                                                               "bulk/" + randomHex(100'000)};
  }

  void damage(const char* key) { patch(head(), {{"binaryData", {{key, toBase64("damage")}}}}); }
  [[nodiscard]] Json head() const { return configMap("crdsync-default"); }
  [[nodiscard]] Result prune() const { return apply({"--name", "default", "--prune", "--exclude", "bulk"}); }

  static constexpr const char* kRebuilds = R"(crdsync_incidents_total{reason="RecordRebuilt"})";
  kube::Discovery discovery{admin};
  Policy policy = Policy::from({}, ns);
  Context context{admin, discovery, systemClock(), policy, {}};
};

TEST_F(StoredRecords, HoldAsManyObjectsAsASourceMay) {
  Record full;
  for (std::size_t index = 0; index < limits::kObjects; ++index) {
    const std::string name = randomHex(30);
    full.objects[{"example.com", "Widget", "shop", name}] = {"v1", name + ".yaml"};
  }
  change(admin, [&](Record& record) { record = full; });
  EXPECT_EQ(live(head())["data"]["format"], "2");
  EXPECT_TRUE(stored() == full);
}

TEST_F(StoredRecords, InPartsStayWholeWhereverAWriteIsCutOff) {
  for (int slot = 0; slot < 2; ++slot) change(admin, [&](Record& record) { inflate(record); });
  const Record before = stored();
  kube::Writer writer(static_cast<kube::Connection&>(admin));
  int cuts = 0;
  for (;; ++cuts) {
    writer.setGuard([left = cuts]() mutable {
      if (left-- == 0) throw Cancelled();
    });
    if (errorOf([&] { change(writer, [&](Record& record) { inflate(record); }); }) == "no error") break;
    ASSERT_TRUE(stored() == before) << cuts;
  }
  EXPECT_EQ(cuts, 3);
  EXPECT_FALSE(stored() == before);
}

TEST_F(StoredRecords, InPartsServePruningOtherSetsAndDelete) {
  install({configMap("kept"), configMap("old"), configMap("shared")}, {"--name", "other"});
  change(admin, [&](Record& record) { inflate(record); });
  install({configMap("ours"), configMap("gone"), configMap("shared")}, {"--exclude", "bulk"});
  setSource({configMap("kept")});
  const Result other = apply({"--name", "other", "--prune"});
  EXPECT_EQ(other.action("old"), "deleted");
  EXPECT_THAT(other.message("shared"), HasSubstr("/default also lists it"));

  setSource({configMap("ours"), configMap("shared")});
  EXPECT_EQ(prune().action("gone"), "deleted");
  takeWrites();
  EXPECT_THAT(prune(), exitsWith(0));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());
  EXPECT_EQ(crdsync({"delete", "--name", "default"}).exitCode, 0);
  EXPECT_EQ(kubectl({"get", "configmaps", "-n", ns, "-o", "name"}),
            "configmap/crdsync-other\nconfigmap/kept\n");
}

TEST_F(StoredRecords, AreRebuiltByAnApplyFromWhatIsLeftAndDeleteNothingOnAGuess) {
  install({configMap("kept"), configMap("salvaged")});
  damage("served.json.gz");
  EXPECT_THAT(crdsync({"status"}).err, HasSubstr("the next apply rebuilds it"));
  install({configMap("kept"), configMap("lost")});
  EXPECT_EQ(prune().action("salvaged"), "deleted");

  setSource({configMap("kept")});
  for (const bool deleted : {false, true}) {
    deleted ? remove(head()) : damage("objects.jsonl.gz");
    const Result result = prune();
    EXPECT_THAT(result, exitsWith(0));
    EXPECT_THAT(result.err,
                HasSubstr(deleted ? "rebuilt, since it was deleted" : "rebuilt, since it is damaged"));
    EXPECT_EQ(stored().objects.size(), 1);
    EXPECT_NE(live(configMap("lost")), nullptr);
  }
}

TEST_F(StoredRecords, AreRebuiltByAnAgentFromMemoryAndShowInItsMetrics) {
  change(admin, [&](Record& record) { inflate(record); });
  commit({configMap("a")});
  const Agent agent(following({"--resync", "1s", "--exclude", "bulk"}));
  settle(agent);
  const Record before = stored();
  EXPECT_EQ(agent.metric(kRebuilds), 0);
  remove(configMap("crdsync-default." + stringAt(live(head()), "data", "partsSlot") + "1"));
  ASSERT_TRUE(eventually([&] { return agent.metric(kRebuilds) == 1; }));
  EXPECT_TRUE(stored() == before);
  remove(head());
  ASSERT_TRUE(eventually([&] { return agent.metric(kRebuilds) == 2; }));
  EXPECT_TRUE(stored() == before);
  EXPECT_EQ(agent.metric(R"(crdsync_passes_total{result="incomplete"})"), 2);

  const Json later = patch(head(), {{"data", {{"format", "99"}}}});
  ASSERT_TRUE(eventually([&] { return agent.metric("crdsync_record_failing") == 1; }));
  const double successes = agent.metric(R"(crdsync_passes_total{result="success"})");
  awaitPasses(agent, 1);
  EXPECT_EQ(agent.metric(R"(crdsync_passes_total{result="success"})"), successes);
  EXPECT_EQ(live(later), later);
}

}  // namespace
}  // namespace crdsync::test
