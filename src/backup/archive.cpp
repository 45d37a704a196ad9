#include "backup/archive.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/encoding.h"

namespace crdsync::backup {
namespace {

// As a tree, a batch takes about eight times its size.
constexpr std::size_t kBatchBytes = std::size_t{256} << 10U;

std::vector<std::string> piecesOf(Store& store, const std::string& name) {
  auto found = isValidName(name) ? store.pieces(name) : std::map<std::string, std::vector<std::string>>();
  if (found.empty())
    throw Error(fmt::format("there is no backup \"{}\"; see `crdsync backups {}`", name, store.flag()));
  return std::move(found.begin()->second);
}

}  // namespace

Archive::Archive(Store& store, const std::string& name) : Archive(store, name, piecesOf(store, name)) {}

Archive::Archive(Store& store, std::string name, const std::vector<std::string>& pieces)
    : store_(store), name_(std::move(name)) {
  for (const std::string& piece : pieces) {
    if (!piece.starts_with(kIndexPiece)) continue;
    const std::string text = store.read({name_, piece});
    try {
      takes_.push_back(Index::parse(text));
    } catch (const Error& error) {
      throwUnusable(error.what());
    }
    if (takes_.back().pieceName() != piece) throwUnusable(piece + " is damaged");
  }
  takes_ = takesInForce(std::move(takes_));
  if (takes_.empty())
    throwUnusable("it is incomplete: its writing has not finished, and no change has relied on it");
  for (const Index& take : takes_) {
    for (const std::string& part : take.parts) {
      if (!contains(pieces, part)) throwUnusable(part + " is missing");
    }
  }
}

void Archive::throwUnusable(const std::string& why) const {
  throw Error(fmt::format("the backup {} can't be used: {}", name_, why));
}

BackupInfo Archive::info() const {
  const Index& latest = takes_.front();
  return {name_, latest.crd, latest.created, latest.reason,
          std::ranges::max_element(takes_, {}, &Index::objects)->objects};
}

void Archive::forEachEntry(const Index& take, const std::function<bool(Entry, std::size_t)>& visit) const {
  std::string text;
  for (const std::string& part : take.parts) {
    std::string content = store_.read({name_, part});
    try {
      content = gunzip(content, kPartBytes);
    } catch (const Error&) {
      content.clear();
    }
    if (partName(content) != part) throwUnusable(part + " is damaged");
    text += content;
    std::size_t start = 0;
    for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', start)) {
      if (!visit(Entry::parse(std::string_view(text).substr(start, end - start)), end - start)) return;
      start = end + 1;
    }
    text.erase(0, start);
  }
  if (!text.empty()) throwUnusable("its last entry is cut off");
}

Json Archive::definition() const {
  Json crd;
  forEachEntry(takes_.front(), [&](Entry entry, std::size_t /*bytes*/) {
    crd = std::move(entry.object);
    return false;
  });
  return crd;
}

void Archive::forEachBatch(const std::function<void(const std::vector<Entry>&)>& visit) const {
  std::unordered_set<std::size_t> seen;
  std::vector<Entry> batch;
  std::size_t batchBytes = 0;
  for (const Index& take : takes_) {
    bool isDefinition = take.ofDeletion;
    forEachEntry(take, [&](Entry entry, std::size_t bytes) {
      if (std::exchange(isDefinition, false)) return true;
      const Json& metadata = at(entry.object, "metadata");
      const std::string key = fmt::format("{} {} {}", stringAt(entry.object, "apiVersion"),
                                          stringAt(metadata, "namespace"), stringAt(metadata, "name"));
      if (!seen.insert(std::hash<std::string>()(key)).second || entry.stakes.empty()) return true;
      batch.push_back(std::move(entry));
      batchBytes += bytes;
      if (batchBytes < kBatchBytes) return true;
      visit(std::exchange(batch, {}));
      batchBytes = 0;
      return true;
    });
  }
  visit(batch);
}

BackupList listBackups(Store& store, const std::string& crdName) {
  BackupList list;
  for (const auto& [name, pieces] : store.pieces("")) {
    try {
      BackupInfo info = Archive(store, name, pieces).info();
      if (crdName.empty() || info.crd == crdName) list.backups.push_back(std::move(info));
    } catch (const RemoteError&) {
      throw;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      list.warnings.emplace_back(error.what());
    }
  }
  std::ranges::stable_sort(list.backups, std::greater(), &BackupInfo::created);
  for (BackupInfo& info : list.backups) {
    if (const std::size_t dot = info.created.find('.'); dot != std::string::npos)
      info.created = info.created.substr(0, dot) + "Z";
  }
  return list;
}

void deleteBackup(Store& store, kube::Writer& writer, const std::string& name) {
  std::vector<std::string> pieces = piecesOf(store, name);
  // The parts go first: while any index is left, a deletion that was cut off then shows as damage, and not as
  // a smaller backup.
  std::ranges::stable_partition(pieces, [](const std::string& one) { return one.starts_with(kPartPiece); });
  for (const std::string& piece : pieces) store.remove(writer, {name, piece});
}

}  // namespace crdsync::backup
