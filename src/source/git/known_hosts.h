#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace crdsync::source {

/// Makes libgit2 verify SSH host keys against one file, from now until release().
///
/// libgit2 does the matching, and asks the server for a type of key that the file lists. But it reads only
/// ~/.ssh/known_hosts, and has one home folder for the whole process, so connections take turns.
class KnownHostsTurn {
 public:
  /// An empty `file` means the user's own. `home` is a folder for a copy. Throws Error.
  KnownHostsTurn(const std::string& file, const std::filesystem::path& home,
                 const std::stop_token& abandonment);
  ~KnownHostsTurn() { release(); }
  KnownHostsTurn(const KnownHostsTurn&) = delete;
  KnownHostsTurn& operator=(const KnownHostsTurn&) = delete;

  [[nodiscard]] const std::string& file() const { return file_; }
  void release();

 private:
  std::string file_;
  std::atomic<bool> held_ = false;
  std::optional<std::stop_callback<std::function<void()>>> releaseIfAbandoned_;
};

}  // namespace crdsync::source
