#include "sync/handover.h"

#include <memory>

namespace crdsync::sync {

std::set<ObjectId> Handover::offer(const std::set<ObjectId>& crds, WritesSoFar writesSoFar) {
  const std::scoped_lock lock(mutex_);
  if (!taken_) {
    kept_.clear();
    for (const ObjectId& crd : crds) kept_.try_emplace(crd);
    writesSoFar_ = std::move(writesSoFar);
  }
  std::set<ObjectId> inForce;
  for (const auto& [crd, served] : kept_) inForce.insert(crd);
  return inForce;
}

bool Handover::unlessTaken(const std::function<void()>& work) {
  {
    const std::scoped_lock lock(mutex_);
    if (taken_) return false;
    ++atWork_;
  }
  const std::shared_ptr<void> leave(nullptr, [this](void*) {
    const std::scoped_lock lock(mutex_);
    --atWork_;
  });
  work();
  return true;
}

void Handover::noteServed(const ObjectId& crd, const std::vector<std::string>& versions) {
  const std::scoped_lock lock(mutex_);
  if (kept_.contains(crd)) kept_.at(crd) = versions;
}

std::optional<Handover::Writes> Handover::tryTake() {
  const std::scoped_lock lock(mutex_);
  if (taken_ || kept_.empty() || atWork_ > 0) return std::nullopt;
  taken_ = true;
  return writesSoFar_(kept_);
}

Handover::Crds Handover::kept() const {
  const std::scoped_lock lock(mutex_);
  return kept_;
}

}  // namespace crdsync::sync
