#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/text.h"
#include "crds.h"
#include "generator.h"
#include "schema/crd.h"
#include "schema/normalize.h"
#include "server.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

constexpr std::size_t kObjectsPerChange = 10;
constexpr std::size_t kChangesPerRound = 100;

/// Whether every value in `before` is still in `after`.
bool survives(const Json& before, const Json& after) {
  if (before.is_object() && after.is_object()) {
    return std::ranges::all_of(membersOf(before), [&](const auto& field) {
      return after.contains(field.first) && survives(field.second, after[field.first]);
    });
  }
  if (before.is_array() && after.is_array()) return std::ranges::equal(before, after, survives);
  return before == after;
}

/// The spec under a key, so that a null one differs from none.
Json specOf(const Json& object) {
  return object.contains("spec") ? Json{{"spec", object["spec"]}} : Json::object();
}

Json widgetFor(const Json& crd, const Json& content) {
  Json object = widget("w", nullptr);
  object.erase("spec");
  object.update(content);
  object["apiVersion"] = stringAt(crd, "spec", "group") + "/v1";
  return object;
}

const Json& specSchemaOf(const Json& crd) {
  return at(crd["spec"]["versions"][0], "schema", "openAPIV3Schema", "properties", "spec");
}

bool hasBreaking(const std::vector<Finding>& findings) {
  return std::ranges::count(findings, Severity::Breaking, &Finding::severity) > 0;
}

/// Each case is an object offered to one CRD. What the server makes of it is then offered to an edited CRD.
class Oracle : public testing::Test {
 protected:
  void runRound(std::size_t changeCount) {
    std::vector<Json> manifests;
    std::vector<Json> objects;
    for (std::size_t change = 0; change < changeCount; ++change) {
      const Json before = generator_.objectSchema();
      for (const Json& schema : {before, generator_.edited(before)}) {
        manifests.push_back(
            inGroup(crdOf({versionOf("v1", schema)}), fmt::format("g{}.example.com", ++groups_)));
      }
      for (std::size_t count = 0; count < kObjectsPerChange; ++count) {
        objects.push_back(widgetFor(manifests[2 * change], {{"spec", generator_.valueFor(before)}}));
      }
    }
    const std::vector<Json> installed = install(manifests);
    for (std::size_t index = 0; index < manifests.size(); ++index) {
      EXPECT_EQ(schema::normalizeCrd(manifests[index])["spec"],
                schema::normalizeCrd(installed[index])["spec"]);
    }

    std::vector<std::size_t> changeOf;
    std::vector<Json> survivors;
    const std::vector<Answer> answers = tryCreating(objects);
    for (std::size_t index = 0; index < objects.size(); ++index) {
      const std::size_t change = index / kObjectsPerChange;
      checkAdmission(manifests[2 * change], objects[index], answers[index]);
      countAdmission(objects[index], answers[index]);
      if (!answers[index].object) continue;
      changeOf.push_back(change);
      survivors.push_back(widgetFor(manifests[2 * change + 1], specOf(*answers[index].object)));
    }

    const std::vector<Answer> excuses = tryCreating(survivors);
    for (std::size_t index = 0; index < survivors.size(); ++index) {
      const Json& live = installed[2 * changeOf[index]];
      const Json& proposed = manifests[2 * changeOf[index] + 1];
      checkAdmission(proposed, survivors[index], excuses[index]);
      // The server may refuse what it stored itself, as when 3.0 comes back as 3. No change is to blame.
      if (!excuses[index].object && !tryCreating({widgetFor(live, specOf(survivors[index]))})[0].object)
        continue;
      checkImpact(live, inGroup(proposed, stringAt(live, "spec", "group")), survivors[index], excuses[index]);
    }
    uninstall(manifests);
  }

  std::uint32_t seed_ = setting("CRDSYNC_SEED", 1);
  std::map<std::string, std::size_t> tally_;

 private:
  static void checkAdmission(const Json& crd, const Json& object, const Answer& answer) {
    SCOPED_TRACE(fmt::format("schema {}\nobject {}\n{}", specSchemaOf(crd).dump(), specOf(object).dump(),
                             answer.refusal));
    schema::Patterns patterns;
    const auto ours =
        schema::Admission(*schema::Crd::parse(crd, liveServer()).find("v1"), patterns).admit(object);
    EXPECT_EQ(ours.failures.empty(), answer.object.has_value()) << join(problemsUnder(crd, object), "\n");
    if (!answer.object) return;
    EXPECT_EQ(specOf(ours.object), specOf(*answer.object));
  }

  void countAdmission(const Json& object, const Answer& answer) {
    if (!answer.object) {
      ++tally_["objects rejected"];
    } else if (!survives(specOf(object), specOf(*answer.object))) {
      ++tally_["objects pruned"];
    } else {
      ++tally_[specOf(object) == specOf(*answer.object) ? "objects accepted as sent"
                                                        : "objects only defaulted"];
    }
  }

  void checkImpact(const Json& live, const Json& proposed, const Json& object, const Answer& fate) {
    SCOPED_TRACE(fmt::format("before {}\nafter {}\nobject {}\n{}", specSchemaOf(live).dump(),
                             specSchemaOf(proposed).dump(), specOf(object).dump(), fate.refusal));
    const bool isHarmed = !fate.object || !survives(specOf(object), specOf(*fate.object));
    const bool isBreaking = hasBreaking(compareCrds(live, proposed));
    EXPECT_TRUE(isBreaking || !isHarmed) << "a change with no breaking finding did harm";
    EXPECT_EQ(!holding(impactOn({object}, live, proposed)).empty(), isHarmed);
    if (isHarmed) {
      ++tally_[fate.object ? "changes that drop a value" : "changes that reject"];
    } else {
      ++tally_[isBreaking ? "changes breaking but harmless" : "changes with notes only"];
    }
  }

  Generator generator_{seed_};
  std::size_t groups_ = 0;
};

TEST_F(Oracle, AgreesWithTheApiServerOnWhatIsDroppedDefaultedAndRejected) {
  const std::size_t cases = setting("CRDSYNC_ORACLE_CASES", 500);
  const std::size_t changes = (cases + kObjectsPerChange - 1) / kObjectsPerChange;
  for (std::size_t done = 0; done < changes && !HasFailure(); done += kChangesPerRound) {
    runRound(std::min(kChangesPerRound, changes - done));
  }
  fmt::print("seed {}, {} cases\n", seed_, changes * kObjectsPerChange);
  for (const auto& [outcome, count] : tally_) fmt::print("{:>7} {}\n", count, outcome);
  EXPECT_EQ(tally_.size(), 8) << "the cases are too few to reach every outcome";
}

}  // namespace
}  // namespace crdsync::test
