// The sentences that every writer shares, so that the formats say the same thing.
#pragma once

#include "reports/report.hpp"

namespace cuwhy {

// Control characters, characters that reorder text, and bytes that are not UTF-8 become \xNN or \uNNNN.
std::string printable(std::string_view text);
// The same, and safe in the text and the attributes of XML and HTML.
std::string markup_text(std::string_view text);

// The remark goes in parentheses before the full stop.
std::string with_remark(std::string_view sentence, std::string_view remark);

// "cudaMalloc failed with cudaErrorMemoryAllocation", or a finding's title, after "warning: " if it is one.
std::string headline(const Failure& failure);
// The best cause's rule, or "unexplained" or "injected".
std::string rule_name(const Failure& failure);
// The best cause's summary, or what stands in for it.
std::string why_text(const Failure& failure);
// "3 times", "suppressed", "handled", "injected".
std::vector<std::string> marks(const Failure& failure);
// "upload_frame (frame.cu:41)", or with no debug information "upload_frame+0x2f (player)".
std::string site_text(const Site& site);
// The program's own frames that led to the failure's site, innermost first.
std::vector<Site> callers(const Failure& failure);
// The line to mend: the kernel's if that is known, or else Python's, or else the call's.
const Site& main_site(const Failure& failure);
// "fill (blur.cu:7)", or with no line "fill (line 52 of its PTX)".
std::string kernel_site_text(const InKernel& inside);
// ", thread (232, 0, 0) of block (3, 0, 0), and 23 more threads"; empty where no thread is known.
std::string threads_text(const InKernel& inside);
// " as <<<4, 256>>>", or nothing.
std::string configuration_text(const InKernel& inside);
// The innermost line of Python that is not a package's, or else the innermost; null with no Python.
const Site* python_site(const Failure& failure);
// The sentence with its place: "array#1 came from cudaMallocArray (frame.cu:38)."
std::string evidence_text(const Evidence& evidence);
// What stands in for a summary when there is no cause.
std::string no_cause_text(const Failure& failure);
std::string sighting_sentence(const Sighting& sighting);
std::string gap_sentence(const Gap& gap);
// What else the reader must know to judge the failure.
std::vector<std::string> caveats(const Failure& failure);
bool is_guess_at_fault(const Failure& failure);
// Under --locate.
bool has_ended_process(const Failure& failure);
// Empty where the failure has its lines.
std::string debug_hint(const Failure& failure);

// For the reports of releases whose simulation ran no kernel.
inline constexpr std::string_view kNoKernelRanNote =
    "the GPU was simulated: calls are checked, but kernels do not run.";
// The note for one of NVIDIA's libraries. `notes_of` makes one sentence of several.
std::string untraced_library_note(std::string_view soname);
// The same for what no setting includes.
std::string untraced_api_note(std::string_view what);
// For a file that has one of NVIDIA's libraries linked in.
std::string linked_in_note(std::string_view path);
// What those notes name, for the last line; empty for nothing.
std::string untraced_text(const Report& report);

// "64 processes: ranks 0-63", or "rank 3, pid 812 on node7".
std::string processes_text(const std::vector<Process>& processes);
// The report's notes, and those that follow from its mode and state.
std::vector<std::string> notes_of(const Report& report);
// "2 failures and 1 warning (1 more suppressed) in 1234 CUDA calls; 38 of 40 kernel launches ran".
std::string tally_text(const Report& report);
std::string command_text(const Run& run);
// The simulated one, or "real".
std::string gpu_text(const Run& run);
// "the program ended with status 2"; empty if it ended well.
std::string ending_text(const Run& run);

}  // namespace cuwhy
