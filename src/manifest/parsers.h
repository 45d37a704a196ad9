#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "crdsync/error.h"
#include "manifest/documents.h"

namespace crdsync::manifest {

/// A cause and a line. readDocuments adds the file's name.
class LineError : public Error {
 public:
  LineError(std::size_t line, const std::string& cause) : Error(cause), line_(line) {}
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  std::size_t line_;
};

/// The text is not in the format at all.
class SyntaxError : public LineError {
 public:
  using LineError::LineError;
};

constexpr std::string_view kNonBreakingSpace = "\xC2\xA0";

inline std::size_t lineAt(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

/// Both take UTF-8. `name` is for warnings.
void parseYaml(std::string_view text, const std::string& name, const DocumentSink& sink,
               RepeatedKeys repeated);
void parseJsonStream(std::string_view text, const DocumentSink& sink, RepeatedKeys repeated);

}  // namespace crdsync::manifest
