#pragma once

#include <cstddef>

// Input past these is refused, before it takes the 512 MiB of a pod. docs/reference.md states them, and
// `scripts/bench --limits` measures that.
namespace crdsync::limits {

constexpr std::size_t kMiB = std::size_t{1} << 20;

constexpr std::size_t kFileBytes = 128 * kMiB;
constexpr std::size_t kSourceBytes = 512 * kMiB;
/// All objects of a source as JSON. An agent holds two revisions while it reads a new one.
constexpr std::size_t kManifestBytes = 128 * kMiB;
/// One object, with kBytesPerValue for each value beside its text. The API server takes 3 MiB of JSON.
constexpr std::size_t kObjectBytes = 16 * kMiB;
constexpr std::size_t kBytesPerValue = 16;
constexpr std::size_t kObjects = 100'000;
constexpr std::size_t kNestingDepth = 200;
/// Values in one document of a source, with aliases expanded.
constexpr std::size_t kManifestValues = 2'000'000;
/// Values in any other JSON document, such as a reply.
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
/// All compiled patterns of one judgement.
constexpr std::size_t kPatternInstructions = 8'000'000;
/// The list of objects in a set's record, unpacked, and its entries. Some have left the source.
constexpr std::size_t kRecordBytes = 128 * kMiB;
constexpr std::size_t kRecordEntries = 500'000;
constexpr std::size_t kReplyBytes = 64 * kMiB;

}  // namespace crdsync::limits
