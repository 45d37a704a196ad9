#pragma once

#include <string>

#include "source/git/url.h"

namespace crdsync::source {

/// The repository to which a redirect of the first request to `from` leads. Throws RemoteError if it is not
/// to be followed.
GitUrl redirectedUrl(const GitUrl& from, std::string location);

}  // namespace crdsync::source
