// The table of functions. The data is generated from api/*.txt.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/constants.hpp"

namespace cuwhy {

// A pointer or handle of the traced process. The model never follows one.
using Address = std::uint64_t;

enum class FieldKind : std::uint8_t {
  Signed,
  Unsigned,
  Float,
  Enum,
  Flags,
  Pointer,
  Handle,
  String,
  Stream,
  Event,
  Array,
  Function,
  Symbol,
  Words,  // a count, then that many 64-bit values
  List,   // the items behind a pointer parameter, at the path "from[]": see api/lists.hpp
  Zeros,  // bytes that must be 0. Its value is the place, from 1, of the first that is not; else 0
};

// One scalar of a call: a parameter ("kind"), a member behind one ("p.extent.width"), or a result ("*devPtr").
struct Field {
  std::string_view path;
  FieldKind kind;
  std::uint16_t size;
  std::uint16_t offset;        // in RawCall::bytes
  std::int8_t pointee;         // the Pointee that holds it; -1 for a value that is passed directly
  std::int8_t enumeration;     // index in all_enumerations(), or -1
  std::uint16_t guard_offset;  // in a union: where the selecting int is; else 0
  std::int16_t guard_value;
  std::uint8_t needed;  // 1 for the first pointer that the function checks for null, and so on; or 0

  bool is_result() const { return path.front() == '*'; }
};

enum class PointeeRole : std::uint8_t { In, Out, List, Extra };

// Memory behind a pointer parameter, of which a RawCall keeps a copy.
struct Pointee {
  PointeeRole role;
  std::uint16_t pointer_offset;
  std::uint16_t offset;
  std::uint16_t size;
  std::uint16_t count_offset;  // for a List: where the parameter with its length is
  std::uint16_t item_words;    // for a List
};

enum class Returns : std::uint8_t { Error, Nothing, Value };

inline constexpr std::size_t kRegisterWords = 6;

// One exported symbol with one signature.
struct Function {
  std::string_view symbol;
  Api api;    // what it means: for a function of the driver's, the runtime's twin if it has one
  Api named;  // what the program calls it
  Interface interface;
  int first_version;  // as cudaRuntimeGetVersion counts: 11080 is 11.8
  int last_version;
  Returns returns;
  bool per_thread_stream;  // a _ptds or _ptsz form: stream 0 is the thread's own
  std::uint8_t stack_words;
  std::uint16_t size;  // how much of RawCall::bytes it uses
  std::span<const Field> fields;
  std::span<const Pointee> pointees;

  // For code that writes a call down by hand, as tests do.
  const Field* field(std::string_view path) const;
  bool listed() const { return api < Api::unlistedQuestion; }
  bool of_runtime() const { return interface == Interface::Runtime; }
  bool of_driver() const { return interface == Interface::Driver; }
  bool of_library() const { return interface > Interface::Driver; }
  // Whether only nvcc's generated code calls it. The launch behind <<<>>> counts as the program's own call.
  bool internal() const { return symbol.front() == '_' && api != Api::cudaLaunchKernel; }
};

struct Enumerator {
  std::string_view name;
  int value;
};

struct Enumeration {
  std::string_view name;
  std::span<const Enumerator> values;

  std::optional<std::string_view> name_of(std::int64_t value) const;
  std::optional<int> value_of(std::string_view label) const;
  // For flags: the bits of `value` that have no name.
  std::uint64_t unnamed_bits(std::uint64_t value) const;
};

// What is true of a function in all its versions.
struct Meaning {
  std::uint64_t traits;      // a bit for each Trait
  std::uint64_t operations;  // a bit for each that it can be: see model/call.hpp
  std::int8_t node_type;     // the cudaGraphNodeType that its name has, or -1
  std::uint8_t unit;         // the bytes in an element of its fill
  Api twin;                  // as Function::api
};

extern const Meaning kMeanings[];

inline const Meaning& meaning_of(Api api) { return kMeanings[static_cast<std::size_t>(std::min(api, Api::unlisted))]; }

inline bool has_trait(Api api, Trait trait) { return (meaning_of(api).traits >> static_cast<int>(trait) & 1) != 0; }
inline bool has_trait(const Function& function, Trait trait) {
  return has_trait(function.listed() ? function.named : function.api, trait);
}

struct LibraryStatus {
  std::string_view name;
  int code;
  cudaError meaning;
};

// See api/libraries.txt.
struct Library {
  Interface interface;
  std::string_view title;
  std::string_view prefix;
  std::string_view files;  // these two are patterns, with spaces between
  std::string_view others;
  std::span<const LibraryStatus> statuses;

  const LibraryStatus* status(int code) const;
};

// A call's result, as its own API has it.
struct Status {
  Interface interface;
  cudaError meaning;
  int code;
};

struct ErrorInfo {
  cudaError error;
  std::string_view name;
  int legacy_code;               // before runtime 10.1; -1 if there was none
  std::string_view driver_name;  // empty where the driver has no such result
  bool lasting;                  // every later call returns it too
  std::string_view text;
};

std::span<const Function> all_functions();  // sorted by symbol
std::span<const Enumeration> all_enumerations();
std::span<const ErrorInfo> all_errors();
std::span<const Library> all_libraries();
const Library& library_of(Interface interface);
std::span<const std::string_view> api_names();  // of those in the table
std::string_view name_of(Api api);
// Whether the function of that name is the driver's.
inline bool is_drivers(Api api) { return name_of(api).starts_with("cu") && name_of(api)[2] < 'a'; }

constexpr bool is_one_of(Api api, std::initializer_list<Api> apis) {
  for (const Api candidate : apis) {
    if (candidate == api) return true;
  }
  return false;
}

// The signature that `symbol` has in that runtime; null for a symbol that is not in the table.
const Function* find_function(std::string_view symbol, int runtime_version);
// `name` must be in the table.
const Enumeration& enumeration(std::string_view name);
// The enumerator's name, or the number when it has none.
std::string enum_text(std::string_view enumeration_name, std::int64_t value);

const ErrorInfo* find_error(cudaError error);
const ErrorInfo* find_error(std::string_view name);
std::string error_name(cudaError error);
// "cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE".
std::string name_of(const Status& status);
// In the words of the API that the function belongs to, the runtime or the driver.
inline std::string error_name(cudaError error, Api function) {
  return name_of(Status{is_drivers(function) ? Interface::Driver : Interface::Runtime, error, error});
}

// cudaError is today's numbering. These convert from and to the codes of a given runtime.
cudaError error_from_code(int code, int runtime_version);
int code_of(cudaError error, int runtime_version);

// "11.8" for 11080.
std::string version_text(int version);

}  // namespace cuwhy
