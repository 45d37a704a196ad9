#include "source/git/redirect.h"

#include <utility>

#include "core/errors.h"
#include "core/text.h"

namespace crdsync::source {

void RedirectDetector::noteSent(std::string_view bytes) {
  if (bytes.starts_with("GET ") || bytes.starts_with("POST ")) expecting_ = Expecting::Status;
}

std::optional<std::string> RedirectDetector::noteReceived(std::string_view bytes) {
  while (expecting_ != Expecting::Nothing) {
    const std::size_t end = bytes.find('\n');
    line_ += bytes.substr(0, end);
    if (end == std::string_view::npos) break;
    bytes.remove_prefix(end + 1);
    if (readLine(trim(std::exchange(line_, "")))) return location_;
  }
  return std::nullopt;
}

bool RedirectDetector::readLine(const std::string& line) {
  constexpr std::string_view kLocation = "location:";
  if (expecting_ == Expecting::RedirectHeaders) {
    if (lowercase(line).starts_with(kLocation)) location_ = trim(line.substr(kLocation.size()));
    return line.empty();
  }
  if (line.empty()) {
    expecting_ = Expecting::Status;
  } else if (expecting_ == Expecting::Status) {
    const std::string status = trim(line.substr(line.find(' ') + 1));
    expecting_ = status.starts_with('3')   ? Expecting::RedirectHeaders
                 : status.starts_with('1') ? Expecting::InterimHeaders
                                           : Expecting::Nothing;
  }
  return false;
}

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
