#include <iostream>

#include "backups/backup_test.h"

namespace crdsync::test {
namespace {

class Scale : public BackupTest {};

TEST_F(Scale, ABackupStreamsItsObjects) {
  const std::uint32_t count = setting("CRDSYNC_BACKUP_OBJECTS", 1000);
  install({widgetCrd()});
  create(blue);
  const Json pattern = stored();
  std::map<std::string, Json> batch;
  for (std::uint32_t number = 1; number < count; ++number) {
    Json object = pattern;
    const std::string name = "widget-" + std::to_string(number);
    object["metadata"].update({{"name", name}, {"uid", randomHex(16)}});
    object["spec"]["color"] = randomHex(16);
    batch[group + "/widgets/" + ns + "/" + name] = std::move(object);
    if (batch.size() == ControlPlane::kLargestBatch || number + 1 == count)
      plane.storeAll(std::exchange(batch, {}));
  }
  setSource({withoutColor()});
  const long kibibytes = peakMemory(program(plus({"apply", "-f", source, "--timeout", "20m"}, accepting())));
  EXPECT_EQ(backups().at(0)["objects"], count);
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"], withoutColor()["spec"]["versions"]);
  if (!kSanitized) {
    EXPECT_LT(kibibytes, 64 * 1024);
  }
  std::size_t bytes = 0;
  const Json all = secrets();
  for (const Json& secret : all) bytes += fromBase64(stringAt(secret, "data", "content")).value().size();
  std::cout << count << " objects: " << kibibytes << " KiB resident, " << bytes << " bytes in " << all.size()
            << " Secrets\n";
}

}  // namespace
}  // namespace crdsync::test
