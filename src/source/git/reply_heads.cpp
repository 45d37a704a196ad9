#include "source/git/reply_heads.h"

#include <re2/re2.h>
#include <algorithm>
#include <ctime>
#include <utility>
#include "core/errors.h"
#include "core/input_limits.h"
#include "core/text.h"

namespace crdsync::source {

namespace {

/// It is a number of seconds, or a date.
Duration waitAskedFor(const std::string& value) {
  constexpr std::time_t kLongest = 3600;
  std::time_t seconds = 0;
  std::tm date{};
  if (!RE2::FullMatch(value, R"((\d+))", &seconds) &&
      strptime(value.c_str(), "%a, %d %b %Y %T GMT", &date) != nullptr)
    seconds = timegm(&date) - std::time(nullptr);
  return std::chrono::seconds(std::clamp<std::time_t>(seconds, 0, kLongest));
}

std::string headerIn(const std::string& head, const std::string& name) {
  std::string value;
  RE2::PartialMatch(head, RE2("(?im)^" + name + ":(.*)", RE2::Latin1), &value);
  return trim(value);
}

}  // namespace

void ReplyHeads::noteSent(std::string_view bytes) {
  awaited_ |= bytes.starts_with("GET ") || bytes.starts_with("POST ");
}

std::string ReplyHeads::pass(std::string_view bytes) {
  held_ += bytes;
  std::string passed;
  while (awaited_) {
    const std::size_t blank = std::min(held_.find("\n\r\n"), held_.find("\n\n"));
    if (blank == std::string::npos && held_.size() > limits::kMiB)
      throw Error("the head of the server's reply is too long");
    if (blank == std::string::npos) return passed;
    const std::size_t end = held_.find('\n', blank + 1) + 1;
    passed += read(held_.substr(0, end));
    held_.erase(0, end);
  }
  return passed + std::exchange(held_, {});
}

std::string ReplyHeads::read(const std::string& head) {
  const std::string status = trim(head.substr(head.find(' ') + 1));
  awaited_ = status.starts_with('1') || trim(head).empty();
  redirect = status.starts_with('3') ? std::optional(headerIn(head, "location")) : std::nullopt;
  retryAfter = status.starts_with('2') ? Duration() : waitAskedFor(headerIn(head, "retry-after"));
  std::string shown = head;
  // libgit2 prefers NTLM, with which a token is no password.
  static const RE2 basic(R"((?im)^www-authenticate:\s*basic)", RE2::Latin1);
  static const RE2 windows(R"((?im)^www-authenticate:\s*(ntlm|negotiate).*\n)", RE2::Latin1);
  if (status.starts_with("401") && RE2::PartialMatch(head, basic)) RE2::GlobalReplace(&shown, windows, "");
  return shown;
}

}  // namespace crdsync::source
