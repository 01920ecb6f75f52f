#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>

#include "cli/command.hpp"
#include "model/input_error.hpp"
#include "model/text.hpp"
#include "reports/wording.hpp"
#include "version.hpp"

namespace cuwhy {

std::vector<CommandFactory>& command_factories() {
  static std::vector<CommandFactory> factories;
  return factories;
}

namespace {

using Words = std::vector<std::string>;
using Commands = std::map<std::string, std::unique_ptr<Command>>;

constexpr const char* kExamples =
    "Examples:\n"
    "  cuwhy run -- ./app                  explain each CUDA call of ./app that fails\n"
    "  cuwhy run --simulate h100 -- ./app  the same, on a machine with no GPU\n"
    "  cuwhy run --help                    the options of one command";

void add_option(CLI::App& parser, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    parser.add_flag(option.name, **flag, option.help);
    return;
  }
  std::string* const* single = std::get_if<std::string*>(&option.target);
  CLI::Option* added = single ? parser.add_option(option.name, **single, option.help)
                              : parser.add_option(option.name, *std::get<2>(option.target), option.help);
  if (!single && option.name.starts_with('-')) added->allow_extra_args(false);
  added->type_name(option.value_name)->required(option.required);
}

// "-o,--output" has two.
Words names_of(const Option& option) { return CLI::detail::split(option.name, ','); }

const Option& option_called(const std::string& word, const std::vector<Option>& options, const std::string& command) {
  const std::string name = word.starts_with("--") ? word.substr(0, word.find('=')) : word.substr(0, 2);
  Words known{"--help"};
  for (const Option& option : options) {
    for (const std::string& candidate : names_of(option)) {
      if (candidate == name) return option;
      if (candidate.starts_with("--")) known.push_back(candidate);
    }
  }
  throw InputError(fmt::format("{} has no option {}; did you mean {}?", command, word.substr(0, word.find('=')),
                               nearest_words(word.substr(0, word.find('=')), known, 1).front()));
}

// `--trace ./app` must not take the program for the trace's name, and overwrite it.
bool is_optional_value(Words::const_iterator word, Words::const_iterator end) {
  return word != end && !word->starts_with('-') && std::find(word, end, "--") != end &&
         access(word->c_str(), X_OK) != 0;
}

// Takes the program's words out of the parser's reach, which would read its options as ours, and fills in implied
// values.
Words own_words(const Words& words, Command& command) {
  const std::vector<Option> options = command.options();
  Words own{words.front()};
  auto word = words.begin() + 1;
  while (word != words.end() && *word != "--") {
    const bool is_option = word->size() > 1 && word->starts_with('-');
    if (!is_option && command.program()) break;
    const std::string& current = *word++;
    own.push_back(current);
    if (!is_option || current == "--help" || current == "-h") continue;
    const Option& option = option_called(current, options, command.name());
    if (std::holds_alternative<bool*>(option.target)) continue;
    const Words names = names_of(option);
    const bool value_follows = std::find(names.begin(), names.end(), current) != names.end();
    if (value_follows && !option.implied_value.empty() && !is_optional_value(word, words.end())) {
      own.push_back(option.implied_value);
    } else if (value_follows ? word == words.end() || word->empty() || word->starts_with("--")
                             : current.find('=') + 1 == current.size()) {
      throw InputError(fmt::format("{} needs a value: {}", names.back(), option.value_name));
    } else if (value_follows) {
      own.push_back(*word++);
    }
  }
  if (command.program()) {
    command.program()->assign(word + (word != words.end() && *word == "--" ? 1 : 0), words.end());
  } else {
    own.insert(own.end(), word, words.end());
  }
  return own;
}

Command& command_called(const std::string& name, const Commands& commands) {
  if (const auto found = commands.find(name); found != commands.end()) return *found->second;
  if (name.find('/') != std::string::npos) {
    throw InputError(fmt::format("there is no command {0}; to run that program: cuwhy run -- {0}", name));
  }
  Words names;
  for (const auto& entry : commands) names.push_back(entry.first);
  throw InputError(
      fmt::format("there is no command {}; did you mean {}?", name, nearest_words(name, names, 1).front()));
}

// The program's words are no option of the parser's, so its usage line would leave them out.
class ProgramUsage : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* /*parser*/, std::string name) const override {
    return fmt::format("Usage: {} [OPTIONS] -- PROGRAM [ARGUMENTS...]\n", name);
  }
};

int run(Words words) {
  CLI::App parser("cuwhy says why a CUDA call failed.", "cuwhy");
  parser.set_version_flag("--version", std::string("cuwhy ") + kVersion);
  parser.require_subcommand(1);
  parser.footer(kExamples);
  Commands commands;
  for (const CommandFactory& make : command_factories()) {
    std::unique_ptr<Command> command(make());
    commands[command->name()] = std::move(command);
  }
  for (const auto& [name, command] : commands) {
    CLI::App* subparser = parser.add_subcommand(name, command->summary());
    subparser->footer("Examples:\n" + command->examples());
    if (command->program()) subparser->formatter(std::make_shared<ProgramUsage>());
    for (const Option& option : command->options()) add_option(*subparser, option);
  }
  if (words.empty()) {
    std::fputs(parser.help().c_str(), stderr);
    return kOwnErrorStatus;
  }
  if (words.front() == "help") words = words.size() > 1 ? Words{words[1], "--help"} : Words{"--help"};
  if (!words.front().starts_with('-')) words = own_words(words, command_called(words.front(), commands));
  std::reverse(words.begin(), words.end());
  try {
    parser.parse(words);
  } catch (const CLI::Success& request) {
    return parser.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  const int status = commands.at(parser.get_subcommands().front()->get_name())->run();
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
    throw InputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
  return status;
}

// A message may hold a file's name, which must not steer the terminal.
void complain(const std::string& message) {
  Words lines = CLI::detail::split(message, '\n');
  std::transform(lines.begin(), lines.end(), lines.begin(), printable);
  std::fprintf(stderr, "cuwhy: %s\n", join(lines, "\n       ").c_str());
}

}  // namespace
}  // namespace cuwhy

int main(int argc, char** argv) {
  try {
    return cuwhy::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    cuwhy::complain(error.what());
    return cuwhy::kOwnErrorStatus;
  }
}
