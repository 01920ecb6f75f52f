// Graph handles, dependencies and instantiation. What a node does is checked by its own family.
#include "analyzers/required_pointers.hpp"
#include "analyzers/streams/checks.hpp"
#include "analyzers/streams/wording.hpp"
#include "model/call_text.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

constexpr auto kRequired = std::to_array<RequiredPointer>({
    {Api::cudaGraphCreate, "pGraph"},
    {Api::cudaGraphClone, "pGraphClone"},
    {Api::cudaGraphInstantiate, "pGraphExec"},
    {Api::cudaGraphInstantiateWithFlags, "pGraphExec"},
    {Api::cudaGraphGetNodes, "numNodes"},
    {Api::cudaGraphNodeGetType, "pType"},
    {Api::cudaGraphAddEmptyNode, "pGraphNode"},
    {Api::cudaGraphAddKernelNode, "pGraphNode"},
    {Api::cudaGraphAddMemsetNode, "pGraphNode"},
    {Api::cudaGraphAddHostNode, "pGraphNode"},
    {Api::cudaGraphAddEventRecordNode, "pGraphNode"},
    {Api::cudaGraphAddEventWaitNode, "pGraphNode"},
    {Api::cudaGraphAddHostNode, "pNodeParams"},
    {Api::cudaGraphAddHostNode, "pNodeParams.fn"},
});

enum class Role : std::uint8_t { None, Graph, Node, Executable };

Role role_of(const Field& field) {
  const std::string_view path = field.path;
  if (field.kind != FieldKind::Handle) return Role::None;
  if (path == "graphExec" || path == "hGraphExec") return Role::Executable;
  if (path == "node" || path == "hNode" || path == "originalNode") return Role::Node;
  if (path == "graph" || path == "hGraph" || path == "childGraph" || path == "originalGraph" || path == "clonedGraph") {
    return Role::Graph;
  }
  return Role::None;
}

bool takes_graph_handle(const Function& function) {
  return std::any_of(function.fields.begin(), function.fields.end(),
                     [](const Field& field) { return role_of(field) != Role::None; });
}

bool takes_dependencies(const Function& function) { return function.field("numDependencies") != nullptr; }

bool makes_executable(Api api) { return name_of(api).starts_with("cudaGraphInstantiate"); }
bool makes_node(Api api) { return name_of(api).starts_with("cudaGraphAdd"); }
bool makes_graph(Api api) {
  return is_one_of(api, {Api::cudaGraphCreate, Api::cudaGraphClone, Api::cudaStreamEndCapture});
}
bool instantiates(const Function& function) { return makes_executable(function.api); }

struct RoleWords {
  std::string_view noun;
  std::string_view source;
  bool (*makes)(Api api);
};

RoleWords words_for(Role role) {
  if (role == Role::Executable) return {"executable graph", "cudaGraphInstantiate", makes_executable};
  if (role == Role::Node) return {"node", "a cudaGraphAdd call or cudaGraphGetNodes", makes_node};
  return {"graph", "cudaGraphCreate or cudaStreamEndCapture", makes_graph};
}

const Lifetime* object_of(const Inquiry& inquiry, Role role, Address handle) {
  const GraphState& state = inquiry.state.streams.graphs();
  if (role == Role::Executable) return state.executables().find(handle);
  if (role == Role::Node) return state.nodes().find(handle);
  return role == Role::Graph ? state.graphs().find(handle) : nullptr;
}

const GraphNode* live_node(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const GraphNode* node = inquiry.state.streams.graphs().nodes().find(call.value(call.has("node") ? "node" : "hNode"));
  return node && node->live() ? node : nullptr;
}

std::optional<Finding> null_handle(const Inquiry& inquiry) {
  for (const Field& field : inquiry.call.function->fields) {
    const Role role = role_of(field);
    if (role == Role::None || inquiry.call.value(field) != 0) continue;
    const RoleWords words = words_for(role);
    Finding finding =
        Finding::proven(cudaErrorInvalidValue, fmt::format("{} is null: no {} was put in it.", field.path, words.noun));
    return add_failed_maker(finding, inquiry, words.makes)
        .fix(fmt::format("get it from {} first, and check that call's result.", words.source));
  }
  return std::nullopt;
}

std::optional<Finding> destroyed_handle(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  // A call that crashed has no error.
  if (call.failed() && call.error != cudaErrorInvalidValue) return std::nullopt;
  for (const Field& field : call.function->fields) {
    const Lifetime* object = object_of(inquiry, role_of(field), call.value(field));
    if (!object || !object->released) continue;
    Finding finding = Finding::likely(
        call.error, fmt::format("{} names a handle that was already destroyed, {}.", field.path, hex(object->address)));
    add_history(finding, inquiry, fmt::format("the {}", words_for(role_of(field)).noun), *object);
    if (object->released->api == call.api())
      return finding.fix("destroy it once, and set the variable to nullptr there.");
    return finding.fix(fmt::format("move that {} after this call.", name_of(object->released->api)));
  }
  return std::nullopt;
}

std::optional<Finding> bad_flags(const Inquiry& inquiry) {
  constexpr std::uint64_t kAutoFree = 1;
  constexpr std::uint64_t kUpload = 2;
  constexpr std::uint64_t kDeviceLaunch = 4;
  constexpr std::uint64_t kKnown = 15;
  const Call& call = inquiry.call;
  const std::uint64_t flags = call.value("flags");
  if (flags == 0) return std::nullopt;
  if (call.api() == Api::cudaGraphCreate) {
    return Finding::proven(cudaErrorInvalidValue, fmt::format("flags is {}, but cudaGraphCreate has none.", flags))
        .fix("pass 0 as flags.");
  }
  if ((flags & ~kKnown) != 0) {
    return Finding::proven(cudaErrorInvalidValue, fmt::format("flags is {}, and {} does not know the bits {}.", flags,
                                                              api_name(call), hex(flags & ~kKnown)))
        .fix("pass 0, or a sum of the cudaGraphInstantiateFlag values.");
  }
  if ((flags & kUpload) != 0) {
    return Finding::proven(cudaErrorInvalidValue,
                           "flags has cudaGraphInstantiateFlagUpload, but this call takes no stream to upload in.")
        .fix("drop the flag and call cudaGraphUpload afterwards, or use cudaGraphInstantiateWithParams.");
  }
  if ((flags & kDeviceLaunch) == 0 || (flags & kAutoFree) == 0) return std::nullopt;
  return Finding::proven(
             cudaErrorInvalidValue,
             "flags has both cudaGraphInstantiateFlagDeviceLaunch and cudaGraphInstantiateFlagAutoFreeOnLaunch.")
      .fix("drop cudaGraphInstantiateFlagAutoFreeOnLaunch: a graph that the device launches cannot allocate.");
}

std::optional<Finding> null_dependencies(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const std::uint64_t count = call.value("numDependencies");
  if (count == 0) return std::nullopt;
  for (const std::string_view list : {"pDependencies", "dependencies", "from", "to"}) {
    if (!call.has(list) || call.value(list) != 0) continue;
    return Finding::proven(cudaErrorInvalidValue, fmt::format("numDependencies is {}, but {} is null.", count, list))
        .fix(fmt::format("pass an array of {} as {}, or 0 as numDependencies.", counted(count, "node"), list));
  }
  return std::nullopt;
}

// The word that a call's name has for the type of its node: "Kernel" in cudaGraphKernelNodeSetParams.
std::string_view node_type_in(Api api) {
  const std::string_view name = name_of(api);
  for (const std::string_view type : {"KernelNode", "MemcpyNode", "MemsetNode", "HostNode", "ChildGraphNode",
                                      "EmptyNode", "EventRecordNode", "EventWaitNode", "MemAllocNode", "MemFreeNode"}) {
    if (name.find(type) != std::string_view::npos) return type.substr(0, type.size() - 4);
  }
  return {};
}

bool takes_node(const Function& function) { return function.field("node") || function.field("hNode"); }
bool takes_typed_node(const Function& function) { return takes_node(function) && !node_type_in(function.api).empty(); }
bool takes_executable_node(const Function& function) {
  return takes_node(function) && (function.field("hGraphExec") || function.field("graphExec"));
}

std::optional<Finding> wrong_node_type(const Inquiry& inquiry) {
  const GraphNode* node = live_node(inquiry);
  const std::string_view type = node ? node_type_in(node->made.api) : std::string_view();
  const std::string_view wanted = node_type_in(inquiry.call.api());
  if (type.empty() || type == wanted) return std::nullopt;
  Finding finding = Finding::proven(
      cudaErrorInvalidValue,
      fmt::format("{} is for nodes of type {}, but this node's type is {}.", api_name(inquiry.call), wanted, type));
  return add_history(finding, inquiry, "the node", *node)
      .fix(fmt::format(
          "pass the node that cudaGraphAdd{}Node gave. When walking a graph, ask cudaGraphNodeGetType first.", wanted));
}

std::optional<Finding> node_of_another_graph(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const GraphNode* node = live_node(inquiry);
  const GraphState& state = inquiry.state.streams.graphs();
  const GraphExec* executable =
      state.executables().find(call.value(call.has("graphExec") ? "graphExec" : "hGraphExec"));
  // A graph that we never saw may be a child inside the instantiated one.
  if (!node || !executable || !executable->live() || !state.graphs().find(node->graph)) return std::nullopt;
  const bool is_later = node->made.serial > executable->made.serial;
  if (node->graph == executable->graph && !is_later) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorInvalidValue,
                      node->graph == executable->graph
                          ? "the node was added after the graph was instantiated, so the executable graph lacks it."
                          : "the node is not from the graph that this executable graph was instantiated from.");
  add_history(finding, inquiry, "the node", *node);
  return add_history(finding, inquiry, "the executable graph", *executable)
      .fix("pass a node that the instantiated graph had at the time, or instantiate the node's graph again.");
}

// The lists of nodes are not recorded. In these calls nothing else is left to be wrong.
std::optional<Finding> bad_dependency(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Graph* graph = inquiry.state.streams.graphs().graphs().find(call.value("graph"));
  if (call.error != cudaErrorInvalidValue || call.value("numDependencies") == 0 || !graph || !graph->live())
    return std::nullopt;
  if (null_dependencies(inquiry) || null_argument(inquiry, kRequired)) return std::nullopt;
  if (call.first(FieldKind::Event) == 0) return std::nullopt;
  const std::string_view fault =
      call.api() == Api::cudaGraphRemoveDependencies ? "is not in the graph, or runs the other way"
      : call.api() == Api::cudaGraphAddDependencies
          ? "is there already, joins a node to itself, or names a node that is not of this graph"
          : "is listed twice, or is not a node of this graph";
  Finding finding =
      Finding::likely(call.error, fmt::format("the other arguments are valid, so a dependency (of {} passed) {}.",
                                              call.value("numDependencies"), fault));
  return add_history(finding, inquiry, "the graph", *graph)
      .fix("list each dependency once, with nodes of this graph alone. cudaGraphDebugDotPrint draws what it has.");
}

std::optional<Finding> dependency_cycle(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Graph* graph = inquiry.state.streams.graphs().graphs().find(call.value("graph"));
  if (call.error != cudaErrorInvalidValue || !graph || !graph->live() || !graph->edges_added) return std::nullopt;
  if (call.value("flags") != 0 || call.value("pGraphExec") == 0) return std::nullopt;
  return Finding::likely(call.error, "the arguments are valid, so the graph's dependencies probably form a cycle.")
      .because("cudaGraphAddDependencies, which does not look for cycles, last added to it.",
               inquiry.site_of(*graph->edges_added))
      .fix("check that from names the earlier node and to the later one. cudaGraphDebugDotPrint draws the graph.");
}

std::optional<Finding> update_changes_topology(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (call.error != cudaErrorGraphExecUpdateFailure) return std::nullopt;
  const GraphState& state = inquiry.state.streams.graphs();
  const GraphExec* executable = state.executables().find(call.value("hGraphExec"));
  const Graph* graph = state.graphs().find(call.value("hGraph"));
  if (!executable || !graph || executable->node_count == graph->node_count) return std::nullopt;
  Finding finding = Finding::likely(
      call.error, fmt::format("the new graph has {}, but the executable graph has {}: an update may change parameters, "
                              "not topology.",
                              counted(graph->node_count, "node"), executable->node_count));
  return add_history(finding, inquiry, "the executable graph", *executable)
      .fix("when cudaGraphExecUpdate fails, call cudaGraphExecDestroy and then cudaGraphInstantiate on the new graph.");
}

}  // namespace

std::vector<Rule> graph_rules() {
  using enum Api;
  return {
      null_argument_rule<kRequired>("graph.null-argument"),
      {"graph.null-handle", {cudaErrorInvalidValue}, takes_graph_handle, null_handle},
      {"graph.destroyed", {cudaErrorInvalidValue}, takes_graph_handle, destroyed_handle},
      {"graph.bad-flags",
       {cudaErrorInvalidValue},
       calls<cudaGraphCreate, cudaGraphInstantiate, cudaGraphInstantiateWithFlags>,
       bad_flags},
      {"graph.null-dependencies", {cudaErrorInvalidValue}, takes_dependencies, null_dependencies},
      {"graph.wrong-node-type", {cudaErrorInvalidValue}, takes_typed_node, wrong_node_type},
      {"graph.node-not-instantiated", {cudaErrorInvalidValue}, takes_executable_node, node_of_another_graph},
      {"graph.bad-dependency",
       {cudaErrorInvalidValue},
       calls<cudaGraphAddDependencies, cudaGraphRemoveDependencies, cudaGraphAddEmptyNode, cudaGraphAddHostNode,
             cudaGraphAddEventRecordNode, cudaGraphAddEventWaitNode>,
       bad_dependency},
      {"graph.dependency-cycle", {cudaErrorInvalidValue}, instantiates, dependency_cycle},
      {"graph.update-changes-topology",
       {cudaErrorGraphExecUpdateFailure},
       calls<cudaGraphExecUpdate>,
       update_changes_topology},
  };
}

}  // namespace cuwhy
