#include "cli/run/missing_libraries.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzers/environment/machine.hpp"
#include "base/files.hpp"
#include "base/split.hpp"
#include "cli/run/unloadable.hpp"
#include "machine/libraries.hpp"

namespace cuwhy {

namespace {

struct Sought {
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> names;  // by stem and process
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> paths;  // what the process held, likewise
};

Sought sought_in(std::string_view text) {
  Sought sought;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view process = line.substr(0, line.find(' '));
    if (line.size() < process.size() + 3) continue;
    const char mark = line[process.size() + 1];
    const std::string_view name = line.substr(process.size() + 3);
    if (mark == '+' || mark == '<') sought.names.erase({mark == '+' ? name : cuda_stem_of(name), process});
    if (mark == '<') sought.paths.erase({name, process});
    if (mark == '>') sought.paths[{name.substr(name.find(' ') + 1), process}] = name.substr(0, name.find(' '));
    if (mark != '?') continue;
    // Of the names that a framework tries, one with a version says most.
    std::string_view& kept = sought.names[{cuda_stem_of(name), process}];
    if (kept.empty() || kept.ends_with(".so")) kept = name;
  }
  return sought;
}

}  // namespace

std::vector<MissingLibrary> libraries_sought_in_vain(const std::string& folder) {
  constexpr std::size_t kLargestFile = 16 << 20;
  constexpr std::size_t kMostExamined = 64;
  const std::string text = read_start(folder + std::string(kSoughtLibrariesFile), kLargestFile);
  const Sought sought = sought_in(text);
  std::vector<MissingLibrary> missing;
  const auto add = [&](std::string_view name, std::string_view needed_by) {
    const auto is_same = [&](const MissingLibrary& known) { return cuda_stem_of(known.name) == cuda_stem_of(name); };
    if (std::ranges::none_of(missing, is_same)) missing.push_back({std::string(name), std::string(needed_by)});
  };
  std::set<std::string_view> examined, explained;
  for (const auto& [key, held] : sought.paths) {
    if (examined.size() == kMostExamined || !examined.insert(key.first).second) continue;
    for (const std::string& name : missing_libraries(std::string(key.first))) {
      if (cuda_stem_of(name).empty() || held.find(name + ':') != std::string_view::npos) continue;
      add(name, key.first);
      explained.insert(key.first);
    }
  }
  for (const auto& [key, name] : sought.names) {
    if (!explained.contains(name)) add(name, "");
  }
  return missing;
}

std::string advice_on_missing(std::string_view name) {
  constexpr std::size_t kMostListed = 4;
  const std::string_view stem = cuda_stem_of(name), file = base_name(name);
  if (stem.empty()) return "";
  if (stem == "libcuda") return "libcuda.so.1 comes with NVIDIA's driver, and not with the toolkit: run cuwhy doctor.";
  std::vector<std::string> places;
  for (const LibraryCopy& copy : installed_copies(stem)) {
    const std::string_view folder = folder_of(copy.path);
    if (folder.ends_with("/stubs")) continue;
    const bool is_there = copy.name == file || access(fmt::format("{}/{}", folder, file).c_str(), F_OK) == 0;
    if (is_there && copy.found_by.empty())
      return fmt::format("{} is in {}: add that to LD_LIBRARY_PATH.", file, folder);
    if (is_there && name == file)
      return fmt::format("{} is in {}. Run sudo ldconfig, and ldd on it for what it lacks.", file, folder);
    if (places.size() < kMostListed) places.push_back(fmt::format("{} in {}", copy.name, folder));
  }
  if (places.empty())
    return fmt::format("No {} of any version was found: install it, or add its folder to LD_LIBRARY_PATH.", stem);
  return fmt::format("What is installed is {}. Install {} too, or use a build of the program for what is there.",
                     listed(places), file);
}

}  // namespace cuwhy
