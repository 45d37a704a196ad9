#include "source/git/redirect.h"

#include <utility>

#include "core/errors.h"
#include "core/text.h"

namespace crdsync::source {

GitUrl redirectedUrl(const GitUrl& from, std::string location) {
  if (location.starts_with("//")) location = from.scheme + ":" + location;
  if (location.starts_with('/')) location = from.scheme + "://" + from.authority + location;
  for (const std::string_view request : {"/info/refs?service=git-upload-pack", "/info/refs"}) {
    if (location.ends_with(request)) location.resize(location.size() - request.size());
  }
  // An "@" in the path must not pass for the end of a user name.
  if (const std::size_t path = location.find('/', location.find("://") + 3); path != std::string::npos)
    location = location.substr(0, path) + replaceAll(location.substr(path), "@", "%40");
  GitUrl target = parseGitUrl(location);
  if (target.scheme != "https" && target.scheme != from.scheme)
    throw RemoteError("redirected to something other than an https:// URL", Retry::Later);
  return target;
}

}  // namespace crdsync::source
