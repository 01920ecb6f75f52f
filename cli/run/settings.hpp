// What `cuwhy run` was asked to do, and how that reaches the library in the program.
#pragma once

#include <string>
#include <vector>

#include "cli/run/process_tree.hpp"
#include "cli/run/scratch.hpp"

namespace cuwhy {

// As typed; empty where it was not given.
struct RunSettings {
  std::vector<std::string> command;
  std::vector<std::string> gpus;  // the program runs once for each; one empty name for a real run
  std::vector<std::string> injections;
  std::string trace;
  std::string trace_limit;
  std::string kernels;
  std::string suppress;
  std::string timeout;
  std::string library;
  std::string keep_dumps;
  bool locate = false;
  bool sync = false;
  bool strict = false;
  bool ignore_program_exit = false;
  bool allow_untraced = false;

  // Fills in the defaults. Throws InputError, naming the option.
  void complete();
  // The files that the run reads, which no output may replace.
  std::vector<std::string> inputs() const;
  // The run on gpus[index], whose processes write their reports into `folder`.
  Job job(std::size_t index, const std::string& folder, Scratch& scratch) const;
};

// The library would obey its variables anyway, and the verdict must know of them.
void inherit(std::string& setting, const char* variable);
// Throws InputError for a value that is neither on nor off.
void inherit(bool& setting, const char* variable);
// Of --timeout. Throws InputError.
std::chrono::duration<double> parse_duration(const std::string& text);
// With its placeholders filled in. Throws InputError.
std::string output_path(const std::string& pattern);

}  // namespace cuwhy
