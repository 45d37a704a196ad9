#include <fmt/format.h>
#include <yaml.h>

#include <cmath>

#include "core/encoding.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/text.h"
#include "manifest/parsers.h"
#include "manifest/scalars.h"
#include "manifest/tree_builder.h"

namespace crdsync::manifest {
namespace {

class YamlEvents {
 public:
  explicit YamlEvents(std::string_view text) : text_(text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
  }
  ~YamlEvents() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;

  /// Valid until the next call.
  const yaml_event_t& next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail();
    return event_;
  }

 private:
  [[noreturn]] void fail() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) {
      throw SyntaxError(lineAt(text_, parser_.problem_offset),
                        fmt::format("binary data, or text that is not UTF-8 ({})", parser_.problem));
    }
    const std::size_t lastLine = lineAt(text_, text_.size() - 1);
    const std::size_t line = std::min(parser_.problem_mark.line + 1, lastLine);
    if (parser_.context == nullptr) throw SyntaxError(line, parser_.problem);
    // An unclosed quote or bracket shows only later; the place to look is where it was opened.
    const std::size_t opened = std::min(parser_.context_mark.line + 1, lastLine);
    const std::string_view context = parser_.context;
    const bool unclosed = context.ends_with("quoted scalar") || context.ends_with("simple key") ||
                          parser_.problem_mark.line >= lastLine;
    throw SyntaxError(
        unclosed ? opened : line,
        fmt::format("{} {}{}", parser_.problem, context,
                    unclosed || opened == line ? "" : fmt::format(" that starts on line {}", opened)));
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

std::string nameOf(const yaml_char_t* name) {
  return name == nullptr ? "" : reinterpret_cast<const char*>(name);
}

void requireFewDirectives(std::string_view text) {
  constexpr auto kLineBreaks = std::to_array<std::string_view>({"\n", "\r", "\xc2\x85", "\u2028", "\u2029"});
  std::size_t count = 0;
  for (std::size_t found = text.find("%TAG"); found != std::string_view::npos;
       found = text.find("%TAG", found + 1)) {
    const auto isBefore = [&](std::string_view lineBreak) {
      return text.substr(0, found).ends_with(lineBreak);
    };
    if (std::ranges::any_of(kLineBreaks, isBefore) && ++count > limits::kYamlDirectives)
      throw LineError(lineAt(text, found),
                      fmt::format("more than the limit of {} %TAG lines", limits::kYamlDirectives));
  }
}

/// To YAML it is a letter, so text that was pasted from a web page may parse, and mean something else.
void checkNonBreakingSpaces(std::string_view plain, bool isKey, const std::string& name, std::size_t line) {
  if (isKey && plain.starts_with(kNonBreakingSpace)) throw LineError(line, "a key starts with white space");
  const std::size_t found = plain.find(kNonBreakingSpace);
  if (found != std::string_view::npos && plain.substr(0, found).ends_with(':') && plain.find(' ') > found)
    log::warn("{}:{}: a non-breaking space (U+00A0) follows a colon, so this is read as text, not as a key",
              name, line);
}

Json resolveTagged(std::string_view text, const std::string& tag, std::size_t line) {
  if (tag == "tag:yaml.org,2002:binary") {
    if (const auto bytes = fromBase64(text)) return *bytes;
    throw LineError(line, "a !!binary value is not base64");
  }
  const bool typed =
      tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
  if (!typed) return std::string(text);
  Json value = resolvePlainScalar(text);
  const bool fits = (tag == YAML_INT_TAG && value.is_number_integer()) ||
                    (tag == YAML_FLOAT_TAG && value.is_number()) ||
                    (tag == YAML_BOOL_TAG && value.is_boolean()) || (tag == YAML_NULL_TAG && value.is_null());
  if (!fits)
    throw LineError(line, fmt::format("the value does not fit its tag !!{}", tag.substr(tag.rfind(':') + 1)));
  return value;
}

}  // namespace

void parseYaml(std::string_view text, const std::string& name, const DocumentSink& sink,
               RepeatedKeys repeated) {
  requireFewDirectives(text);
  YamlEvents events(text);
  TreeBuilder builder(sink, repeated);
  while (true) {
    const yaml_event_t& event = events.next();
    const std::size_t line = event.start_mark.line + 1;
    builder.setLine(line);
    switch (event.type) {
      case YAML_STREAM_END_EVENT:
        return;
      case YAML_MAPPING_START_EVENT:
        builder.open(Json::object(), nameOf(event.data.mapping_start.anchor));
        break;
      case YAML_SEQUENCE_START_EVENT:
        builder.open(Json::array(), nameOf(event.data.sequence_start.anchor));
        break;
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT:
        builder.close();
        break;
      case YAML_ALIAS_EVENT:
        builder.alias(nameOf(event.data.alias.anchor));
        break;
      case YAML_SCALAR_EVENT: {
        const auto& scalar = event.data.scalar;
        const std::string_view written(reinterpret_cast<const char*>(scalar.value), scalar.length);
        const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && scalar.tag == nullptr;
        if (plain && written == "<<" && builder.expectsKey()) {
          builder.mergeKey();
          break;
        }
        if (plain) checkNonBreakingSpaces(written, builder.expectsKey(), name, line);
        Json value = plain ? resolvePlainScalar(written) : resolveTagged(written, nameOf(scalar.tag), line);
        if (value.is_number_float() && !std::isfinite(value.get<double>())) {
          throw LineError(line, "infinity and NaN have no JSON form; if this is text, quote it");
        }
        if (value.is_boolean() && builder.expectsKey() && written != value.dump()) {
          log::warn("{}:{}: the key {} is read as \"{}\", as kubectl reads it; quote it to keep it", name,
                    line, written, value.dump());
        }
        builder.scalar(std::move(value), nameOf(scalar.anchor));
        break;
      }
      default:
        break;
    }
  }
}

}  // namespace crdsync::manifest
