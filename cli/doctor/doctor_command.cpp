#include <unistd.h>

#include <cstdio>

#include "analyzers/environment/machine.hpp"
#include "analyzers/rulebook.hpp"
#include "base/json_members.hpp"
#include "cli/command.hpp"
#include "cli/doctor/fitness.hpp"
#include "cli/doctor/trial.hpp"
#include "cli/run/settings.hpp"
#include "model/compatibility.hpp"
#include "reports/json/machine.hpp"
#include "reports/json/parts.hpp"
#include "reports/wording.hpp"
#include "reports/writers/terminal.hpp"
#include "version.hpp"

namespace cuwhy {
namespace {

struct Diagnosis {
  Trial trial;
  System machine;
  Driver driver;
  std::vector<Device> devices;
  std::vector<Cause> causes;
  std::vector<Fitness> files;
};

// Those that a program's first call would get.
std::vector<Cause> causes_of(Trial& trial) {
  if (trial.error == cudaSuccess) return {};
  RawCall first{.function = find_function("cudaDeviceSynchronize", 0),
                .device = static_cast<std::int16_t>(trial.ordinal)};
  first.error = trial.error;
  return explain({Call(first), State(), trial.facts}).causes;
}

std::string error_text(const Trial& trial) { return error_name(trial.error, Api::cuInit); }

std::string outcome_text(const Trial& trial) {
  if (trial.started()) return "CUDA starts here.";
  if (trial.step.empty()) return "CUDA cannot start here: there is no driver.";
  return fmt::format("CUDA cannot start here: {} {}.", trial.step,
                     trial.mishap.empty() ? "failed with " + error_text(trial) : trial.mishap);
}

std::vector<Observation> checks_in(const Diagnosis& diagnosis) {
  std::vector<Observation> checks = checks_of(diagnosis.machine, diagnosis.driver);
  std::map<std::string, int> counts;
  for (const Device& device : diagnosis.devices) {
    const bool is_shared = device.attribute(cudaDevAttrComputeMode).value_or(0) == 0;
    ++counts[fmt::format("{} ({}), {} MiB{}", device.name, sm_name(device.capability()), device.total_memory >> 20,
                         is_shared ? "" : ", not shared by processes")];
  }
  for (const auto& [kind, count] : counts)
    checks.push_back({"GPU", count > 1 ? fmt::format("{} of {}", count, kind) : kind});
  return checks;
}

std::string screen_of(const Diagnosis& diagnosis) {
  constexpr std::size_t kMostFiles = 4;
  const TerminalStyle style = TerminalStyle::for_descriptor(STDOUT_FILENO);
  std::string text = fmt::format("cuwhy {} doctor\n", kVersion);
  for (const Observation& check : checks_in(diagnosis))
    text += labelled_text(fmt::format("{:<14}", check.subject + ':'), {check.found}, style);
  text += message_text(outcome_text(diagnosis.trial)) + causes_text(diagnosis.causes, style);
  if (!diagnosis.trial.started() && diagnosis.causes.empty())
    text += labelled_text("next:",
                          {"no rule finds why. sudo dmesg | grep NVRM has what the kernel module says, and "
                           "CUDA_LOG_FILE=stderr what the driver does."},
                          style);
  for (std::size_t index = 0; index < diagnosis.files.size(); ++index) {
    const Fitness& file = diagnosis.files[index];
    if (index == kMostFiles)
      return text + message_text(fmt::format("--json has {}.", counted(diagnosis.files.size() - index, "more file")));
    text += message_text(file.file) + labelled_text(file.fits ? "found:" : "unfit:", file.findings, style);
  }
  return text;
}

std::string json_of(const Diagnosis& diagnosis) {
  const Trial& trial = diagnosis.trial;
  Json files = Json::array();
  for (const Fitness& file : diagnosis.files)
    files.push_back({{"file", file.file}, {"fits", file.fits}, {"findings", file.findings}});
  const bool was_refused = trial.error != cudaSuccess && !trial.step.empty();
  return json_text({{"schema", "cuwhy-doctor/1"},
                    {"starts", trial.started()},
                    {"outcome", outcome_text(trial)},
                    {"error", was_refused ? Json{{"name", error_text(trial)}, {"code", trial.error}} : Json()},
                    {"causes", diagnosis.causes},
                    {"machine", diagnosis.machine},
                    {"driver", diagnosis.driver},
                    {"devices", diagnosis.devices},
                    {"files", files}}) +
         '\n';
}

// The user's name is in it.
std::string without_home(std::string text) {
  const char* variable = std::getenv("HOME");
  std::string home = variable ? variable : "";
  home = home.substr(0, home.find_last_not_of('/') + 1) + '/';
  if (home.size() <= 2) return text;
  for (std::size_t at = text.find(home); at != std::string::npos; at = text.find(home, at + 1)) {
    if (at == 0 || std::string_view(" \n\":=(").find(text[at - 1]) != std::string_view::npos)
      text.replace(at, home.size() - 1, "~");
  }
  return text;
}

class DoctorCommand final : public Command {
 public:
  std::string name() const override { return "doctor"; }
  std::string summary() const override { return "Say whether CUDA can start on this machine, and why not"; }

  std::string examples() const override {
    return "  cuwhy doctor                           # status 0 if it can, 1 if not\n"
           "  cuwhy doctor ./app                     # also whether its runtime and GPU code fit\n"
           "  cuwhy doctor venv/lib/python3.12/site-packages/torch\n";
  }

  std::vector<Option> options() override {
    return {{"program", &path_, "A program, a library or a package's folder; it is not run", "PROGRAM"},
            {"--timeout", &timeout_, "How long CUDA may take to start (default: 30s)", "DURATION"},
            {"--json", &as_json_, "Write JSON"}};
  }

  int run() override {
    Diagnosis diagnosis{try_to_start(parse_duration(timeout_))};
    FactLog& facts = diagnosis.trial.facts;
    diagnosis.machine = facts.machine().value_or(System());
    diagnosis.driver = facts.environment()->driver;
    diagnosis.devices = facts.known_devices();
    diagnosis.causes = causes_of(diagnosis.trial);
    try {
      if (!path_.empty()) diagnosis.files = fitness_of(path_, diagnosis.driver, diagnosis.devices);
    } catch (const InputError& error) {
      throw InputError(fmt::format("cannot inspect {}: {}", path_, error.what()));
    }
    std::fputs(without_home(as_json_ ? json_of(diagnosis) : screen_of(diagnosis)).c_str(), stdout);
    return diagnosis.trial.started() && std::ranges::all_of(diagnosis.files, &Fitness::fits) ? 0 : 1;
  }

 private:
  std::string path_;
  std::string timeout_ = "30s";
  bool as_json_ = false;
};

const Registration<DoctorCommand> registration;

}  // namespace
}  // namespace cuwhy
