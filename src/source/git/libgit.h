#pragma once

#include <git2.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace crdsync::source {

template <auto Free>
struct FreeWith {
  template <class Handle>
  void operator()(Handle* handle) const {
    Free(handle);
  }
};

/// Owns a handle of a C library.
template <class Handle, auto Free>
using Owned = std::unique_ptr<Handle, FreeWith<Free>>;

using RepositoryHandle = Owned<git_repository, git_repository_free>;
using ObjectHandle = Owned<git_object, git_object_free>;

/// A failed libgit2 call. It is no Error, because whoever catches it must first decide what it means to
/// users.
class GitFailure : public std::runtime_error {
 public:
  /// Takes the message of this thread's last call.
  explicit GitFailure(int code);

  [[nodiscard]] int code() const { return code_; }
  /// A git_error_t.
  [[nodiscard]] int category() const { return category_; }

 private:
  int code_;
  int category_;
};

inline void checkGit(int code) {
  if (code < 0) throw GitFailure(code);
}

/// Calls a libgit2 function that returns a new handle through its first argument.
template <class Owner, class Function, class... Args>
Owner acquire(Function function, Args... args) {
  typename Owner::pointer handle = nullptr;
  checkGit(function(&handle, args...));
  return Owner(handle);
}

/// Comes before any other use of libgit2. It is never shut down, since an abandoned fetch may still be
/// running.
void startLibgit();

std::string toHex(const git_oid& id);
git_oid toObjectId(const std::string& hex);

/// The id of the commit that a revision such as "v1" or "HEAD~2" stands for.
std::string resolveCommit(git_repository* repository, const std::string& revision);

}  // namespace crdsync::source
