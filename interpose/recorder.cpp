#include "interpose/recorder.hpp"

#include <unistd.h>

#include "analyzers/faults/unreported.hpp"
#include "analyzers/rulebook.hpp"
#include "base/input_error.hpp"
#include "base/text.hpp"
#include "interpose/aside.hpp"
#include "interpose/output/claim.hpp"
#include "interpose/thread_record.hpp"
#include "investigation/trace/aftermath_records.hpp"
#include "investigation/trace/call_writer.hpp"
#include "investigation/trace/records.hpp"
#include "model/call_text.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

// Asks what a rule might, so that the trace can also be put to rules that are written later.
void ask_for_audit(const Inquiry& inquiry, FactLog& facts) {
  for (const Field& field : inquiry.call.function->fields) {
    const Address address = field.kind == FieldKind::Pointer ? inquiry.call.value(field) : 0;
    if (address && !field.is_result() && !inquiry.state.memory.live_at(address) && !facts.knows_pointer(address)) {
      facts.pointer(address);
    }
  }
  explain(inquiry);
}

// The number of the module that a call of nvcc's concerns; 0 for none.
std::uint64_t module_of(const Call& call, const CodeState& code) {
  if (!call.function->internal()) return 0;
  const Kernel* kernel = call.api() == Api::cudaGetKernel ? code.kernel(call.kernel.value_or(0)) : nullptr;
  const Address handle = call.api() == Api::cudaRegisterFatBinary ? call.returned
                         : kernel                                 ? kernel->module
                                                                  : call.get(&op::RegisterCode::module).value_or(0);
  const auto found = code.modules().find(handle);
  return found == code.modules().end() ? 0 : found->second.number;
}

std::uint64_t calls_made() {
  const bool call_in_hand = this_thread && this_thread->running && !this_thread->running->function->internal();
  return calls_of_all_threads() + (call_in_hand ? 1 : 0);
}

}  // namespace

Recorder::Recorder(const Settings& settings, Probes& probes)
    : settings_(settings),
      outputs_(settings),
      facts_(probes,
             outputs_.tracing() ? [this](std::string_view line) { outputs_.trace(line); } : FactLog::LineSink()) {
  for (const std::string& problem : settings_.problems) outputs_.log().say(LogLevel::Error, problem);
  if (!settings_.suppress.empty()) load_suppressions();
  if (settings_.strict) investigation_.be_strict();
  // The host can be a thousand launches ahead in each stream.
  constexpr std::size_t kLaunchesToLocate = 8192;
  if (!settings_.aftermath.empty()) investigation_.state().launches.remember(kLaunchesToLocate);
}

void Recorder::mark_simulated() {
  investigation_.report().simulated = true;
  investigation_.report().kernels.emplace();
}

void Recorder::load_suppressions() {
  try {
    suppressions_ = Suppressions::from_file(settings_.suppress);
  } catch (const InputError& error) {
    outputs_.log().say(LogLevel::Error, fmt::format("CUWHY_SUPPRESS is ignored: {}", error.what()));
  }
  investigation_.suppress_with([this](const Failure& failure) {
    const bool suppressed = suppressions_ && suppressions_->match(failure);
    if (suppressed) outputs_.trace(kSuppressedLine);
    return suppressed;
  });
}

std::uint8_t Recorder::add_runtime(const RuntimeInfo& runtime) {
  auto& runtimes = investigation_.report().runtimes;
  // A plugin that is loaded again keeps its number, so the numbers last.
  const auto same = [&](const RuntimeInfo& known) {
    return known.module == runtime.module && known.version == runtime.version;
  };
  const auto index =
      std::min<std::size_t>(std::find_if(runtimes.begin(), runtimes.end(), same) - runtimes.begin(), UINT8_MAX);
  if (index < runtimes.size()) return static_cast<std::uint8_t>(index);
  runtimes.push_back(runtime);
  if (!settings_.trace.empty()) outputs_.trace_inherited(0, runtime_line(runtime));
  outputs_.log().say(LogLevel::Info, fmt::format("tracing the {} runtime {} in {}", runtime.linkage,
                                                 version_text(runtime.version), runtime.module));
  return static_cast<std::uint8_t>(index);
}

void Recorder::add_gap(const Gap& gap) {
  unclean_ = true;
  if (outputs_.tracing()) outputs_.trace(gap_line(gap));
  if (!investigation_.add_gap(gap)) return;
  outputs_.show(gap);
  write_report();
}

bool Recorder::has_gap(const Gap& gap) {
  const std::vector<Gap>& gaps = investigation_.report().gaps;
  return std::any_of(gaps.begin(), gaps.end(), [&](const Gap& known) { return known.text == gap.text; });
}

void Recorder::add_note(const std::string& note, LogLevel level) {
  if (!investigation_.add_note(note)) return;
  if (outputs_.tracing()) outputs_.trace(note_line(note));
  if (settings_.notes) outputs_.log().say(level, note);
}

void Recorder::add_own_fault(const std::exception& error) {
  unclean_ = true;
  const Gap gap{"internal-error", fmt::format("cuwhy failed to handle a call: {}", error.what())};
  if (investigation_.add_gap(gap)) outputs_.show(gap);
}

void Recorder::add_incident(const Incident& incident) {
  const Occurrence occurrence = occurrence_of(incident);
  if (incident.error == cudaSuccess && investigation_.repeat_finding(occurrence)) {
    if (outputs_.tracing()) outputs_.trace(repeat_line(occurrence));
    return;
  }
  KernelFinding finding = describe_incident(incident, facts_);
  finding.entry.suppressed = suppressions_ && suppressions_->match(finding.entry);
  if (outputs_.tracing()) outputs_.trace(finding_line(finding));
  publish_finding(investigation_.add_finding(std::move(finding)));
  if (investigation_.report().complete) publish_finding(investigation_.settle_fault());
}

void Recorder::publish_finding(const News& news) {
  if (!news.finding && !news.gap) return;
  if (news.gap || news.finding->fails_run()) unclean_ = true;
  write_report();
  outputs_.show(news);
}

void Recorder::count_kernels(const KernelCounts& counts) {
  investigation_.report().kernels = counts;
  // So that a process that is killed leaves counts of at least half the truth.
  if (counts.launched <= 2 * kernels_written_.launched && counts.run <= 2 * kernels_written_.run) return;
  kernels_written_ = counts;
  if (outputs_.tracing()) outputs_.trace(kernels_line(counts));
  if (outputs_.has_written_report() && !settings_.audit) write_report();
}

void Recorder::note_running_kernel(std::optional<LaunchFacts> launch) {
  if (!launch && !running_kernel_) return;
  running_kernel_ = launch ? std::optional(running_kernel_gap(*launch, facts_)) : std::nullopt;
  write_report();
}

void Recorder::follow(const Call& call) {
  if (WarningWatch::Place* place = investigation_.warning_due(call)) {
    aside([&] {
      // No exception can cross to another stack.
      try {
        publish_finding(investigation_.warn(call, *place, false));
      } catch (const std::exception& error) {
        add_own_fault(error);
      }
    });
  }
  investigation_.follow(call);
}

void Recorder::begin() {
  if (begun_) return;
  begun_ = true;
  Report& report = investigation_.report();
  report.process = this_process();
  outputs_.open_trace(report);
  if (settings_.strict) outputs_.trace(kStrictLine);
  if (report.kernels && outputs_.tracing()) outputs_.trace(kernels_line(*report.kernels));
  const State& state = investigation_.state();
  if (state.started_before_fork && outputs_.tracing()) {
    sites_of(state.started->stack.frames(), facts_);
    outputs_.trace(fork_line(*state.started));
  }
}

News Recorder::record(const Observed& observed) {
  const Call& call = observed.call;
  const bool starts = !investigation_.state().started && starts_driver(*call.function) && !call.injected;
  const bool report_wanted = !settings_.report.empty();
  if (!investigation_.state().started && may_start_driver(*call.function) && !call.injected) facts_.forget_machine();
  if ((starts || call.api() == Api::cudaSetDevice) && (report_wanted || outputs_.tracing())) {
    facts_.environment();
    facts_.device(call.api() == Api::cudaSetDevice ? call.ordinal.value_or(0) : call.device);
  }
  if (settings_.audit && !call.function->internal()) ask_for_audit({call, investigation_.state(), facts_}, facts_);
  if (settings_.log == LogLevel::Debug) {
    outputs_.log().say(LogLevel::Debug,
                       fmt::format("{} = {}", call_text(call, investigation_.state()), name_of(call.status())));
  }

  const bool traced = call.function->internal() ? !settings_.trace.empty() : outputs_.tracing();
  const std::uint64_t module = traced ? module_of(call, investigation_.state().code) : 0;
  const bool had_read_output = investigation_.report().read_kernel_output;
  News news = investigation_.observe(observed);
  if (traced) trace(observed, module);
  if (outputs_.take_news_of_limit()) add_note(outputs_.limit_text(), LogLevel::Error);
  if (news.gap || (news.failure && !news.failure->suppressed) || (news.finding && news.finding->fails_run()))
    unclean_ = true;
  if ((news.failure && news.held_back) || investigation_.probing().awaits_any()) has_held_back_ = true;
  has_started_ = investigation_.state().started.has_value();
  if (!observed.crash.empty()) settle_probes(true);
  if (news.recovered)
    unclean_ = investigation_.report().verdict() == Verdict::Failed || !investigation_.report().gaps.empty();
  // Early too, so that a process that is killed leaves a report. One that only asks or compiles has nothing to lose.
  const bool uses_gpu = begun_ && !call.function->internal() &&
                        (call.function->of_runtime() || call.is<op::ChangeContext>() ||
                         call.has_trait(Trait::MakesHandle) || (call.has_trait(Trait::InContext) && !call.failed()));
  const bool first_use = uses_gpu && !std::exchange(has_used_gpu_, true);
  const bool reads_output = investigation_.report().read_kernel_output != had_read_output;
  const bool asked = news.failure && news.failure->handled == kAnswered;
  const bool changed = repeats_are_due(call) || (news.failure && !asked) || news.finding || news.recovered ||
                       news.gap || (wrote_open_attempt_ && !investigation_.probing().has_open_attempt());
  if ((changed && !settings_.audit) || (report_wanted && has_used_gpu_ && (first_use || starts || reads_output)))
    write_report();
  show_overdue(!observed.crash.empty());
  // The command will know more of a fault, once it has the dump.
  if (settings_.aftermath.empty() || !news.failure || !is_guess_at_fault(*news.failure)) outputs_.show(news);
  return news;
}

void Recorder::show_overdue(bool at_exit) {
  for (const Failure* failure : investigation_.take_overdue(at_exit)) outputs_.show(*failure);
}

void Recorder::settle_probes(bool process_failed) {
  for (const Failure* failure : investigation_.settle_probes(process_failed)) {
    unclean_ = true;
    outputs_.show(*failure);
  }
}

void Recorder::say_last_words() {
  if (investigation_.probing().awaits_any()) {
    settle_probes(true);
    write_report();
  }
  show_overdue(true);
}

void Recorder::leave_aftermath(Probes& probes, std::vector<PointerFact> mappings, bool with_guess) {
  Aftermath aftermath = aftermath_of(investigation_.state());
  aftermath.calls = calls_made();
  aftermath.mappings = std::move(mappings);
  aftermath.error = late_error_;
  if (with_guess) aftermath.guess = guess_at_fault(investigation_.state(), facts_);
  // The lines must hold each frame themselves, also one that was looked up before.
  std::string lines;
  FactLog facts(probes, [&](std::string_view line) { lines += line; });
  const auto look_up = [&](const std::optional<Origin>& origin) {
    for (const Address address : origin ? origin->stack.frames() : std::span<const Address>()) facts.frames(address);
  };
  for (const PendingLaunch& launch : aftermath.launches) {
    look_up(launch.origin);
    look_up(launch.graph_launch);
  }
  for (const MemoryObject& object : aftermath.memory) {
    look_up(object.made);
    look_up(object.released);
  }
  outputs_.write_aftermath(investigation_.report(), lines + aftermath_lines(aftermath));
  write_report();
}

void Recorder::trace(const Observed& observed, std::uint64_t module) {
  for (const Address address : observed.stack) facts_.frames(address);
  if (observed.beneath) outputs_.trace(beneath_line(*observed.beneath));
  line_.clear();
  append_call_line(line_, observed.call, observed.stack, observed.crash, observed.kernel_runs);
  if (!observed.call.function->internal()) return outputs_.trace(line_);
  outputs_.trace_inherited(module ? module : module_of(observed.call, investigation_.state().code), line_);
  if (module && observed.call.api() == Api::cudaUnregisterFatBinary) outputs_.module_was_unloaded(module);
}

// So that the failures' counts are right to a sixteenth if the process dies.
bool Recorder::repeats_are_due(const Call& call) {
  constexpr std::uint64_t kParts = 16;
  if (!call.failed() || is_routine(call) || ++failed_calls_ < failed_calls_due_) return false;
  failed_calls_due_ = failed_calls_ + failed_calls_ / kParts;
  return outputs_.has_written_report();
}

void Recorder::update_count() {
  constexpr std::uint64_t kParts = 128;
  const std::uint64_t calls = calls_of_all_threads();
  if (calls <= calls_written_ + calls_written_ / kParts) return;
  calls_written_ = calls;
  outputs_.write_progress(calls, std::nullopt);
}

void Recorder::note_death(int exit_status) const { outputs_.write_progress(calls_made(), exit_status); }

void Recorder::write_report() {
  Report& report = investigation_.current_report();
  if (settings_.report.empty() && report.verdict() != Verdict::Failed && !outputs_.has_written_report()) return;
  if (report.process.pid != getpid()) report.process = this_process();
  report.calls = calls_written_ = calls_made();
  Report written = investigation_.probing().written(report);
  wrote_open_attempt_ = investigation_.probing().has_open_attempt();
  if (!written.complete) {
    if (running_kernel_) written.gaps.push_back(*running_kernel_);
    // If this report turns out to be the last, it must not read as clean.
    written.gaps.push_back(
        {"unfinished",
         "the process had not reached its exit: it still runs, died or called exec, or could not write "
         "its report again."});
  }
  outputs_.write_report(written);
}

void Recorder::finish(std::optional<int> exit_status) {
  Report& report = investigation_.report();
  if (report.complete || (!begun_ && report.gaps.empty())) return;
  begin();
  publish_finding(investigation_.settle_fault());
  if (report.kernels && outputs_.tracing()) outputs_.trace(kernels_line(*report.kernels));
  settle_probes(exit_status.value_or(0) != 0);
  report.complete = true;
  report.exit_status = exit_status;
  outputs_.close_trace(exit_status);
  write_report();
  show_overdue(true);
  if (!suppressions_) return;
  for (const std::string& unused : suppressions_->unused()) outputs_.log().say(LogLevel::Info, unused);
}

void Recorder::forked() {
  begun_ = false;
  unclean_ = false;
  has_held_back_ = false;
  outputs_.forked();
  facts_.forget_all();
  investigation_.forked();
  running_kernel_.reset();
  late_error_.reset();
  kernels_written_ = {};
  calls_written_ = failed_calls_ = failed_calls_due_ = 0;
  investigation_.report().exit_status.reset();
  investigation_.report().calls = 0;
  has_used_gpu_ = wrote_open_attempt_ = false;
  investigation_.report().complete = false;
}

}  // namespace cuwhy
