#include "manifest/documents.h"

#include <fmt/format.h>
#include <iconv.h>

#include <memory>

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "manifest/parsers.h"

namespace crdsync::manifest {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string fromUtf16(std::string bytes) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) throwSystemError("can't decode UTF-16");
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string text(bytes.size() * 3 / 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t inLeft = bytes.size();
  std::size_t outLeft = text.size();
  iconv(converter.get(), &in, &inLeft, &out, &outLeft);
  text.resize(text.size() - outLeft);
  if (inLeft != 0) throw SyntaxError(lineAt(text, text.size()), "not valid UTF-16");
  return text;
}

// Files that were joined with "---" keep a mark at the start of each document.
void dropByteOrderMarks(std::string& text) {
  std::string kept;
  std::size_t copied = 0;
  for (std::size_t mark = text.find(kByteOrderMark); mark != std::string::npos;
       mark = text.find(kByteOrderMark, mark + 1)) {
    if (mark != 0 && text[mark - 1] != '\n') continue;
    kept.append(text, copied, mark - copied);
    copied = mark + kByteOrderMark.size();
  }
  if (copied != 0) text = kept.append(text, copied);
}

/// Names the first character that only looks like a space, from just before `line` to the end of its
/// document.
std::string hintAt(std::string_view text, std::size_t line, bool looksForTabs) {
  std::size_t number = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view row = text.substr(start, text.find('\n', start) - start);
    start += row.size() + 1;
    if (++number + 1 < line) continue;
    if (number > line && row.starts_with("---")) break;
    const std::string_view rest = row.substr(std::min(row.find_first_not_of(" -"), row.size()));
    if (looksForTabs && number <= line + 1 && rest.starts_with('\t'))
      return fmt::format("; line {} has a tab: indent with spaces, not tabs", number);
    const std::size_t found = rest.find(kNonBreakingSpace);
    if (found == 0 || (found != std::string_view::npos && rest[found - 1] == ':'))
      return fmt::format("; line {} has a non-breaking space (U+00A0) where YAML needs a plain one", number);
  }
  return "";
}

void parse(std::string& text, const std::string& name, const DocumentSink& sink, RepeatedKeys repeated) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = fromUtf16(std::exchange(text, {}));
  dropByteOrderMarks(text);
  if (!text.ends_with('\n')) text += '\n';

  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return;
  if (text[first] != '{') {
    parseYaml(text, name, sink, repeated);
    return;
  }
  // As for kubectl, this may still be YAML in flow style.
  std::size_t delivered = 0;
  const auto deliver = [&](Document document) {
    sink(std::move(document));
    ++delivered;
  };
  const auto deliverTheRest = [&](Document document) {
    if (delivered == 0) return sink(std::move(document));
    --delivered;
  };
  try {
    parseJsonStream(text, deliver, repeated);
  } catch (const SyntaxError& jsonError) {
    try {
      parseYaml(text, name, deliverTheRest, repeated);
    } catch (const SyntaxError&) {
      if (lowercase(name).ends_with(".json")) throw SyntaxError(jsonError);
      throw;
    }
  }
}

}  // namespace

void readDocuments(std::string bytes, const std::string& name, const DocumentSink& sink,
                   RepeatedKeys repeated) {
  try {
    parse(bytes, name, sink, repeated);
  } catch (const LineError& error) {
    const bool isSyntax = dynamic_cast<const SyntaxError*>(&error) != nullptr;
    throw Error(
        fmt::format("{}:{}: {}{}", name, error.line(), error.what(), hintAt(bytes, error.line(), isSyntax)));
  }
}

Json readDocument(std::string bytes, const std::string& name) {
  Json value;
  readDocuments(
      std::move(bytes), name, [&](Document document) { value = std::move(document.value); },
      RepeatedKeys::LastWins);
  return value;
}

}  // namespace crdsync::manifest
