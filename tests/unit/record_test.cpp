#include "set/record.h"

#include <gmock/gmock.h>

#include "core/encoding.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

Record sampleRecord() {
  Record record{.source = "https://example.com/shop.git",
                .attemptedRevision = "bbb",
                .enforcedRevision = "aaa",
                .appliedRevision = "aaa",
                .error = "a.yaml:1: broken",
                .settledSize = 2,
                .settledSource = "shop/"};
  record.objects[ObjectId::ofCrd("widgets.example.com")] = {"v1", "crds/widgets.yaml", true, true};
  record.objects[{"", "ConfigMap", "shop", "old"}] = {"v1", "odd \"name\"\n.yaml", false, false};
  record.addProblem(ObjectId::ofCrd("widgets.example.com"), {"v1", "crds/widgets.yaml", State::Held, "held"});
  record.markServed({"https://example.com/shop.git", {{"widgets.example.com", {"v1"}}}});
  return record;
}

// The file is what a release stored, so it must never be regenerated.
TEST(Records, OfFormatOneOpenWhole) {
  EXPECT_EQ(Record::fromConfigMap(Json::parse(readFile(sourceDir() / "tests/data/record-format-1.json"))),
            sampleRecord());
}

TEST(Records, OfTenThousandObjectsWithLongNamesFitAConfigMap) {
  Record record = sampleRecord();
  for (int index = 0; index < 10'000; ++index) {
    const std::string name = randomHex(30);
    const ObjectId id{"monitoring.example.com", "ServiceMonitor", "team-" + randomHex(4), name};
    record.objects[id] = {"v1", "clusters/production/" + name + ".yaml"};
    record.addProblem(id, {"v1", "", State::Failed, std::string(100'000, '\xff')});
  }
  const Json stored = record.store({"shop", "shop"}, {}).configMap;
  EXPECT_EQ(stored["data"]["format"], "1");
  EXPECT_LT(toJsonText(stored["data"]).size() + stored["binaryData"].dump().size() * 3 / 4, 1024 * 1024);
  EXPECT_TRUE(Record::fromConfigMap(stored) == record);
}

TEST(Records, ThatAreDamagedAreNotTakenForEmptyOnes) {
  for (const char* pointer : {"/binaryData/objects.jsonl.gz", "/binaryData/served.json.gz", "/data/problems",
                              "/data/settledSize", "/data/format"}) {
    Json stored = sampleRecord().store({"shop", "shop"}, {}).configMap;
    stored[Json::json_pointer(pointer)] = "";
    EXPECT_THAT(errorOf([&] { Record::fromConfigMap(stored); }), testing::HasSubstr("damaged")) << pointer;
  }
}

TEST(Records, ThatUnpackToTooManyValuesAreDamaged) {
  Json stored = sampleRecord().store({"shop", "shop"}, {}).configMap;
  std::string values = "[";
  for (int value = 0; value < 2'100'000; ++value) values += "{},";
  stored["binaryData"]["served.json.gz"] = toBase64(gzip(values + "{}]"));
  EXPECT_THAT(errorOf([&] { Record::fromConfigMap(stored); }), testing::HasSubstr("limit of 4000000 values"));
}

}  // namespace
}  // namespace crdsync::test
