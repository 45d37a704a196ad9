#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "backup/format.h"
#include "backup/store.h"
#include "core/files.h"
#include "core/text.h"

namespace crdsync::backup {
namespace {

namespace fs = std::filesystem;

void flushToDisk(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 || fsync(file.get()) != 0) throwSystemError(path);
}

void makePrivateFolders(const fs::path& folder) {
  if (access(folder.c_str(), F_OK) == 0) return;
  makePrivateFolders(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) throwSystemError(folder);
  flushToDisk(folder.parent_path());
}

std::vector<std::string> namesIn(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    names.push_back(entry->path().filename());
  if (error) throw Error(folder.string() + ": " + error.message());
  return names;
}

class FolderStore : public Store {
 public:
  explicit FolderStore(const std::string& folder) : root_(fs::absolute(folder)) {}

  bool has(const Piece& piece, std::string_view /*bytes*/) override {
    if (access(pathOf(piece).c_str(), F_OK) == 0) return true;
    makePrivateFolders(root_);
    if (access((root_ / ".").c_str(), W_OK) != 0) throwSystemError(root_);
    return false;
  }

  bool add(kube::Writer& /*writer*/, const Piece& piece, std::string_view bytes) override {
    if (has(piece, bytes)) return false;
    const fs::path partial = pathOf({piece.backup, kPartial});
    makePrivateFolders(partial.parent_path());
    writeFile(partial, bytes);
    flushToDisk(partial);
    if (std::rename(partial.c_str(), pathOf(piece).c_str()) != 0) throwSystemError(pathOf(piece));
    flushToDisk(partial.parent_path());
    return true;
  }

  std::map<std::string, std::vector<std::string>> pieces(const std::string& backup) override {
    std::map<std::string, std::vector<std::string>> found;
    for (const std::string& name : namesIn(root_)) {
      std::error_code isNoFolder;
      if (!isValidName(name) || (!backup.empty() && name != backup) ||
          !fs::is_directory(root_ / name, isNoFolder))
        continue;
      // The folder may hold other things, which are not ours to list or to delete.
      for (std::string& file : namesIn(root_ / name)) {
        if (file == kPartial || file.starts_with(kAttemptPiece) || file.starts_with(kPartPiece) ||
            file.starts_with(kIndexPiece))
          found[name].push_back(std::move(file));
      }
    }
    return found;
  }

  std::string read(const Piece& piece) override { return readFile(pathOf(piece)); }

  void remove(kube::Writer& /*writer*/, const Piece& piece) override {
    if (unlink(pathOf(piece).c_str()) != 0 && errno != ENOENT) throwSystemError(pathOf(piece));
    rmdir((root_ / piece.backup).c_str());  // It succeeds after the last piece.
  }

  [[nodiscard]] std::string flag() const override { return "--backup-dir " + shellQuote(root_.string()); }

 private:
  static constexpr const char* kPartial = ".partial";

  [[nodiscard]] fs::path pathOf(const Piece& piece) const { return root_ / piece.backup / piece.name; }

  fs::path root_;
};

}  // namespace

std::unique_ptr<Store> folderStore(const std::string& folder) {
  return std::make_unique<FolderStore>(folder);
}

}  // namespace crdsync::backup
