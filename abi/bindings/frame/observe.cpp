#include "abi/bindings/frame/observe.hpp"

#include "core/io/file.hpp"
#include "core/rma/win.hpp"

namespace weft::bindings {
namespace {

profile::Owner profiled_owner(Blame blame) {
  if (const Comm* comm = blame.on == Blame::On::comm ? blamed<Comm>(blame) : nullptr) {
    return {comm->group().peers().get(),
            comm->inter() ? comm->remote_group().peers().get() : nullptr, comm->name()};
  }
  if (const Win* win = blame.on == Blame::On::win ? blamed<Win>(blame) : nullptr)
    return {win->group().peers().get(), nullptr, win->name()};
  if (const File* file = blame.on == Blame::On::file ? blamed<File>(blame) : nullptr)
    return {file->group().peers().get()};
  return {};
}

}  // namespace

ProfiledCall::ProfiledCall(Blame owner) {
  if (profiler == nullptr) return;
  const Locked locked(process_lock);
  outer_ = profiler->begin_call(current_call().site, profiled_owner(owner));
}

ProfiledCall::~ProfiledCall() {
  if (profiler != nullptr) profiler->end_call(outer_);
}

}  // namespace weft::bindings
