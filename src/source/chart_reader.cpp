#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "source/readers.h"
#include "source/render/chart_renderer.h"

namespace crdsync::source {
namespace {

class ChartReader : public Reader {
 public:
  ChartReader(ChartSource source, Rendering rendering)
      : source_(std::move(source)), charts_(std::move(rendering), source_.cacheDir) {}

  std::optional<Snapshot> poll(const std::stop_token& stop) override {
    // Whatever is thrown, the next good poll is news.
    const std::string earlier = std::exchange(delivered_, {});
    auto [file, version] = charts_.renderArchive(ChartAddress::parse(source_.ref, source_.version), stop);
    delivered_ = file.fingerprint;
    if (delivered_ == earlier) return std::nullopt;
    return Snapshot{std::move(version), {std::move(file)}};
  }

 private:
  ChartSource source_;
  ChartRenderer charts_;
  std::string delivered_;
};

}  // namespace

std::unique_ptr<Reader> openChartReader(ChartSource source, Rendering rendering) {
  return std::make_unique<ChartReader>(std::move(source), std::move(rendering));
}

}  // namespace crdsync::source
