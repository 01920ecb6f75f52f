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

class LibraryHandles {
 public:
  static bool follows(Api api) { return has_trait(api, Trait::MakesHandle) || has_trait(api, Trait::DestroysHandle); }

  void apply(const Call& call, const Origin& origin) {
    Registry<Lifetime>& handles = by_library_[call.function->interface];
    if (call.has_trait(Trait::DestroysHandle)) return handles.release(first_argument(call), origin);
    handles.add(call.made.value_or(0), call.device, origin);
  }

  // The one that is the call's first argument; null for none that is known.
  const Lifetime* used_by(const Call& call) const {
    const auto found = by_library_.find(call.function->interface);
    const bool takes_one = found != by_library_.end() && !call.has_trait(Trait::MakesHandle);
    return takes_one ? found->second.find(first_argument(call)) : nullptr;
  }

 private:
  static Address first_argument(const Call& call) { return call.value(call.function->fields.front()); }

  std::map<Interface, Registry<Lifetime>> by_library_;
};

}  // namespace cuwhy
