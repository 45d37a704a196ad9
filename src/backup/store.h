#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kube/writer.h"
#include "set/context.h"

namespace crdsync::backup {

struct Piece {
  std::string backup;
  std::string name;
};

/// Where the pieces of backups are kept. Its calls throw Error.
class Store {
 public:
  virtual ~Store() = default;

  // These two need no right but that to create.

  /// Throws unless the piece is there, or could be added.
  virtual bool has(const Piece& piece, std::string_view bytes) = 0;
  /// Adds it durably, and whole or not at all. False if it was there already.
  virtual bool add(kube::Writer& writer, const Piece& piece, std::string_view bytes) = 0;

  /// The names of the pieces, by backup. An empty `backup` means all.
  virtual std::map<std::string, std::vector<std::string>> pieces(const std::string& backup) = 0;
  virtual std::string read(const Piece& piece) = 0;
  virtual void remove(kube::Writer& writer, const Piece& piece) = 0;

  /// The flag that makes a command use this store.
  [[nodiscard]] virtual std::string flag() const = 0;
};

/// Secrets in the set's namespace.
std::unique_ptr<Store> secretStore(const Context& context);
std::unique_ptr<Store> folderStore(const std::string& folder);

inline std::unique_ptr<Store> openStore(const Context& context) {
  const std::string& folder = context.policy.options.backupDir;
  return folder.empty() ? secretStore(context) : folderStore(folder);
}

}  // namespace crdsync::backup
