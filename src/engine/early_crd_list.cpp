#include "engine/early_crd_list.h"

#include "core/log.h"
#include "engine/live_reader.h"

namespace crdsync::engine {

void EarlyCrdList::countCrd() {
  if (++crds_ != kWorthAList) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      std::vector<Json> pages;
      client_.list(
          kube::Resource::crds().path(), {selector_, kube::View::Metadata},
          [&](Json& items) { pages.push_back(std::move(items)); }, stop);
      pages_ = std::move(pages);
    } catch (const Error& error) {
      log::debug("the early list of CRDs failed: {}", error.what());
    }
  });
}

std::optional<std::vector<Json>> EarlyCrdList::take(const std::stop_token& stop) {
  const std::stop_callback cancel(stop,
                                  [source = thread_.get_stop_source()]() mutable { source.request_stop(); });
  if (thread_.joinable()) thread_.join();
  return std::exchange(pages_, std::nullopt);
}

}  // namespace crdsync::engine
