#include "analyzers/copies/checks.hpp"
#include "analyzers/families.hpp"
#include "model/batch.hpp"

namespace cuwhy {
namespace {

using namespace copies;

bool copies_or_fills(const Function& function) { return is_copy_or_fill(function.api); }

template <auto... kMembers>
bool takes_any(const Function& function) {
  return (takes(function, kMembers) || ...);
}

using op::Fill;
using Given = op::Copy;

constexpr auto has_kind = takes_any<&Given::direction>;
constexpr auto has_pitch = takes_any<&Given::to_pitch, &Given::from_pitch, &Given::to_pitched, &Fill::pitch>;
constexpr auto has_slices = takes_any<&Given::to_pitched, &Given::to_rows, &Fill::slice_rows>;
constexpr auto has_devices = takes_any<&Given::to_device>;
constexpr auto has_3d_parameters = takes_any<&Given::extent>;
constexpr auto has_depth = takes_any<&Given::extent, &Given::depth>;
constexpr auto has_fill_parameters = takes_any<&Fill::element_bytes>;
constexpr auto has_array = takes_any<&Given::to_array, &Given::from_array>;

bool has_parameters(const Function& function) {
  return !takes_any_node(function.api) && (has_3d_parameters(function) || has_fill_parameters(function));
}
bool fills_elements(const Function& function) {
  return has_fill_parameters(function) || (function.of_driver() && meaning_of(function.named).unit > 1);
}
bool has_symbol(const Function& function) { return copies_or_fills(function) && takes(function, &Operands::symbol); }

bool has_array_run(const Function& function) { return has_array(function) && takes(function, &Given::count); }
bool has_array_rows(const Function& function) { return has_array(function) && !takes(function, &Given::count); }
bool has_rows(const Function& function) { return has_pitch(function) || has_array(function); }
bool fixes_a_side(const Function& function) {
  return has_kind(function) && (has_array(function) || has_symbol(function));
}
bool is_node(const Function& function) {
  return copies_or_fills(function) && takes_any<&Operands::graph, &Operands::node>(function);
}

bool updates_executable(const Function& function) {
  return copies_or_fills(function) && takes(function, &Operands::executable);
}

bool batches(const Function& function) { return is_batch(function.api); }

template <bool (*kApplies)(const Function&)>
bool or_batch(const Function& function) {
  return kApplies(function) || batches(function);
}

template <bool (*kApplies)(const Function&)>
bool or_3d_batch(const Function& function) {
  return kApplies(function) || function.api == Api::cudaMemcpy3DBatchAsync;
}

bool names_symbol(const Function& function) {
  return has_symbol(function) || calls<Api::cudaGetSymbolAddress, Api::cudaGetSymbolSize>(function);
}

// The runtime reports success at once for a copy of nothing, and for cudaMemcpyToArray or FromArray with no valid kind.
bool goes_unchecked(const Copy& copy) {
  if (copy.empty()) return !copy.node;
  return copy.form == Copy::Form::Run && copy.to.array() != copy.from.array() && !is_kind(copy.direction);
}

template <Answer (*kCheck)(const Side&)>
Answer sides(const Inquiry& inquiry) {
  const auto check = [&](const Copy& copy) -> Answer {
    if (goes_unchecked(copy)) return std::nullopt;
    Answer answer = kCheck({inquiry, copy, true});
    return answer || copy.fill ? answer : kCheck({inquiry, copy, false});
  };
  if (const std::optional<Copy> copy = copy_of(inquiry.call, inquiry.state)) return check(*copy);
  const Call& call = inquiry.call;
  if (!is_batch(call.api()) || bad_batch_operation(inquiry)) return std::nullopt;
  // A capture refuses a batch after its texels were compared, and before its memory is looked at.
  if (kCheck != texel_sizes_differ && inquiry.state.streams.captures().of_stream(stream_of(call), call.thread))
    return std::nullopt;
  Answer first;
  for (const Copy& copy : copies_of_batch(inquiry.call, inquiry.state)) {
    Answer answer = check(copy);
    if (answer && answer->cause.certainty == Certainty::Proven) return answer;
    if (!first) first = std::move(answer);
  }
  return first;
}

}  // namespace

std::vector<Rule> copy_rules() {
  constexpr cudaError kValue = cudaErrorInvalidValue;
  constexpr cudaError kDirection = cudaErrorInvalidMemcpyDirection;
  constexpr cudaError kPitch = cudaErrorInvalidPitchValue;
  return {
      {"copy.null-parameters", {kValue}, has_parameters, null_parameters},
      {"copy.batch-in-legacy-stream", {kValue}, batches, batch_in_legacy_stream},
      {"copy.bad-batch-lists", {kValue}, batches, bad_batch_lists},
      {"copy.bad-batch-attributes", {kValue}, calls<Api::cudaMemcpyBatchAsync>, bad_batch_attributes},
      {"copy.bad-batch-operation", {kValue}, calls<Api::cudaMemcpy3DBatchAsync>, bad_batch_operation},
      {"copy.no-such-device", {cudaErrorInvalidDevice}, has_devices, sides<no_such_device>},
      {"copy.symbol-is-string", {cudaErrorInvalidSymbol}, names_symbol, symbol_is_string},
      {"copy.not-a-symbol", {cudaErrorInvalidSymbol}, names_symbol, not_a_symbol},

      {"copy.exceeds-symbol", {kValue}, has_symbol, sides<exceeds_symbol>},
      {"copy.invalid-kind", {kDirection}, has_kind, sides<invalid_kind>},
      {"copy.array-or-pointer", {kValue}, has_3d_parameters, sides<array_or_pointer>},
      {"copy.kind-contradicts-call", {kDirection, kValue}, fixes_a_side, sides<kind_contradicts_call>},

      {"copy.pitch-below-width", {kPitch, kValue}, has_pitch, sides<pitch_below_width>},
      {"copy.slice-below-height", {kPitch, kValue}, has_slices, sides<slice_below_height>},
      {"copy.not-an-array",
       {kBadArrayErrors.begin(), kBadArrayErrors.end()},
       or_3d_batch<has_array>,
       sides<not_an_array>},
      {"copy.texel-sizes-differ", {kValue}, or_3d_batch<has_array>, sides<texel_sizes_differ>},
      {"copy.fill-element", {kValue}, fills_elements, sides<fill_element>},
      {"copy.empty-node", {kValue}, is_node, sides<empty_node>},
      {"copy.width-exceeds-array", {kValue}, or_3d_batch<has_array>, sides<width_exceeds_array>},
      {"copy.rows-exceed-array", {kValue}, or_3d_batch<has_array_rows>, sides<rows_exceed_array>},
      {"copy.slices-exceed-array", {kValue}, or_3d_batch<has_depth>, sides<slices_exceed_array>},
      {"copy.bytes-exceed-array", {kValue}, has_array_run, sides<bytes_exceed_array>},
      {"copy.splits-block", {kValue}, has_array_rows, sides<splits_block>},
      {"copy.null-pointer", {kValue}, or_batch<copies_or_fills>, sides<null_pointer>},
      {"copy.freed-memory", {kValue}, copies_or_fills, sides<freed_memory>},
      {"copy.wrong-direction", {kValue}, has_kind, sides<wrong_direction>},
      {"copy.not-device-memory", {kValue}, copies_or_fills, sides<not_device_memory>},
      {"copy.pitch-too-large", {kValue}, has_rows, sides<pitch_too_large>},
      {"copy.exceeds-allocation", {kValue}, or_batch<copies_or_fills>, sides<exceeds_allocation>},
      {"copy.update-changes-node", {kValue}, updates_executable, sides<update_is_refused>},
  };
}

}  // namespace cuwhy
