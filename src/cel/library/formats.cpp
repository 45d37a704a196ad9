#include <array>
#include <utility>

#include "cel/library/functions.h"
#include "cel/runtime/collections.h"
#include "cel/text/formats.h"
#include "cel/text/patterns.h"
#include "cel/text/url.h"

namespace crdsync::cel {
namespace {

// Each check counts the complaints that the server would make.
using FormatCheck = std::size_t (*)(std::string_view text);

std::size_t unless(bool isFine) { return isFine ? 0 : 1; }

std::size_t checkLabel(std::string_view text) {
  return unless(text.size() <= 63) + unless(spellsDnsLabel(text));
}

std::size_t checkLetterLabel(std::string_view text) {
  return unless(text.size() <= 63) + unless(fits<R"([a-z]([a-z\d-]*[a-z\d])?)">(text));
}

std::size_t checkSubdomain(std::string_view text) {
  return unless(text.size() <= 253) + unless(spellsDnsSubdomain(text));
}

/// A prefix may end in a dash. The server puts one letter for the dash and the byte before it.
template <FormatCheck Check>
std::size_t checkPrefix(std::string_view text) {
  if (text.size() < 2 || !text.ends_with('-')) return Check(text);
  return Check(std::string(text.substr(0, text.size() - 2)) + "a");
}

std::size_t checkLabelValue(std::string_view text) {
  return unless(text.size() <= 63) + unless(fits<R"(([[:alnum:]]([\w.-]*[[:alnum:]])?)?)">(text));
}

std::size_t checkQualifiedName(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash != text.rfind('/')) return 1;
  const std::string_view name = text.substr(slash + 1);
  const std::size_t aboutName = name.empty() ? 2 : checkLabelValue(name);
  return aboutName + (slash == std::string_view::npos ? 0 : checkSubdomain(text.substr(0, slash)));
}

template <bool (*Accepts)(std::string_view)>
std::size_t checkWith(std::string_view text) {
  return unless(Accepts(text));
}

constexpr std::string_view kFormatPrefix = "format.";
constexpr auto kFormats = std::to_array<std::pair<std::string_view, FormatCheck>>({
    {"format.dns1123Label", checkLabel},
    {"format.dns1123Subdomain", checkSubdomain},
    {"format.dns1035Label", checkLetterLabel},
    {"format.dns1123LabelPrefix", checkPrefix<checkLabel>},
    {"format.dns1123SubdomainPrefix", checkPrefix<checkSubdomain>},
    {"format.dns1035LabelPrefix", checkPrefix<checkLetterLabel>},
    {"format.qualifiedName", checkQualifiedName},
    {"format.labelValue", checkLabelValue},
    {"format.uri", checkWith<isRequestUri>},
    {"format.uuid", checkWith<isUuid>},
    {"format.byte", checkWith<isPaddedBase64>},
    {"format.date", checkWith<isDate>},
    {"format.datetime", checkWith<isDateTime>},
});

struct NamedFormat final : Opaque {
  explicit NamedFormat(std::size_t position) : number(position) {}
  [[nodiscard]] bool equals(const Opaque& other) const override {
    return number == static_cast<const NamedFormat&>(other).number;
  }

  std::size_t number;
};

/// The server's messages. We know how many there are, but their wording changes between its releases.
class Complaints final : public ListView {
 public:
  [[nodiscard]] std::size_t size(const Value& list) const override {
    return *static_cast<const std::size_t*>(list.data());
  }
  Value at(const Value& /*list*/, std::size_t /*index*/, Context& /*context*/) const override {
    throw Undecided("the rule reads the wording of the server's messages about a format");
  }
};

template <std::size_t Number>
Value formatNumbered(Arguments /*in*/, Context& context) {
  return Value::opaque(Kind::Format, context.keep(NamedFormat(Number)));
}

Value formatNamed(Arguments in, Context& context) {
  for (std::size_t number = 0; number < kFormats.size(); ++number) {
    if (kFormats[number].first.substr(kFormatPrefix.size()) != in[0].text()) continue;
    return context.optional(Value::opaque(Kind::Format, context.keep(NamedFormat(number))));
  }
  return Value::none();
}

Value validateFormat(Arguments in, Context& context) {
  static const Complaints complaints;
  const std::size_t count = kFormats[in[0].as<NamedFormat>().number].second(in[1].text());
  return count == 0 ? Value::none() : context.optional(Value::list(complaints, &context.keep(count)));
}

template <std::size_t... Numbers>
Library formatConstructors(std::index_sequence<Numbers...> /*numbers*/) {
  return {Overload{Style::Function, kFormats[Numbers].first, {}, formatNumbered<Numbers>}...};
}

}  // namespace

Library formatLibrary() {
  Library library = formatConstructors(std::make_index_sequence<kFormats.size()>());
  library.push_back({Style::Function, "format.named", {Kind::String}, formatNamed});
  library.push_back({Style::Method, "validate", {Kind::Format, Kind::String}, validateFormat});
  return library;
}

}  // namespace crdsync::cel
