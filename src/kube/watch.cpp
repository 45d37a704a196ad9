#include "kube/watch.h"

#include "kube/api_error.h"
#include "kube/transport.h"

namespace crdsync::kube {

void WatchDecoder::feed(std::string_view data) {
  for (std::size_t end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
    decode(std::exchange(pending_, {}).append(data.substr(0, end)));
    data.remove_prefix(end + 1);
  }
  if (pending_.size() + data.size() > limits::kReplyBytes) throw ReplyTooLarge(limits::kReplyBytes);
  pending_.append(data);
}

void WatchDecoder::decode(std::string_view line) {
  if (line.empty()) return;
  Json event;
  try {
    event = parseJson(line);
  } catch (const Error& error) {
    throw RemoteError(std::string("a watch event is ") + error.what(), Retry::Soon);
  }
  const std::string& type = stringAt(event, "type");
  if (type == "ERROR") throw ApiError(at(event, "object", "code") == 410 ? 410 : 500, at(event, "object"));
  const Json& metadata = at(event, "object", "metadata");
  if (stringAt(metadata, "resourceVersion").empty())
    throw RemoteError("a watch event has no resourceVersion", Retry::Soon);
  resourceVersion_ = stringAt(metadata, "resourceVersion");
  if (type != "BOOKMARK") onEvent_({type == "DELETED", std::move(event["object"])});
}

}  // namespace crdsync::kube
