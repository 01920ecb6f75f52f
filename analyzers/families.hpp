// Every list of rules, a group for each folder. rulebook.cpp asks them in this order, which is the runtime's.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

using RuleList = std::vector<Rule>();

RuleList context_rules, module_rules, driver_argument_rules, missing_argument_rules, driver_value_rules,
    virtual_memory_rules, ownership_rules;
RuleList destroyed_handle_rules, missing_handle_rules, matrix_rules, transform_rules, generator_rules,
    compilation_rules, library_surrounding_rules;
RuleList driver_rules, startup_rules, failed_start_rules, device_rules, sharing_rules;
RuleList fault_rules;
RuleList target_rules;
RuleList launch_rules;
RuleList array_request_rules, array_size_rules, array_handle_rules;
RuleList texture_reference_rules, texture_resource_rules, texture_type_rules, texture_sampling_rules,
    texture_argument_rules, texture_layout_rules, texture_view_rules, surface_rules;
RuleList copy_rules;
RuleList memory_rules;
RuleList stream_handle_rules, event_timing_rules, graph_rules, node_rules, graph_update_rules, dependency_rules,
    cycle_rules;
RuleList capture_bounds_rules, captured_event_rules, capture_call_rules, captured_wait_rules;
// These apply to no call: explain_incident gives their causes.
RuleList kernel_rules;

}  // namespace cuwhy
