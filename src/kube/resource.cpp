#include "kube/resource.h"

#include "kube/transport.h"

namespace crdsync::kube {

std::string Resource::path(std::string_view ns, std::string_view name) const {
  std::string result = apiPath(api);
  if (namespaced && !ns.empty()) result += "/namespaces/" + urlEscape(ns);
  result += "/" + urlEscape(plural);
  if (!name.empty()) result += "/" + urlEscape(name);
  return result;
}

std::string apiPath(const GroupVersion& api) {
  return (api.group.empty() ? "/api/" : "/apis/" + urlEscape(api.group) + "/") + urlEscape(api.version);
}

std::string strictly(std::string path) { return withQuery(std::move(path), {{"fieldValidation", "Strict"}}); }

std::string withQuery(std::string path,
                      std::initializer_list<std::pair<std::string_view, std::string_view>> parameters) {
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    path += path.find('?') == std::string::npos ? '?' : '&';
    path.append(name).append("=").append(urlEscape(value));
  }
  return path;
}

}  // namespace crdsync::kube
