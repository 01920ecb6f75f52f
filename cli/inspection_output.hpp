// The two forms of `cuwhy inspect`'s answer. docs/binaries.md describes them.
#pragma once

#include "binaries/inspection.hpp"
#include "simulator/profiles.hpp"

namespace cuwhy {

std::string inspection_json(const std::string& path, const Inspection& inspection, const std::vector<Profile>& gpus);
// With `advice`, a GPU that is not served gets whole sentences rather than a flag in a table.
std::string inspection_text(const std::string& path, const Inspection& inspection, const std::vector<Profile>& gpus,
                            bool advice);

}  // namespace cuwhy
