#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace crdsync {

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// A new private folder that is removed with its content.
class TemporaryFolder {
 public:
  /// An empty `parent` means the system's temporary folder.
  explicit TemporaryFolder(const std::filesystem::path& parent = {});
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// These throw Error as "NAME: cause", also past the file size limit.
std::string readFile(const std::filesystem::path& path);
std::string readToEnd(int descriptor, const std::string& name);
/// Creates missing folders.
void writeFile(const std::filesystem::path& path, std::string_view content);

[[noreturn]] void throwFileTooLarge(const std::string& name);
/// Throws Error as "SUBJECT: " and the text of errno.
[[noreturn]] void throwSystemError(const std::string& subject);

/// The environment variable, or "" if it is unset.
std::string environmentVariable(const char* name);

}  // namespace crdsync
