#include <istream>

#include "manifest/parsers.h"
#include "manifest/scalars.h"
#include "manifest/tree_builder.h"

namespace crdsync::manifest {
namespace {

/// A view of the text that knows how far the parser has read.
class TextCursor : public std::streambuf {
 public:
  explicit TextCursor(std::string_view text) : counted_(text.data()) {
    char* begin = const_cast<char*>(text.data());  // Only read.
    setg(begin, begin, begin + text.size());
  }

  /// The line of the last character read.
  std::size_t line() {
    for (; counted_ + 1 < gptr(); ++counted_) line_ += *counted_ == '\n' ? 1 : 0;
    return line_;
  }

  [[nodiscard]] bool atEnd() const {
    return std::string_view(gptr(), egptr()).find_first_not_of(" \t\r\n") == std::string_view::npos;
  }

 private:
  const char* counted_;
  std::size_t line_ = 1;
};

class JsonEvents final : public Json::json_sax_t {
 public:
  JsonEvents(TextCursor& cursor, const DocumentSink& sink, RepeatedKeys repeated)
      : cursor_(cursor), builder_(sink, repeated) {}

  bool null() override { return scalar(nullptr); }
  bool boolean(bool value) override { return scalar(value); }
  bool number_integer(number_integer_t value) override { return scalar(value); }
  bool number_unsigned(number_unsigned_t value) override {
    return scalar(std::in_range<std::int64_t>(value) ? Json(value) : Json(static_cast<double>(value)));
  }
  bool number_float(number_float_t value, const string_t& /*written*/) override {
    return scalar(numberFrom(value));
  }
  bool string(string_t& value) override { return scalar(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& value) override { return scalar(value); }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // The library's text reads "... - CAUSE; last read: 'VALUE'", and the value may be a secret.
    std::string cause = error.what();
    cause = cause.substr(0, std::min(cause.find("; last read"), cause.find(" parsing '")));
    const std::size_t dash = cause.find(" - ");
    throw SyntaxError(cursor_.line(),
                      "not valid JSON: " + cause.substr(dash == std::string::npos ? 0 : dash + 3));
  }

 private:
  bool scalar(Json value) {
    builder_.setLine(cursor_.line());
    builder_.scalar(std::move(value));
    return true;
  }
  bool open(Json container) {
    builder_.setLine(cursor_.line());
    builder_.open(std::move(container));
    return true;
  }
  bool close() {
    builder_.close();
    return true;
  }

  TextCursor& cursor_;
  TreeBuilder builder_;
};

}  // namespace

void parseJsonStream(std::string_view text, const DocumentSink& sink, RepeatedKeys repeated) {
  TextCursor cursor(text);
  std::istream stream(&cursor);
  JsonEvents events(cursor, sink, repeated);
  while (!cursor.atEnd()) Json::sax_parse(stream, &events, Json::input_format_t::json, /*strict=*/false);
}

}  // namespace crdsync::manifest
