#include "model/state/streams.hpp"

namespace cuwhy {

Address stream_of(const Call& call) {
  const Address stream = call.first(FieldKind::Stream).value_or(0);
  if (stream) return stream;
  return call.function->per_thread_stream ? kPerThreadStream : kLegacyStream;
}

bool StreamState::follows(Api api) {
  using enum Api;
  return is_one_of(
      api, {cudaStreamCreate, cudaStreamCreateWithFlags, cudaStreamCreateWithPriority, cudaStreamDestroy,
            cudaEventCreate, cudaEventCreateWithFlags, cudaEventRecord, cudaEventRecordWithFlags, cudaEventDestroy});
}

void StreamState::apply(const Call& call, const Origin& origin) {
  if (call.failed()) return;
  switch (call.api()) {
    case Api::cudaStreamCreate:
    case Api::cudaStreamCreateWithFlags:
    case Api::cudaStreamCreateWithPriority: {
      Stream& stream = streams_.add(call.value("*pStream"), call.device, origin);
      stream.flags = static_cast<unsigned>(call.value("flags"));
      stream.priority = call.int_value("priority");
      break;
    }
    case Api::cudaStreamDestroy:
      streams_.release(call.value("stream"), origin);
      break;
    case Api::cudaEventCreate:
    case Api::cudaEventCreateWithFlags:
      events_.add(call.value("*event"), call.device, origin).flags = static_cast<unsigned>(call.value("flags"));
      break;
    case Api::cudaEventRecord:
    case Api::cudaEventRecordWithFlags:
      if (Event* event = events_.find_live(call.value("event"))) event->recorded = origin;
      break;
    case Api::cudaEventDestroy:
      events_.release(call.value("event"), origin);
      break;
    case Api::cudaDeviceReset:
    case Api::cudaThreadExit:
      streams_.release_device(call.device, origin);
      events_.release_device(call.device, origin);
      break;
    default:
      break;
  }
}

}  // namespace cuwhy
