// Streams and events.
#pragma once

#include "model/call.hpp"
#include "model/state/lifetime.hpp"

namespace cuwhy {

inline constexpr Address kLegacyStream = 1;
inline constexpr Address kPerThreadStream = 2;

// The call's stream, with 0 turned into kLegacyStream or kPerThreadStream. A call with none uses the default stream.
Address stream_of(const Call& call);

struct Stream : Lifetime {
  unsigned flags = 0;
  int priority = 0;
};

struct Event : Lifetime {
  unsigned flags = 0;
  std::optional<Origin> recorded;
};

class StreamState {
 public:
  static bool follows(Api api);
  // Unlike the other parts of the State, this one also hears of failed calls: they can invalidate a capture.
  void apply(const Call& call, const Origin& origin);

  const Registry<Stream>& streams() const { return streams_; }
  const Registry<Event>& events() const { return events_; }

 private:
  Registry<Stream> streams_;
  Registry<Event> events_;
};

}  // namespace cuwhy
