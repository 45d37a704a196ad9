#pragma once

#include <CLI/App.hpp>
#include <CLI/Formatter.hpp>
#include <string>

namespace crdsync::cli {

/// Shows each flag with its placeholder alone; the footer explains the variables once.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(34); }
  std::string make_option_opts(const CLI::Option* option) const override;
};

/// For "bash" or "zsh", from the flags as they are declared.
std::string completionScript(const CLI::App& program, const std::string& shell);

}  // namespace crdsync::cli
