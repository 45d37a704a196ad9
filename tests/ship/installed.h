#pragma once

#include <filesystem>

namespace crdsync::test {

/// This build after `cmake --install` and a move to another folder. One for the whole test program.
const std::filesystem::path& installedPrefix();

}  // namespace crdsync::test
