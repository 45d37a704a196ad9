#include "core/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "core/errors.h"
#include "core/input_limits.h"

namespace crdsync {

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::filesystem::path folder = parent.empty() ? environmentVariable("TMPDIR") : parent.string();
  if (folder.empty()) folder = "/tmp";
  std::error_code reportedByMkdtemp;
  std::filesystem::create_directories(folder, reportedByMkdtemp);
  std::string name = std::filesystem::absolute(folder) / "crdsync-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throwSystemError("can't create a folder in " + folder.string());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string readFile(const std::filesystem::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) throwSystemError(path);
  return readToEnd(file.get(), path);
}

std::string readToEnd(int descriptor, const std::string& name) {
  std::string content;
  if (struct stat status{}; fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > limits::kFileBytes) throwFileTooLarge(name);
    content.reserve(size + 1);
  }
  std::array<char, 65536> chunk{};
  while (const ssize_t size = read(descriptor, chunk.data(), chunk.size())) {
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) throwSystemError(name);
    if (content.size() + static_cast<std::size_t>(size) > limits::kFileBytes) throwFileTooLarge(name);
    content.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return content;
}

void writeFile(const std::filesystem::path& path, std::string_view content) {
  std::error_code reportedByOpen;
  std::filesystem::create_directories(path.parent_path(), reportedByOpen);
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (file.get() < 0) throwSystemError(path);
  while (!content.empty()) {
    const ssize_t written = write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) throwSystemError(path);
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
}

void throwFileTooLarge(const std::string& name) {
  throw Error(
      fmt::format("{}: larger than the limit of {} MiB a file", name, limits::kFileBytes / limits::kMiB));
}

void throwSystemError(const std::string& subject) {
  throw Error(fmt::format("{}: {}", subject, std::generic_category().message(errno)));
}

std::string environmentVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): crdsync never sets variables.
  return value == nullptr ? "" : value;
}

}  // namespace crdsync
