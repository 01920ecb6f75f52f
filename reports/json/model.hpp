// The JSON forms of the model's plain data, as traces, reports and profiles hold them.
// A from_json throws InputError or one of nlohmann's exceptions for a value of the wrong shape.
#pragma once

#include "base/json.hpp"
#include "model/facts.hpp"
#include "model/shapes.hpp"

namespace cuwhy {

// A member that is missing or null is 0.
void read_hex(const Json& json, const char* key, std::uint64_t& value);

void to_json(Json& json, const Dim3& sides);
void from_json(const Json& json, Dim3& sides);
void to_json(Json& json, const Site& site);
void from_json(const Json& json, Site& site);
void to_json(Json& json, const Device& device);
void from_json(const Json& json, Device& device);
void to_json(Json& json, const Driver& driver);
void from_json(const Json& json, Driver& driver);
void to_json(Json& json, const Environment& environment);
void from_json(const Json& json, Environment& environment);
void to_json(Json& json, const PointerFact& pointer);
void from_json(const Json& json, PointerFact& pointer);
void to_json(Json& json, const Target& target);
void from_json(const Json& json, Target& target);
void to_json(Json& json, const GpuCode& code);
void from_json(const Json& json, GpuCode& code);
void to_json(Json& json, const ImageFact& image);
void from_json(const Json& json, ImageFact& image);
void to_json(Json& json, const NameFact& name);
void from_json(const Json& json, NameFact& name);
void to_json(Json& json, const KernelResources& resources);
void from_json(const Json& json, KernelResources& resources);

}  // namespace cuwhy
