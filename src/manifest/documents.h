#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "core/json.h"

namespace crdsync::manifest {

struct Document {
  Json value;
  std::size_t line = 0;
  std::vector<std::size_t> itemLines;  ///< Where each element of a top-level "items" list starts.
};

using DocumentSink = std::function<void(Document)>;

/// In a manifest a repeated key mostly means a missing "---", and so a lost object.
enum class RepeatedKeys { Refused, LastWins };

/// Reads YAML or JSON as kubectl does, and hands over each document that is not empty.
/// Throws Error as "NAME:LINE: cause", never quoting a value.
void readDocuments(std::string bytes, const std::string& name, const DocumentSink& sink,
                   RepeatedKeys repeated = RepeatedKeys::Refused);

/// The same for a file of settings, which has one document and may repeat a key. Null if it is empty.
Json readDocument(std::string bytes, const std::string& name);

}  // namespace crdsync::manifest
