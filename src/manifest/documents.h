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

/// Reads YAML or JSON as kubectl does, and hands over each document that is not empty.
/// Throws Error as "NAME:LINE: cause", never quoting a value.
void readDocuments(std::string bytes, const std::string& name, const DocumentSink& sink);

/// The same for a file of settings, which has one document. Null if it is empty.
Json readDocument(std::string bytes, const std::string& name);

}  // namespace crdsync::manifest
