#include "source/git_origin.h"

namespace crdsync::source {

std::unique_ptr<GitOrigin> openRemoteOrigin(GitSource /*source*/, Duration /*silenceTimeout*/) {
  throw Error("only local git repositories are supported");
}

}  // namespace crdsync::source
