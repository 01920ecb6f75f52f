// A first pass over the command line, for what the parser cannot do: keep a program's words apart from cuwhy's, fill in
// implied values, and say what a mistyped word may have meant.
#pragma once

#include <map>
#include <memory>

#include "cli/command.hpp"

namespace cuwhy {

using Words = std::vector<std::string>;
using Commands = std::map<std::string, std::unique_ptr<Command>>;

// Returns the words for the parser, and gives the rest to the command's program(). Throws InputError.
Words own_words(const Words& words, const Commands& commands);

}  // namespace cuwhy
