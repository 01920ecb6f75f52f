// Giving memory back.
#include <algorithm>

#include "analyzers/memory/checks.hpp"
#include "analyzers/pointers.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::memory {
namespace {

Api release_for(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Pinned:
      return Api::cudaFreeHost;
    case MemoryKind::Registered:
      return Api::cudaHostUnregister;
    case MemoryKind::Imported:
      return Api::cudaIpcCloseMemHandle;
    default:
      return Api::cudaFree;
  }
}

bool can_release(const Call& call, const Allocation& allocation) {
  const MemoryKind kind = memory_kind_of(call);
  return allocation.kind == kind ||
         (allocation.kind == MemoryKind::Managed && kind == MemoryKind::Device && !call.has_trait(Trait::Pooled));
}

Pointer released_pointer(const Inquiry& inquiry) { return classify(inquiry, inquiry.call.as<op::Release>().pointer); }

cudaError refusal(const Inquiry& inquiry, const Pointer& pointer) {
  if (inquiry.call.api() == Api::cudaFreeAsync && pointer.is(MemoryKind::Managed) && !pointer.offset)
    return cudaErrorNotSupported;
  const bool unknown_to_driver = pointer.not_cuda_memory() && pointer.address;
  return inquiry.call.api() == Api::cudaHostUnregister && unknown_to_driver ? cudaErrorHostMemoryNotRegistered
                                                                            : cudaErrorInvalidValue;
}

Finding about_pointer(const Inquiry& inquiry, const Pointer& pointer, std::string_view problem) {
  Finding finding = Finding::proven(refusal(inquiry, pointer),
                                    fmt::format("the pointer is {}{}.", pointer_text(inquiry, pointer), problem));
  return add_origin(finding, inquiry, pointer);
}

std::string never_allocated_fix(const Inquiry& inquiry, const Pointer& pointer) {
  const Api api = inquiry.call.api();
  if (api == Api::cudaHostUnregister)
    return "pass the pointer that cudaHostRegister was given, if that call succeeded.";
  if (api == Api::cudaIpcCloseMemHandle) return "pass the pointer that cudaIpcOpenMemHandle gave.";
  if (pointer.variable) return "remove the call: a variable lasts as long as its module.";
  if (pointer.kind != PointerKind::Host || !pointer.fact) {
    return "start the pointer as nullptr, so that releasing it is harmless when it was never allocated.";
  }
  if (pointer.fact->region == Region::Heap) return "release it with free or delete, whichever matches its allocation.";
  return "pass the pointer that the allocation gave, with no & before it. A variable or a local array needs no "
         "release.";
}

}  // namespace

Answer runtime_unloading(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorCudartUnloading) return std::nullopt;
  return Finding::likely(cudaErrorCudartUnloading,
                         fmt::format("{} was called after the runtime had shut down, as it does at the program's exit, "
                                     "or when the library that holds it is closed.",
                                     api_name(inquiry.call)))
      .because(
          "the destructor of a global or static object runs that late if the object was made before the first CUDA "
          "call; so does an atexit handler, or a thread that was not joined.")
      .fix(
          "release the object before main returns, or let its destructor accept cudaErrorCudartUnloading: the driver "
          "frees everything at exit.");
}

Answer already_released(const Inquiry& inquiry) {
  const Pointer pointer = released_pointer(inquiry);
  if (pointer.kind != PointerKind::Released || !pointer.allocation->released) return std::nullopt;
  const Api release = pointer.allocation->released->api;
  Finding finding = about_pointer(inquiry, pointer, "");
  if (has_trait(release, Trait::Resets) || can_be<op::ChangeContext>(release)) {
    return finding.fix(fmt::format(
        "call {} last, after every release; mind destructors that run at the end of its scope.", name_of(release)));
  }
  const auto in_destructor = [&](const Stack& stack) {
    return std::ranges::any_of(sites_of(stack.frames(), inquiry.facts),
                               [](const Site& site) { return site.function.find("::~") != std::string::npos; });
  };
  if (inquiry.site_of(*pointer.allocation->released) == user_site(inquiry.call.stack.frames(), inquiry.facts) &&
      in_destructor(inquiry.call.stack) && in_destructor(pointer.allocation->released->stack)) {
    return finding
        .guess(
            "both releases are on this line, from a destructor: an object that owns the pointer may have been copied.")
        .fix(
            "if so, pass that object by reference, and declare its copy constructor and assignment = delete. Otherwise "
            "set the pointer to nullptr after releasing it.");
  }
  return finding.fix("release it once, and set the pointer to nullptr after that.");
}

Answer wrong_release(const Inquiry& inquiry) {
  const Pointer pointer = released_pointer(inquiry);
  std::string_view right;
  if (pointer.kind == PointerKind::Array) {
    right = pointer.array->levels || pointer.array->mipmapped ? "cudaFreeMipmappedArray" : "cudaFreeArray";
  } else if (pointer.mapping && inquiry.call.failed()) {
    right = "cuMemUnmap, cuMemRelease and cuMemAddressFree";
  } else if (pointer.kind == PointerKind::Handle) {
    right = "cudaStreamDestroy or cudaEventDestroy";
  } else if (pointer.kind == PointerKind::Live && !can_release(inquiry.call, *pointer.allocation)) {
    right = name_of(release_for(pointer.allocation->kind));
  } else {
    return std::nullopt;
  }
  return about_pointer(inquiry, pointer, fmt::format(", which {} does not release", api_name(inquiry.call)))
      .fix(fmt::format("call {}{}.", right, pointer.is(MemoryKind::Registered) ? ", and then free or delete it" : ""));
}

Answer interior_pointer(const Inquiry& inquiry) {
  const Pointer pointer = released_pointer(inquiry);
  if (pointer.kind != PointerKind::Live || !pointer.offset || !can_release(inquiry.call, *pointer.allocation)) {
    return std::nullopt;
  }
  return about_pointer(inquiry, pointer, ", and only its start can be released")
      .fix(fmt::format("keep the pointer of that {} unchanged, and release that one, once.",
                       name_of(pointer.allocation->made.api)));
}

Answer not_allocated(const Inquiry& inquiry) {
  const Pointer pointer = released_pointer(inquiry);
  const Api api = inquiry.call.api();
  const bool null_is_refused = api == Api::cudaHostUnregister || api == Api::cudaIpcCloseMemHandle;
  const bool stray = pointer.kind == PointerKind::Host || pointer.kind == PointerKind::Nowhere || pointer.variable ||
                     (pointer.kind == PointerKind::Null && null_is_refused);
  if (!stray) return std::nullopt;
  const std::string_view problem = api == Api::cudaHostUnregister         ? ", which is not registered"
                                   : api == Api::cudaIpcCloseMemHandle    ? ", which no handle was opened to"
                                   : pointer.kind == PointerKind::Nowhere ? ""
                                                                          : ", which CUDA did not allocate";
  return about_pointer(inquiry, pointer, problem).fix(never_allocated_fix(inquiry, pointer));
}

}  // namespace cuwhy::memory
