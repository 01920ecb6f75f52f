// The checks of allocation, release and registration, and of managed, pool and shared memory.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy::memory {

using Answer = std::optional<Finding>;

// arguments.cpp
Answer invalid_flags(const Inquiry& inquiry);
Answer empty_range(const Inquiry& inquiry);
Answer unsupported(const Inquiry& inquiry);

// allocation.cpp
Answer negative_size(const Inquiry& inquiry);
Answer exceeds_device(const Inquiry& inquiry);
Answer exhausted(const Inquiry& inquiry);

// release.cpp
Answer runtime_unloading(const Inquiry& inquiry);
Answer already_released(const Inquiry& inquiry);
Answer wrong_release(const Inquiry& inquiry);
Answer interior_pointer(const Inquiry& inquiry);
Answer not_allocated(const Inquiry& inquiry);

// host.cpp
Answer cannot_register(const Inquiry& inquiry);
Answer already_registered(const Inquiry& inquiry);
Answer not_pinned(const Inquiry& inquiry);

// managed.cpp
Answer invalid_location(const Inquiry& inquiry);
Answer invalid_attribute(const Inquiry& inquiry);
Answer not_managed(const Inquiry& inquiry);
Answer exceeds_managed(const Inquiry& inquiry);
Answer partial_attach(const Inquiry& inquiry);

// sharing.cpp
Answer invalid_pool(const Inquiry& inquiry);
Answer pool_properties(const Inquiry& inquiry);
Answer cannot_export(const Inquiry& inquiry);
Answer cannot_import(const Inquiry& inquiry);

}  // namespace cuwhy::memory
