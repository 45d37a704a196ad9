#include <utility>

#include "core/encoding.h"
#include "source/manifest_walk.h"
#include "source/readers.h"

namespace crdsync::source {
namespace {

class MemoryReader : public Reader {
 public:
  explicit MemoryReader(MemorySource source) : source_(std::move(source)) {}

  std::optional<Snapshot> poll(const std::stop_token& /*stop*/) override {
    if (std::exchange(polled_, true)) return std::nullopt;
    Snapshot snapshot;
    SizeBudget budget;
    for (MemoryFile& file : source_.files) {
      budget.spend(file.name, file.content.size());
      snapshot.files.push_back(heldFile(file.name, file.name, std::move(file.content)));
    }
    return snapshot;
  }

 private:
  MemorySource source_;
  bool polled_ = false;
};

}  // namespace

std::unique_ptr<Reader> openMemoryReader(MemorySource source) {
  return std::make_unique<MemoryReader>(std::move(source));
}

SourceFile heldFile(std::string path, std::string displayPath, std::string content) {
  const auto held = std::make_shared<const std::string>(std::move(content));
  return {std::move(path), std::move(displayPath), sha256Hex(*held), [held] { return *held; }};
}

}  // namespace crdsync::source
