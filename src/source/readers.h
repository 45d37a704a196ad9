#pragma once

#include <memory>
#include <string>

#include "core/clock.h"
#include "source/reader.h"

// The Reader for each kind of Source. openReader() chooses among them.
namespace crdsync::source {

struct Timeouts {
  Duration gitSilence = std::chrono::seconds(30);  ///< How long a git server may make no progress.
  Duration kustomize = std::chrono::minutes(2);
};

std::unique_ptr<Reader> openMemoryReader(MemorySource source);
std::unique_ptr<Reader> openFileReader(FileSource source, Timeouts timeouts = {}, Rendering rendering = {});
std::unique_ptr<Reader> openGitReader(GitSource source, Timeouts timeouts = {}, Rendering rendering = {},
                                      std::shared_ptr<FetchCaches> fetched = std::make_shared<FetchCaches>());
std::unique_ptr<Reader> openChartReader(ChartSource source, Rendering rendering);

/// A file that holds its content in memory.
SourceFile heldFile(std::string path, std::string displayPath, std::string content);

}  // namespace crdsync::source
