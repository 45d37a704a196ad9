#include <algorithm>
#include <cstring>
#include <limits>

#include "cel/library/functions.h"
#include "cel/library/interpolation.h"
#include "cel/runtime/collections.h"
#include "cel/text/utf8.h"

namespace crdsync::cel {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

Value outOfRange() { return Value::error("index out of range"); }

/// Takes linear time, which std::string_view::find doesn't promise.
std::size_t findText(std::string_view text, std::string_view wanted, std::size_t from = 0) {
  if (wanted.empty()) return from;
  if (wanted.size() > text.size() - from) return kNowhere;
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? kNowhere
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::optional<std::size_t> offsetAtIndex(std::string_view text, const Value& index) {
  return index.asInt() < 0 ? std::nullopt : offsetOfCharacter(text, static_cast<std::size_t>(index.asInt()));
}

Value indexAtOffset(std::string_view text, std::size_t offset) {
  return offset == kNowhere ? Value::integer(-1) : Value::count(countCharacters(text.substr(0, offset)));
}

/// The optional last argument that limits a count. A negative one is no limit.
std::size_t limitIn(Arguments in, std::size_t position) {
  if (in.size() <= position || in[position].asInt() < 0) return std::numeric_limits<std::size_t>::max();
  return static_cast<std::size_t>(in[position].asInt());
}

Value characterAt(Arguments in, Context& /*context*/) {
  const std::string_view text = in[0].text();
  const std::optional<std::size_t> start = offsetAtIndex(text, in[1]);
  return start ? Value::string(text.substr(*start, nextCharacter(text, *start) - *start)) : outOfRange();
}

template <bool Backwards>
Value indexOfText(Arguments in, Context& context) {
  const std::string_view text = in[0].text();
  const std::string_view wanted = in[1].text();
  std::optional<std::size_t> from = Backwards ? text.size() : 0;
  if (in.size() == 3) {
    if (wanted.empty()) return in[2];
    if (in[2].asInt() < 0) return outOfRange();
    from = offsetAtIndex(text, in[2]);
    // The server finds nothing from the end onwards, where the specification has an error.
    if (!from || from == text.size()) return Value::integer(-1);
  }
  if (!Backwards) return indexAtOffset(text, findText(text, wanted, *from));
  context.spendOnBytes(text.size() * (wanted.size() / kBytesPerStep));
  return indexAtOffset(text, text.rfind(wanted, *from));
}

Value substring(Arguments in, Context& /*context*/) {
  const std::string_view text = in[0].text();
  const std::optional<std::size_t> start = offsetAtIndex(text, in[1]);
  const std::optional<std::size_t> end = in.size() == 3 ? offsetAtIndex(text, in[2]) : text.size();
  return start && end && *start <= *end ? Value::string(text.substr(*start, *end - *start)) : outOfRange();
}

template <char From, char To>
Value changeCase(Arguments in, Context& context) {
  std::string text(in[0].text());
  for (char& letter : text) {
    if (letter >= From && letter < From + 26) letter = static_cast<char>(letter - From + To);
  }
  return context.string(std::move(text));
}

Value replaceText(Arguments in, Context& context) {
  const std::string_view text = in[0].text();
  const std::string_view old = in[1].text();
  std::string result;
  std::size_t copied = 0;
  std::size_t from = 0;
  for (std::size_t left = limitIn(in, 3); left > 0 && from <= text.size(); --left) {
    const std::size_t found = findText(text, old, from);
    if (found == kNowhere) break;
    result.append(text.substr(copied, found - copied)).append(in[2].text());
    context.requireRoom(result.size());
    copied = found + old.size();
    from = old.empty() ? nextCharacter(text, found) : copied;
  }
  return context.string(std::move(result.append(text.substr(copied))));
}

Value splitText(Arguments in, Context& context) {
  std::string_view rest = in[0].text();
  const std::string_view separator = in[1].text();
  const std::size_t limit = limitIn(in, 2);
  std::vector<Value> parts;
  if (limit == 0 || (rest.empty() && separator.empty())) return makeList({}, context);
  while (parts.size() + 1 < limit) {
    const std::size_t end = separator.empty() ? nextCharacter(rest, 0) : findText(rest, separator);
    if (end >= rest.size()) break;
    append(parts, Value::string(rest.substr(0, end)), context);
    rest.remove_prefix(end + separator.size());
  }
  parts.push_back(Value::string(rest));
  return makeList(std::move(parts), context);
}

Value joinTexts(Arguments in, Context& context) {
  std::string result;
  for (std::size_t index = 0, count = sizeOf(in[0]); index < count; ++index) {
    const Value part = elementAt(in[0], index, context);
    if (!part.is(Kind::String)) return Value::error("join() needs strings");
    if (index > 0 && in.size() == 2) result += in[1].text();
    result += part.text();
    context.requireRoom(result.size());
  }
  return context.string(std::move(result));
}

bool isUnicodeSpace(char32_t code) {
  constexpr std::u32string_view kSingles = U"\t\n\v\f\r \x85\xA0\u1680\u2028\u2029\u202F\u205F\u3000";
  return (code >= 0x2000 && code <= 0x200A) || kSingles.find(code) != kNowhere;
}

Value trimSpaces(Arguments in, Context& /*context*/) {
  const std::string_view text = in[0].text();
  std::size_t start = text.size();
  std::size_t end = text.size();
  for (std::size_t offset = 0, next = 0; offset < text.size(); offset = next) {
    next = nextCharacter(text, offset);
    if (isUnicodeSpace(decodeCharacter(text.substr(offset, next - offset)))) continue;
    start = std::min(start, offset);
    end = next;
  }
  return Value::string(text.substr(start, end - start));
}

Value containsText(Arguments in, Context& context) {
  context.spendOnBytes(in[0].text().size() * (1 + in[1].text().size() / kBytesPerStep));
  return Value::boolean(findText(in[0].text(), in[1].text()) != kNowhere);
}

Value startsWith(Arguments in, Context& /*context*/) {
  return Value::boolean(in[0].text().starts_with(in[1].text()));
}

Value endsWith(Arguments in, Context& /*context*/) {
  return Value::boolean(in[0].text().ends_with(in[1].text()));
}

Value lengthOf(Arguments in, Context& /*context*/) {
  return Value::count(in[0].is(Kind::String) ? countCharacters(in[0].text()) : in[0].text().size());
}

}  // namespace

Library stringLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "size", {String}, lengthOf},
      {Function, "size", {Bytes}, lengthOf},
      {Method, "size", {String}, lengthOf},
      {Method, "size", {Bytes}, lengthOf},
      {Method, "contains", {String, String}, containsText},
      {Method, "startsWith", {String, String}, startsWith},
      {Method, "endsWith", {String, String}, endsWith},
      {Method, "charAt", {String, Int}, characterAt},
      {Method, "indexOf", {String, String}, indexOfText<false>},
      {Method, "indexOf", {String, String, Int}, indexOfText<false>},
      {Method, "lastIndexOf", {String, String}, indexOfText<true>},
      {Method, "lastIndexOf", {String, String, Int}, indexOfText<true>},
      {Method, "lowerAscii", {String}, changeCase<'A', 'a'>},
      {Method, "upperAscii", {String}, changeCase<'a', 'A'>},
      {Method, "replace", {String, String, String}, replaceText},
      {Method, "replace", {String, String, String, Int}, replaceText},
      {Method, "split", {String, String}, splitText},
      {Method, "split", {String, String, Int}, splitText},
      {Method, "substring", {String, Int}, substring},
      {Method, "substring", {String, Int, Int}, substring},
      {Method, "trim", {String}, trimSpaces},
      {Method, "join", {List}, joinTexts},
      {Method, "join", {List, String}, joinTexts},
      {Method, "format", {String, List}, interpolate},
      {Function, "strings.quote", {String}, quoteString},
  };
}

}  // namespace crdsync::cel
