#include "cel/library/functions.h"
#include "cel/runtime/collections.h"
#include "cel/text/url.h"

namespace crdsync::cel {
namespace {

struct UrlValue final : Opaque {
  explicit UrlValue(UrlParts parsed) : parts(std::move(parsed)) {}
  [[nodiscard]] bool equals(const Opaque& other) const override {
    return parts == static_cast<const UrlValue&>(other).parts;
  }

  UrlParts parts;
};

const UrlParts& urlIn(Arguments in) { return in[0].as<UrlValue>().parts; }

std::string_view hostAndPort(Arguments in) { return urlIn(in).host ? std::string_view(*urlIn(in).host) : ""; }

Value textToUrl(Arguments in, Context& context) {
  std::optional<UrlParts> parts = parseUrl(in[0].text());
  if (!parts) return Value::error("a string is not a URL");
  const std::size_t bytes = in[0].text().size();
  return Value::opaque(Kind::Url, context.keep(UrlValue(std::move(*parts)), bytes), bytes);
}

Value isUrl(Arguments in, Context& /*context*/) { return Value::boolean(isRequestUri(in[0].text())); }

Value schemeOf(Arguments in, Context& /*context*/) { return Value::string(urlIn(in).scheme); }

Value hostOf(Arguments in, Context& /*context*/) { return Value::string(hostAndPort(in)); }

Value hostnameOf(Arguments in, Context& /*context*/) {
  const std::string_view name = hostAndPort(in).substr(0, portSeparator(hostAndPort(in)));
  return Value::string(name.starts_with('[') && name.ends_with(']') ? name.substr(1, name.size() - 2) : name);
}

Value portOf(Arguments in, Context& /*context*/) {
  const std::string_view host = hostAndPort(in);
  return Value::string(host.substr(std::min(portSeparator(host) + 1, host.size())));
}

Value pathOf(Arguments in, Context& /*context*/) { return Value::string(urlIn(in).escapedPath); }

Value queryOf(Arguments in, Context& context) {
  MapBuilder map;
  for (const auto& [key, texts] : parseQuery(urlIn(in).query.value_or(""))) {
    std::vector<Value> values;
    for (const std::string& text : texts) append(values, context.string(text), context);
    map.insert(context.string(key), makeList(std::move(values), context), MapBuilder::Repeats::Replace,
               context);
  }
  return std::move(map).build(context);
}

}  // namespace

Library urlLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "url", {String}, textToUrl},     {Function, "isURL", {String}, isUrl},
      {Method, "getScheme", {Url}, schemeOf},     {Method, "getHost", {Url}, hostOf},
      {Method, "getHostname", {Url}, hostnameOf}, {Method, "getPort", {Url}, portOf},
      {Method, "getEscapedPath", {Url}, pathOf},  {Method, "getQuery", {Url}, queryOf},
  };
}

}  // namespace crdsync::cel
