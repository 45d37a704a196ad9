#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace crdsync::report {

// Pieces of Markdown that keep users' text inert, and a comment within its size.

constexpr std::size_t kCutNoteBytes = 150;
constexpr std::size_t kLongestLine = 400;

/// Enough backticks to enclose the text.
std::string fenceAround(std::string_view text, std::size_t shortest);

/// All text from manifests and servers goes into code, where it can't become markup, a link or a mention.
std::string code(const std::string& raw, std::size_t maxBytes = kLongestLine);
/// The same in a table, and in HTML.
std::string cellCode(const std::string& raw);
std::string htmlCode(const std::string& raw);

/// The first lines that fit, and how many do not.
std::pair<std::string, std::size_t> fit(const std::vector<std::string>& lines, std::size_t budget);
/// Says that so many of `noun` are left out, unless that is none.
std::string cutNote(std::size_t count, std::string_view noun);
std::string fitOrSay(const std::vector<std::string>& lines, std::size_t budget, std::string_view noun);

}  // namespace crdsync::report
