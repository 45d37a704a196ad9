#include "backup/keeper.h"

#include <fmt/format.h>

#include <chrono>

#include "core/encoding.h"
#include "core/text.h"
#include "set/live_state.h"

namespace crdsync::backup {
namespace {

// A Secret holds 1 MiB.
constexpr std::size_t kLargestPiece = 900'000;
// Nothing can be deleted with the default role, so this is what bounds a change that fails again and again.
constexpr int kMostAttempts = 20;

bool isDoomed(const Context& context, const Keeper& keeper) {
  return keeper.namespaceGoes && context.policy.options.backupDir.empty();
}

void refuseDoomed(bool doomed) {
  if (doomed)
    throw Error(
        "the backup would be lost with the set's Namespace, which is being deleted too. Use --backup-dir");
}

void failingAsBackup(const std::function<void()>& work) {
  try {
    work();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw Failure(error);
  }
}

}  // namespace

Failure::Failure(const Error& cause) : Error(cause.what()) {
  const auto* remote = dynamic_cast<const RemoteError*>(&cause);
  if (remote != nullptr && remote->retry() == Retry::Soon) retry_ = Retry::Soon;
}

Outcome Failure::hold() const {
  Outcome held = Outcome::held(fmt::format(
      "the objects at risk must be backed up first, to Secrets or to --backup-dir, and the backup failed: {}",
      what()));
  held.retry = retry_;
  return held;
}

void Keeper::probe(const Context& context) const {
  failingAsBackup([&] {
    refuseDoomed(isDoomed(context, *this));
    openStore(context)->has({"probe", std::string(kAttemptPiece) + "1"}, "\n");
  });
}

void Keeper::announceUnsaved(const Json& liveCrd, const std::string& message) const {
  const Json& metadata = at(liveCrd, "metadata");
  announce({ObjectId::ofCrd(stringAt(metadata, "name")), stringAt(metadata, "uid"), {"", message}});
}

Recorder::Recorder(const Context& context, const Keeper& keeper, std::string name, const Json& liveCrd,
                   Index occasion)
    : keeper_(keeper),
      store_(openStore(context)),
      storeIsDoomed_(isDoomed(context, keeper)),
      name_(std::move(name)),
      crdUid_(stringAt(liveCrd, "metadata", "uid")),
      take_(std::move(occasion)) {
  take_.crd = stringAt(liveCrd, "metadata", "name");
  take_.generation = LiveState::of(at(liveCrd, "metadata")).generation;
  take_.step = 1;
  if (take_.ofDeletion) definition_ = Entry{liveCrd, {.whole = true}}.line();
}

void Recorder::add(const Entry& entry) {
  const std::size_t uid = std::hash<std::string>()(stringAt(entry.object, "metadata", "uid"));
  if (entry.stakes.empty() && !saved_.contains(uid)) return;
  saved_.insert(uid);
  if (!std::exchange(hasEntries_, true)) pending_ = definition_;
  pending_ += entry.line();
  while (pending_.size() >= kPartBytes) {
    failingAsBackup([&] { storePart(std::string_view(pending_).substr(0, kPartBytes)); });
    pending_.erase(0, kPartBytes);
  }
}

void Recorder::storePart(std::string_view content) {
  refuseDoomed(storeIsDoomed_);
  const std::string bytes = gzip(content);
  if (bytes.size() > kLargestPiece) {
    storePart(content.substr(0, content.size() / 2));
    return storePart(content.substr(content.size() / 2));
  }
  const Piece piece{name_, partName(content)};
  if (take_.attempt == 0 && !store_->has(piece, bytes)) claimAttempt();
  if (take_.attempt != 0) store_->add(keeper_.writer, piece, bytes);
  take_.parts.push_back(piece.name);
}

/// Only an attempt that stores something new takes a number.
void Recorder::claimAttempt() {
  for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
    if (!store_->add(keeper_.writer, {name_, fmt::format("{}{}", kAttemptPiece, attempt)}, take_.crd + "\n"))
      continue;
    take_.attempt = attempt;
    return;
  }
  throw Error(fmt::format(
      "the backup {0} has been written {1} times for a change that never finished. Keep a copy if you may "
      "need it, and make room with: crdsync backups --delete {0} {2}",
      name_, kMostAttempts, store_->flag()));
}

void Recorder::seal() {
  if (std::exchange(hasEntries_, false)) {
    failingAsBackup([&] {
      if (!pending_.empty()) storePart(std::exchange(pending_, {}));
      take_.objects = saved_.size();
      take_.created = formatTimestamp(std::chrono::system_clock::now(), true);
      const Piece piece{name_, take_.pieceName()};
      if (take_.attempt == 0 && !store_->has(piece, take_.text())) claimAttempt();
      if (take_.attempt != 0) store_->add(keeper_.writer, piece, take_.text());
    });
    take_.parts.clear();
    const std::string message =
        fmt::format("{}; {} backed up. To put that back: crdsync restore {} {}", take_.reason,
                    countOf(take_.objects, "object"), name_, store_->flag());
    if (std::exchange(announced_, take_.objects) != take_.objects)
      keeper_.announce({ObjectId::ofCrd(take_.crd), crdUid_, {name_, message}, take_.objects});
  }
  ++take_.step;
}

}  // namespace crdsync::backup
