// Channel formats: which ones exist, and what to say of the others.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

// Signed or unsigned, and not one of the normalized kinds.
bool is_integer(const ChannelFormat& format);
bool is_block_compressed(const ChannelFormat& format);
// A kind whose texels can only be read as normalized floats.
bool is_normalized(const ChannelFormat& format);
bool is_srgb(const ChannelFormat& format);

bool is_valid(const ChannelFormat& format, int runtime_version);
// Why a format is not valid. `name` is how the call names it: "desc".
Finding invalid_format(const ChannelFormat& format, std::string_view name, int runtime_version);

// "float4", or the kind's name where that says all.
std::string format_name(const ChannelFormat& format);
// The code that makes a valid format: "cudaCreateChannelDesc<float4>()".
std::string descriptor_code(const ChannelFormat& format);

}  // namespace cuwhy
