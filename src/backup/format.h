#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "safety/subject.h"

namespace crdsync::backup {

// What a backup is made of, as docs/backups.md describes it. Nothing here does I/O.
//
// A backup is a set of named pieces, none of which is ever changed. A take is one stream of entries, cut into
// parts. Its index is written last, so a take that has one is whole.

constexpr int kFormat = 1;
constexpr std::string_view kAttemptPiece = "attempt-";
constexpr std::string_view kPartPiece = "part-";
constexpr std::string_view kIndexPiece = "index-";
/// The most that one part holds before it is compressed.
constexpr std::size_t kPartBytes = std::size_t{2} << 20U;

/// One object as one version showed it. With nothing at stake, it cancels the earlier entries of that object.
struct Entry {
  Json object;
  safety::Stakes stakes;

  [[nodiscard]] std::string line() const;
  /// Throws Error, without quoting the line.
  static Entry parse(std::string_view line);
};

struct Index {
  std::string crd;
  std::string reason;
  bool ofDeletion = false;      ///< Its first entry is the CRD itself.
  std::int64_t generation = 0;  ///< Of the CRD.
  /// Nothing is lost until the CRD leaves that generation, so a later attempt within it replaces this one.
  bool tentative = false;

  std::string created;
  std::int64_t attempt = 0;
  std::int64_t step = 0;  ///< 1 for a list of the objects, and more for what was written after that.
  std::size_t objects = 0;
  std::vector<std::string> parts;

  [[nodiscard]] std::string text() const;
  /// The same for two takes that differ only in when they were made.
  [[nodiscard]] std::string pieceName() const;
  /// Throws Error if it is damaged, or in a later format.
  static Index parse(std::string_view text);
};

/// Those that no later take replaces, newest first.
std::vector<Index> takesInForce(std::vector<Index> indexes);

std::string partName(std::string_view content);

/// The same for every attempt at one `occasion`, as long as the CRD keeps its generation.
std::string nameFor(const Json& liveCrd, std::string_view occasion);
bool isValidName(std::string_view name);

}  // namespace crdsync::backup
