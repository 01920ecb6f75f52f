// How explanations speak of streams, events and the calls that made them.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

// The call's stream and event, as a reader knows them: "stream#2", "the legacy default stream".
std::string stream_text(const Inquiry& inquiry);
std::string event_text(const Inquiry& inquiry, Address event);

// Adds "event#1 came from cudaEventCreate", and for a released object which call released it.
Finding& add_history(Finding& finding, const Inquiry& inquiry, std::string_view name, const Lifetime& object);
// Adds the latest failed call that should have made such a handle, as a guess at why it is null.
Finding& add_failed_maker(Finding& finding, const Inquiry& inquiry, bool (*makes)(Api api));

// Whether the function has a parameter of that kind.
bool takes(const Function& function, FieldKind kind);
// The call's parameters of that kind.
std::vector<const Field*> parameters_of(const Call& call, FieldKind kind);

}  // namespace cuwhy
