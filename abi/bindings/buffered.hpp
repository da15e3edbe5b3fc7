#pragma once

#include "abi/bindings/transfers.hpp"
#include "core/comm/session.hpp"
#include "core/p2p/request/persistent.hpp"
#include "core/p2p/request/send_buffer.hpp"

// Buffered sends, and the buffers of the process, of communicators and of sessions.
namespace weft::bindings {

using BufferSlot = Ref<Counted>;

inline BufferSlot& process_buffer() {
  static constinit Immortal<BufferSlot> slot;
  return *slot;
}

inline Ref<SendBuffer> buffer_in(const BufferSlot& slot) {
  return static_cast<SendBuffer*>(slot.get());
}

inline void attach(BufferSlot& slot, void* buffer, Count size) {
  if (slot) fail(ErrorClass::buffer, "a buffer is already attached");
  if (buffer == MPI_BUFFER_AUTOMATIC) {
    slot = make_ref<SendBuffer>(buffer, std::nullopt);
    return;
  }
  if (size < 0) fail(ErrorClass::arg, "size {} is negative", size);
  if (buffer == nullptr && size > 0) fail(ErrorClass::buffer, "the buffer is a null pointer");
  slot = make_ref<SendBuffer>(buffer, size);
}

inline void flush(const BufferSlot& slot) {
  if (slot) wait(running_engine(), *buffer_in(slot)->flush());
}

inline MPI_Request iflush(const BufferSlot& slot, ErrorOwner* owner) {
  return slot ? publish_request(buffer_in(slot)->flush(), owner) : finished_request();
}

// With nothing attached it gives a null buffer, as libraries that swap in their own expect.
inline void detach(BufferSlot& slot, void*& address, auto& size) {
  const Ref<SendBuffer> buffer = buffer_in(slot);
  flush(slot);
  slot.reset();
  address = buffer ? buffer->address() : nullptr;
  store_or_undefined(size, buffer ? buffer->size() : 0);
}

inline void buffer_attach(void* buffer, Count size) { attach(process_buffer(), buffer, size); }
inline void buffer_detach(void*& address, auto& size) { detach(process_buffer(), address, size); }
inline void buffer_flush() { flush(process_buffer()); }
inline void buffer_iflush(MPI_Request& request) { request = iflush(process_buffer(), nullptr); }

inline void comm_attach_buffer(auto& owner, void* buffer, Count size) {
  attach(owner.send_buffer, buffer, size);
}
inline void comm_detach_buffer(auto& owner, void*& address, auto& size) {
  detach(owner.send_buffer, address, size);
}
inline void comm_flush_buffer(auto& owner) { flush(owner.send_buffer); }
inline void comm_iflush_buffer(auto& owner, MPI_Request& request) {
  request = iflush(owner.send_buffer, &owner);
}

inline void session_attach_buffer(auto&&... arguments) { comm_attach_buffer(arguments...); }
inline void session_detach_buffer(auto&&... arguments) { comm_detach_buffer(arguments...); }
inline void session_flush_buffer(auto&&... arguments) { comm_flush_buffer(arguments...); }
inline void session_iflush_buffer(auto&&... arguments) { comm_iflush_buffer(arguments...); }

inline void send_buffered(Comm& comm, const Transfer& out) {
  if (out.rank == proc_null) return;
  Ref<SendBuffer> buffer = buffer_in(comm.send_buffer);
  if (!buffer && comm.session() != nullptr) buffer = buffer_in(comm.session()->send_buffer);
  if (!buffer) buffer = buffer_in(process_buffer());
  if (!buffer) {
    fail(ErrorClass::buffer, "no buffer is attached for a buffered message of {} bytes",
         out.data.bytes);
  }
  buffer->send(comm.team(), out);
}

inline void bsend(const void* buf, Count count, MPI_Datatype datatype, int dest, int tag,
                  Comm& comm) {
  send_buffered(comm, outgoing(buf, count, datatype, dest, tag, comm));
}

inline void ibsend(const void* buf, Count count, MPI_Datatype datatype, int dest, int tag,
                   Comm& comm, MPI_Request& request) {
  bsend(buf, count, datatype, dest, tag, comm);
  request = finished_request();
}

inline void bsend_init(const void* buf, Count count, MPI_Datatype datatype, int dest, int tag,
                       Comm& comm, MPI_Request& request) {
  const Transfer out = outgoing(buf, count, datatype, dest, tag, comm);
  auto action = [&comm, out, layout = TypeRef(out.data.layout)] { send_buffered(comm, out); };
  request = publish_request(std::make_unique<PersistentAction>(std::move(action)), &comm);
}

}  // namespace weft::bindings
