#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

TEST(FuzzSeeds, IncludingEachInputThatOnceFailedPass) {
  for (const auto& [name, target] : fuzzTargets()) {
    for (const auto& seed : std::filesystem::directory_iterator(sourceDir() / "tests/fuzz/seeds" / name)) {
      EXPECT_NO_THROW(target(readFile(seed))) << seed;
    }
  }
}

}  // namespace
}  // namespace crdsync::test
