#include <iostream>

#include "support/backup_test.h"

namespace crdsync::test {
namespace {

class Scale : public BackupTest {};

TEST_F(Scale, ABackupStreamsItsObjects) {
  const std::uint32_t count = setting("CRDSYNC_BACKUP_OBJECTS", 1000);
  install({widgetCrd()});
  create(blue);
  multiply(stored(), count);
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
