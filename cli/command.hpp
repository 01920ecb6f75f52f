// A subcommand of cuwhy. Only main.cpp sees the parser, whose header is slow to compile.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace cuwhy {

inline constexpr int kOwnErrorStatus = 125;

struct Option {
  std::string name;  // "--report"; with no dashes, a positional argument
  std::variant<bool*, std::string*, std::vector<std::string>*> target;  // a vector takes the option many times
  std::string help;
  std::string value_name = {};  // "FILE"
  bool required = false;
  std::string implied_value = {};  // if not empty, the option may be given with no value, and then has this one
};

class Command {
 public:
  virtual ~Command() = default;

  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  virtual std::string examples() const = 0;
  virtual std::vector<Option> options() = 0;
  // For a command that runs a program: where the words after its own options go, untouched.
  virtual std::vector<std::string>* program() { return nullptr; }
  // Returns the exit status. An InputError is printed, and gives kOwnErrorStatus.
  virtual int run() = 0;
};

using CommandFactory = std::function<Command*()>;
std::vector<CommandFactory>& command_factories();

// `const Registration<ShowCommand> registration;` at file scope makes a command known.
template <class Kind>
struct Registration {
  Registration() {
    command_factories().emplace_back([] { return new Kind; });
  }
};

}  // namespace cuwhy
