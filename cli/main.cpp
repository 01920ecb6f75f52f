#include <CLI/CLI.hpp>
#include <cstdio>
#include <memory>

#include "cli/command.hpp"
#include "version.hpp"

namespace cuwhy {

std::vector<CommandFactory>& command_factories() {
  static std::vector<CommandFactory> factories;
  return factories;
}

namespace {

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

int run(int argc, char** argv) {
  CLI::App parser("cuwhy says why a CUDA call failed.", "cuwhy");
  parser.set_version_flag("--version", std::string("cuwhy ") + kVersion);
  parser.require_subcommand(1);
  std::map<std::string, std::unique_ptr<Command>> commands;
  for (const CommandFactory& make : command_factories()) {
    std::unique_ptr<Command> command(make());
    commands[command->name()] = std::move(command);
  }
  for (const auto& [name, command] : commands) {
    CLI::App* subparser = parser.add_subcommand(name, command->summary());
    subparser->footer("Examples:\n" + command->examples());
    for (const Option& option : command->options()) add_option(*subparser, option);
  }
  try {
    parser.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : kOwnErrorStatus;
  }
  return commands.at(parser.get_subcommands().front()->get_name())->run();
}

}  // namespace
}  // namespace cuwhy

int main(int argc, char** argv) {
  try {
    return cuwhy::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cuwhy: %s\n", error.what());
    return cuwhy::kOwnErrorStatus;
  }
}
