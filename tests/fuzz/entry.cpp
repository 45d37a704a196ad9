#include <cstdint>

#include "core/files.h"
#include "crdsync/logging.h"
#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const crdsync::test::FuzzTarget target = [] {
    crdsync::configureLogging(crdsync::LogLevel::Off);
    return crdsync::test::fuzzTargets().at(crdsync::environmentVariable("CRDSYNC_FUZZ_TARGET"));
  }();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
