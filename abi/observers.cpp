#include "abi/observers.hpp"

#include "abi/check/process_check.hpp"
#include "abi/process_state.hpp"

namespace weft {

void start_observing() {
  process_lock.forbid_shortcuts();
  observing = true;
}

CallSites& call_sites() { return process_wide<CallSites>(); }

CurrentCall& current_call() {
  thread_local constinit CurrentCall call;
  return call;
}

ObservedCall::ObservedCall(const char* name, const void* caller)
    : current_(current_call()), outer_(current_) {
  current_ = {name, call_sites().find(name, caller)};
  if (checking && outer_.name == nullptr) check_start_of_call();
}

ObservedCall::~ObservedCall() {
  if (checking && outer_.name == nullptr) check_end_of_call();
  current_ = outer_;
}

bool resumes_observed_call() noexcept { return std::exchange(current_call().resumes, false); }

}  // namespace weft
