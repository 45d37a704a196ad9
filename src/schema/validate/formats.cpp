#include "schema/validate/formats.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <algorithm>
#include <cfloat>
#include <map>

#include "cel/text/formats.h"
#include "cel/text/patterns.h"
#include "core/text.h"

// These follow what the API server accepts, which is often not what the format's standard says.
namespace crdsync::schema {
namespace {

template <cel::PatternLiteral Literal>
bool matches(const std::string& text) {
  return cel::fits<Literal>(text);
}

template <bool (*Accepts)(std::string_view)>
bool sharedWithCel(const std::string& text) {
  return Accepts(text);
}

std::string without(const RE2& unwanted, std::string text) {
  RE2::GlobalReplace(&text, unwanted, "");
  return text;
}

bool isDuration(const std::string& text) {
  // Go's notation, or else a count with a known unit anywhere in the text.
  return matches<R"([+-]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+))">(text) ||
         RE2::PartialMatch(
             text,
             cel::pattern<
                 R"((?i)\d\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)($|[^a-zµ])|nano|micro|milli|sec|min|hour|day|week))">());
}

bool isDottedQuad(const std::string& text) {
  return matches<R"(0*(25[0-5]|2[0-4]\d|1?\d?\d)(\.0*(25[0-5]|2[0-4]\d|1?\d?\d)){3})">(text);
}

bool isIpv6(const std::string& text) {
  in6_addr address{};
  return text.find('\0') == std::string::npos && inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

bool isIpv4(const std::string& text) {
  const std::size_t tail = text.rfind(':') + 1;
  return isDottedQuad(text.substr(tail)) && (tail == 0 || isIpv6(text.substr(0, tail) + "0.0.0.0"));
}

bool isCidr(const std::string& text) {
  std::string address;
  int bits = 0;
  return RE2::FullMatch(text, cel::pattern<R"(([^/]+)/(\d+))">(), &address, &bits) &&
         ((isDottedQuad(address) && bits <= 32) || (isIpv6(address) && bits <= 128));
}

bool isMac(const std::string& text) {
  const auto digits = std::ranges::count_if(text, [](unsigned char c) { return std::isxdigit(c) != 0; });
  return (digits == 12 || digits == 16 || digits == 40) &&
         matches<R"((?i)[\da-f]{2}((:[\da-f]{2})+|(-[\da-f]{2})+)|[\da-f]{4}(\.[\da-f]{4})+)">(text);
}

bool isHostname(const std::string& text) {
  std::vector<std::string> labels = split(text, '.');
  const auto isTooLong = [](const std::string& label) { return label.size() > 63; };
  if (text.empty() || text.size() > 255 || std::ranges::any_of(labels, isTooLong)) return false;
  if (labels.size() == 1) return matches<R"([\d\pL\pS]-?[\d\pL\pS]*)">(text);
  return matches<R"(\pL{2,})">(labels.back()) &&
         std::all_of(labels.begin(), labels.end() - 1, matches<R"([\d\pL\pS]+(-+[\d\pL\pS]+)*)">);
}

bool isUri(const std::string& text) {
  if (!matches<R"([^\x00-\x1f\x7f]+)">(text)) return false;
  const std::string beforeQuery = text.substr(0, text.find('?'));
  std::string authority;
  std::string path = beforeQuery;
  if (RE2::FullMatch(beforeQuery, cel::pattern<R"((?i)[a-z][a-z\d+.-]*://([^/]*)(.*))">(), &authority,
                     &path)) {
    if (!matches<R"(([\w.:~!$&'()*+,;=%@-]*@)?(\[.*\]|[^ #%/@\[\\^`{|}]*:\d*|[^ #%/:@\[\\^`{|}]*)(:\d*)?)">(
            authority)) {
      return false;
    }
  } else if (text == "*" || matches<R"((?i)[a-z][a-z\d+.-]*:([^/].*)?)">(beforeQuery)) {
    return true;
  } else if (!matches<R"((?i)([a-z][a-z\d+.-]*:)?/.*)">(beforeQuery)) {
    return false;
  }
  return matches<R"(([^%]|%[[:xdigit:]]{2})*)">(path);
}

bool isEmail(const std::string& text) {
  std::string address = trim(without(cel::pattern<R"(\s*\([^()]*\)\s*$)">(), text));
  RE2::FullMatch(text, cel::pattern<R"((?:"[^"]*"|[^<>@,;:"])*<(.*)>\s*)">(), &address);
  const auto isDottedWords =
      matches<R"([^\x00-\x20\x7f()<>\[\]:;@\\,".]+(\.[^\x00-\x20\x7f()<>\[\]:;@\\,".]+)*)">;
  const std::size_t separator = address.rfind('@');
  if (separator == std::string::npos) return false;
  const std::string local = address.substr(0, separator);
  const std::string domain = address.substr(separator + 1);
  return (isDottedWords(local) || matches<R"("([^"\\]|\\.)+")">(local)) &&
         (isDottedWords(domain) || matches<R"(\[[[:xdigit:].:]+\])">(domain));
}

bool isEmailAtAName(const std::string& text) { return isEmail(text) && text.find("@[") == std::string::npos; }

bool isIsbn10(const std::string& text) {
  const std::string digits = without(cel::pattern<R"([\s-])">(), text);
  if (!matches<R"(\d{9}[\dX])">(digits)) return false;
  int sum = 0;
  for (int weight = 1; const char digit : digits) sum += weight++ * (digit == 'X' ? 10 : digit - '0');
  return sum % 11 == 0;
}

bool isIsbn13(const std::string& text) {
  const std::string digits = without(cel::pattern<R"([\s-])">(), text);
  if (!matches<R"(\d{13})">(digits)) return false;
  int sum = 0;
  for (std::size_t index = 0; index < digits.size(); ++index)
    sum += (index % 2 == 0 ? 1 : 3) * (digits[index] - '0');
  return sum % 10 == 0;
}

bool isCreditCard(const std::string& text) {
  const std::string digits = without(cel::pattern<R"(\D)">(), text);
  const bool hasKnownIssuer = (digits.size() == 13 && digits.starts_with('4')) ||
                              (digits.size() == 14 && matches<R"((30[0-5]|36|38)\d+)">(digits)) ||
                              (digits.size() == 15 && matches<R"((34|37|1800|2131)\d+)">(digits)) ||
                              (digits.size() == 16 && matches<R"((35|4|5[1-5]|6011|65)\d+)">(digits));
  if (!hasKnownIssuer) return false;
  int luhnSum = 0;
  for (std::size_t index = 0; index < digits.size(); ++index) {
    const int weighted = ((digits.size() - index) % 2 == 0 ? 2 : 1) * (digits[index] - '0');
    luhnSum += weighted / 10 + weighted % 10;
  }
  return luhnSum % 10 == 0;
}

bool isRgbColor(const std::string& text) {
  std::string channels;
  if (!RE2::FullMatch(text, cel::pattern<R"(rgb\(([^,]*,[^,]*,[^,]*)\))">(), &channels)) return false;
  return std::ranges::all_of(split(channels, ','), matches<R"(\s*(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\s*)">);
}

template <char Version>
bool isUuidOfVersion(const std::string& text) {
  if (!cel::isUuid(text)) return false;
  const std::string digits = replaceAll(text, "-", "");
  return digits[12] == Version && (Version == '3' || matches<"[89abAB].*">(digits.substr(16)));
}

bool isShortName(const std::string& text) { return text.size() <= 63 && cel::spellsDnsLabel(text); }

bool isLongName(const std::string& text) { return text.size() <= 253 && cel::spellsDnsSubdomain(text); }

}  // namespace

std::optional<std::pair<double, double>> formatRange(const std::string& format, ServerVersion server) {
  if (!server.checksNumberFormats()) return std::nullopt;
  if (format == "int32") return std::pair(-0x1p31, 0x1p31 - 1);
  if (format == "float") return std::pair<double, double>(-FLT_MAX, FLT_MAX);
  return std::nullopt;  // Whatever the server can store fits int64 and double.
}

FormatCheck formatCheck(const std::string& format, ServerVersion server) {
  if (server.checksNameFormats() && format == "k8s-short-name") return isShortName;
  if (server.checksNameFormats() && format == "k8s-long-name") return isLongName;
  // An address in place of the domain came with Go 1.23, which builds Kubernetes 1.32.
  if (server.minor < 32 && format == "email") return isEmailAtAName;
  static const std::map<std::string, FormatCheck> checks = {
      {"bsonobjectid", matches<"[[:xdigit:]]{24}">},
      {"byte", sharedWithCel<cel::isPaddedBase64>},
      {"cidr", isCidr},
      {"creditcard", isCreditCard},
      {"date", sharedWithCel<cel::isDate>},
      {"datetime", sharedWithCel<cel::isDateTime>},
      {"duration", isDuration},
      {"email", isEmail},
      {"hexcolor", matches<"#?([[:xdigit:]]{3}){1,2}">},
      {"hostname", isHostname},
      {"ipv4", isIpv4},
      {"ipv6", isIpv6},
      {"isbn", [](const std::string& text) { return isIsbn10(text) || isIsbn13(text); }},
      {"isbn10", isIsbn10},
      {"isbn13", isIsbn13},
      {"mac", isMac},
      {"rgbcolor", isRgbColor},
      {"ssn", matches<R"(\d{3}[ -]\d\d[ -]\d{4})">},
      {"uri", isUri},
      {"uuid", sharedWithCel<cel::isUuid>},
      {"uuid3", isUuidOfVersion<'3'>},
      {"uuid4", isUuidOfVersion<'4'>},
      {"uuid5", isUuidOfVersion<'5'>},
  };
  const auto found = checks.find(replaceAll(format, "-", ""));
  return found == checks.end() ? nullptr : found->second;
}

}  // namespace crdsync::schema
