// Known failures, from a file that people edit. docs/ci.md describes its format.
#pragma once

#include "reports/report.hpp"

namespace cuwhy {

class Suppressions {
 public:
  // Throws InputError, with the file and the line.
  static Suppressions from_file(const std::string& path);
  static Suppressions from_text(std::string_view text, const std::string& path);

  // Also notes which entries were used.
  bool match(const Failure& failure);
  // One sentence for each entry that has matched nothing.
  std::vector<std::string> unused() const;
  // Marks the report's failures afresh, and names the unused entries in its notes.
  void apply(Report& report);

 private:
  enum class Key : std::uint8_t { Rule, Call, Error, Function, Module, File, Caller };

  struct Condition {
    Key key;
    std::string pattern;

    bool holds(const Failure& failure) const;
  };

  struct Entry {
    std::string title;
    int line = 0;
    std::vector<Condition> conditions;
    bool used = false;
  };

  void read_line(std::string_view line, int number);
  void add_condition(const std::string& key_name, std::string_view value);

  std::string path_;
  std::vector<Entry> entries_;
};

// Whether a note is one of Suppressions::unused. An entry that one process did not use, another may have.
bool names_unused_suppression(std::string_view note);

// A file with an entry for each of these failures.
std::string suppression_file(const std::vector<Failure>& failures);

}  // namespace cuwhy
