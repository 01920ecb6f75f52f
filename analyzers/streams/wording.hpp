// How explanations speak of streams, events and the calls that made them.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

// The call's stream and event, as a reader knows them: "stream#2", "the legacy default stream".
std::string stream_text(const Inquiry& inquiry);
std::string event_text(const Inquiry& inquiry, Address event);

// Adds "event#1 came from cudaEventCreate", and for a released object which call released it.
Finding& add_history(Finding& finding, const Inquiry& inquiry, std::string_view name, const Lifetime& object);
// The same for a live graph node, if its making was seen.
Finding& add_node_history(Finding& finding, const Inquiry& inquiry, std::string_view name, Address handle);
// Adds the latest failed call that should have made such a handle, as a guess at why it is null.
Finding& add_failed_maker(Finding& finding, const Inquiry& inquiry, bool (*makes)(Api api));

}  // namespace cuwhy
