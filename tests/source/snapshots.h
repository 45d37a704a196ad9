#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>

#include "core/errors.h"
#include "core/files.h"
#include "source/reader.h"
#include "source/readers.h"
#include "support/environment.h"
#include "support/git_repo.h"

namespace crdsync::source {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Content by SourceFile::path.
using Files = std::map<std::string, std::string>;

inline Files contentsOf(const std::optional<Snapshot>& snapshot) {
  Files files;
  for (const SourceFile& file : snapshot.value().files) {
    EXPECT_TRUE(files.emplace(file.path, file.read()).second) << file.path << " is listed twice";
  }
  return files;
}

inline Files readOnce(const Source& source) { return contentsOf(openReader(source)->poll({})); }

/// The message of what `action` throws, after its kind: "soon: ", "later: ", "revision: " or "error: ".
inline std::string failureOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const RemoteError& error) {
    return std::string(error.retry() == Retry::Soon ? "soon: " : "later: ") + error.what();
  } catch (const UnreadableRevision& error) {
    return std::string("revision: ") + error.what();
  } catch (const Error& error) {
    return std::string("error: ") + error.what();
  }
  return "no error";
}

inline std::string pollFailure(Reader& reader) {
  return failureOf([&] { reader.poll({}); });
}

inline std::string pollFailure(const Source& source) { return pollFailure(*openReader(source)); }

inline void writeFiles(const std::filesystem::path& folder, const Files& files) {
  for (const auto& [name, content] : files) writeFile(folder / name, content);
}

inline std::ptrdiff_t entriesIn(const std::filesystem::path& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

/// Acts as "nobody" until the end of the scope, if the tests run as root.
class Unprivileged {
 public:
  Unprivileged() { EXPECT_EQ(seteuid(user_ == 0 ? 65534 : user_), 0); }
  ~Unprivileged() { EXPECT_EQ(seteuid(user_), 0); }
  Unprivileged(const Unprivileged&) = delete;
  Unprivileged& operator=(const Unprivileged&) = delete;

 private:
  uid_t user_ = geteuid();
};

/// Sets or removes an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const std::string old = environmentVariable(name); !old.empty()) old_ = old;
    set(value);
  }
  ~ScopedVariable() { set(old_); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);  // NOLINT(concurrency-mt-unsafe)
  }

  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace crdsync::source
