#include <cstdio>

#include "cli/command.hpp"
#include "cli/inspection_output.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

constexpr int kDoesNotRunStatus = 1;
constexpr int kNoGpuCodeStatus = 3;

class InspectCommand : public Command {
 public:
  std::string name() const override { return "inspect"; }
  std::string summary() const override { return "Show a binary's CUDA runtime and targets, and the GPUs it runs on"; }

  std::string examples() const override {
    return "  cuwhy inspect ./app\n"
           "  cuwhy inspect ./app --gpu rtx-5090    # status 1 if it cannot run there\n"
           "  cuwhy inspect libfilters.so --kernels --json";
  }

  std::vector<Option> options() override {
    return {{"binary", &path_, "A program, shared library, object file or fat binary; it is not run", "BINARY", true},
            {"--gpu", &gpu_names_, "Check this GPU alone: a name from `cuwhy gpus`, or a profile file", "NAME"},
            {"--kernels", &with_kernels_, "List each kernel's registers, memory and launch bounds"},
            {"--functions", &with_functions_, "List the runtime's functions that cuwhy traces, with their addresses"},
            {"--json", &as_json_, "Write JSON"}};
  }

  int run() override {
    const auto gpus = chosen_gpus();
    auto inspection = read_binary();
    for (auto& runtime : inspection.runtimes) {
      if (!with_functions_) runtime.functions.clear();
    }
    const std::string text = as_json_ ? inspection_json(path_, inspection, gpus)
                                      : inspection_text(path_, inspection, gpus, !gpu_names_.empty());
    std::fputs(text.c_str(), stdout);

    if (gpu_names_.empty()) return 0;
    if (!inspection.has_gpu_code()) return kNoGpuCodeStatus;
    for (const auto& gpu : gpus) {
      if (!runs(fit_on(inspection, gpu.device.capability()).fit)) return kDoesNotRunStatus;
    }
    return 0;
  }

 private:
  std::vector<Profile> chosen_gpus() const {
    if (gpu_names_.empty()) return builtin_profiles();
    std::vector<Profile> gpus;
    for (const auto& setting : gpu_names_) {
      for (auto& gpu : load_profiles(setting)) gpus.push_back(std::move(gpu));
    }
    return gpus;
  }

  Inspection read_binary() const {
    try {
      return inspect_file(path_, with_kernels_);
    } catch (const InputError& error) {
      throw InputError("cannot inspect " + printable(path_) + ": " + error.what());
    }
  }

  std::string path_;
  std::vector<std::string> gpu_names_;
  bool with_kernels_ = false;
  bool with_functions_ = false;
  bool as_json_ = false;
};

const Registration<InspectCommand> registration;

}  // namespace
}  // namespace cuwhy
