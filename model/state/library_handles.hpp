// The handles, plans and generators of NVIDIA's libraries.
#pragma once

#include "api/unlisted.hpp"
#include "model/state/lifetime.hpp"

namespace cuwhy {

// Whether it is a library's call that does more than ask, set or destroy something.
inline bool is_librarys_work(const Function& function) {
  constexpr std::string_view kHousekeeping =
      "*Set* *Destroy* *Free* *Abort *Desc*Create* *Create*Desc* *LayoutCreate *PreferenceCreate";
  return function.of_library() && !has_trait(function, Trait::Question) &&
         !fits_any(kHousekeeping, name_of(function.named));
}

struct LibraryHandle : Lifetime {
  std::optional<int> type;                  // a cufftType or a curandRngType
  std::optional<std::uint64_t> dimensions;  // of a quasi-random generator, once they are set
};

class LibraryHandles {
 public:
  static bool follows(Api api) {
    return has_trait(api, Trait::MakesHandle) || has_trait(api, Trait::DestroysHandle) ||
           can_be<op::PlanTransform, op::SetUpGenerator>(api);
  }

  void apply(const Call& call, const Origin& origin) {
    Registry<LibraryHandle>& handles = by_library_[call.function->interface];
    if (call.has_trait(Trait::DestroysHandle)) return handles.release(first_argument(call), origin);
    LibraryHandle* handle = call.has_trait(Trait::MakesHandle)
                                ? &handles.add(call.made.value_or(0), call.device, origin)
                                : handles.find_live(first_argument(call));
    if (handle && call.is<op::PlanTransform>()) handle->type = call.as<op::PlanTransform>().type;
    if (!handle || !call.is<op::SetUpGenerator>()) return;
    const auto& given = call.as<op::SetUpGenerator>();
    if (given.type) handle->type = given.type;
    handle->dimensions = given.dimensions;
  }

  // The one that is the call's first argument; null for none that is known.
  const LibraryHandle* used_by(const Call& call) const {
    const auto found = by_library_.find(call.function->interface);
    const bool takes_one = !call.function->fields.empty() && !call.has_trait(Trait::MakesHandle);
    return takes_one && found != by_library_.end() ? found->second.find(first_argument(call)) : nullptr;
  }

  static Address first_argument(const Call& call) { return call.value(call.function->fields.front()); }

 private:
  std::map<Interface, Registry<LibraryHandle>> by_library_;
};

}  // namespace cuwhy
