#include "abi/check/thread_rules.hpp"

#include <algorithm>
#include <array>

namespace weft::check {
namespace {

// Whether any thread may make the call at any time.
bool is_always_safe(std::string_view call) {
  constexpr std::array starts{"MPI_Init",         "MPI_Finalized",
                              "MPI_Query_thread", "MPI_Is_thread_main",
                              "MPI_Get_version",  "MPI_Get_library_version",
                              "MPI_Info_",        "MPI_Err",
                              "MPI_Add_error_",   "MPI_Remove_error_",
                              "MPI_Session_init", "MPI_Session_create_errhandler",
                              "MPI_Abi_",         "MPI_Session_call_errhandler"};
  return std::ranges::any_of(starts, [&](const char* start) { return call.starts_with(start); });
}

}  // namespace

void ThreadRules::allow(ThreadLevel level) {
  const std::lock_guard held(mutex_);
  level_ = std::max(level_.load(), level);
  if (std::ranges::count(main_threads_, std::this_thread::get_id()) == 0)
    main_threads_.push_back(std::this_thread::get_id());
}

std::optional<ThreadRules::Breach> ThreadRules::enter(Call call) {
  const ThreadLevel level = level_;
  if (level == ThreadLevel::multiple) return std::nullopt;
  const std::lock_guard held(mutex_);
  const std::thread::id self = std::this_thread::get_id();
  if (level != ThreadLevel::serialized) {
    const bool is_main = main_threads_.empty() || std::ranges::count(main_threads_, self) > 0;
    return is_main || is_always_safe(call.name) ? std::nullopt : std::optional(Breach{level, {}});
  }
  if (inside_ != std::thread::id() && inside_ != self) {
    if (is_always_safe(call.name) || is_always_safe(call_inside_.name)) return std::nullopt;
    return Breach{level, call_inside_};
  }
  inside_ = self;
  call_inside_ = call;
  return std::nullopt;
}

void ThreadRules::leave() {
  if (level_ != ThreadLevel::serialized) return;
  const std::lock_guard held(mutex_);
  if (inside_ == std::this_thread::get_id()) inside_ = {};
}

}  // namespace weft::check
