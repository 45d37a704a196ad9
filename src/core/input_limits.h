#pragma once

#include <cstddef>

// Input past these is refused. docs/reference.md states them.
namespace crdsync::limits {

constexpr std::size_t kMiB = std::size_t{1} << 20;

constexpr std::size_t kFileBytes = 128 * kMiB;
constexpr std::size_t kSourceBytes = 512 * kMiB;
constexpr std::size_t kObjects = 100'000;
constexpr std::size_t kNestingDepth = 200;
/// Values in one YAML or JSON document, with aliases expanded.
constexpr std::size_t kDocumentValues = 4'000'000;
/// What aliases may add to one file, as a rough size in memory.
constexpr std::size_t kAliasBytes = 64 * kMiB;
/// The same for all files of a source. What they add stays in memory.
constexpr std::size_t kSourceAliasBytes = 64 * kMiB;
/// libyaml compares each with every other.
constexpr std::size_t kYamlDirectives = 1000;
/// Each is compared with every other.
constexpr std::size_t kCrdVersions = 100;
/// One compiled `pattern` of a schema.
constexpr std::size_t kPatternBytes = 64 * kMiB;
constexpr std::size_t kReplyBytes = 64 * kMiB;

}  // namespace crdsync::limits
