#include "cli/help.h"

#include <fmt/format.h>

#include <map>

namespace crdsync::cli {
namespace {

const std::function<bool(const CLI::App*)> kEveryCommand = [](const CLI::App*) { return true; };

/// Such as "text|json"; anything else names a value that can't be offered.
std::string choicesOf(const CLI::Option& option) {
  const std::string placeholder = option.get_type_name();
  return placeholder.find('|') == std::string::npos ? ""
                                                    : CLI::detail::find_and_replace(placeholder, "|", " ");
}

std::vector<std::string> spellingsOf(const CLI::Option& option) {
  std::vector<std::string> spellings;
  for (const std::string& name : option.get_snames()) spellings.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) spellings.push_back("--" + name);
  return spellings;
}

/// The branches of a shell `case` on "COMMAND PREVIOUS-WORD" that set `offers`. None means file names.
std::string caseBranches(const CLI::App& program) {
  std::string branches;
  std::vector<std::string> commands;
  for (const CLI::App* command : program.get_subcommands(kEveryCommand)) {
    const std::string& name = command->get_name();
    commands.push_back(name);
    std::map<std::string, std::vector<std::string>> patternsByOffer;
    std::vector<std::string> words;
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional() && !choicesOf(*option).empty()) words.push_back(choicesOf(*option));
      for (const std::string& spelling : spellingsOf(*option)) {
        words.push_back(spelling);
        if (option->get_items_expected_max() > 0)
          patternsByOffer[choicesOf(*option)].push_back(fmt::format("'{} {}'", name, spelling));
      }
    }
    for (const auto& [offer, patterns] : patternsByOffer) {
      branches += fmt::format("    {}) offers='{}' ;;\n", CLI::detail::join(patterns, "|"), offer);
    }
    branches += fmt::format("    '{} '*) offers='{}' ;;\n", name, CLI::detail::join(words, " "));
  }
  return branches + fmt::format("    *) offers='{} --help --version' ;;\n", CLI::detail::join(commands, " "));
}

}  // namespace

std::string HelpFormatter::make_option_opts(const CLI::Option* option) const {
  return option->get_items_expected_max() == 0 || option->get_type_name().empty()
             ? ""
             : " " + option->get_type_name();
}

std::string completionScript(const CLI::App& program, const std::string& shell) {
  if (shell == "bash") {
    return fmt::format(R"(_crdsync() {{
  local offers command=
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  case "$command ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}
complete -o default -F _crdsync crdsync
)",
                       caseBranches(program));
  }
  return fmt::format(R"(#compdef crdsync
_crdsync() {{
  local offers command=
  ((CURRENT > 2)) && command=$words[2]
  case "$command $words[CURRENT-1]" in
{}  esac
  if [[ -n $offers ]]; then compadd -- ${{=offers}}; else _files; fi
}}
if [[ $funcstack[1] == _crdsync ]]; then _crdsync "$@"; else compdef _crdsync crdsync; fi
)",
                     caseBranches(program));
}

}  // namespace crdsync::cli
