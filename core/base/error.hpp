#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "datatypes/text.hpp"

namespace weft {

// MPI's error classes, numbered as in the standard ABI. Classes and codes that the program adds
// follow `last_predefined`.
enum class ErrorClass : int {
  success,
  buffer,
  count,
  type,
  tag,
  comm,
  rank,
  request,
  root,
  group,
  op,
  topology,
  dims,
  arg,
  unknown,
  truncate,
  other,
  intern,
  pending,
  in_status,
  access,
  amode,
  assertion,
  bad_file,
  base,
  conversion,
  disp,
  dup_datarep,
  file_exists,
  file_in_use,
  file,
  info_key,
  info_nokey,
  info_value,
  info,
  io,
  keyval,
  locktype,
  name,
  no_mem,
  not_same,
  no_space,
  no_such_file,
  port,
  quota,
  read_only,
  rma_attach,
  rma_conflict,
  rma_range,
  rma_shared,
  rma_sync,
  service,
  size,
  spawn,
  unsupported_datarep,
  unsupported_operation,
  win,
  rma_flavor,
  proc_aborted,
  value_too_large,
  session,
  errhandler,
  abi,
  // Those of fault tolerance, which the standard ABI does not number.
  proc_failed = 101,
  proc_failed_pending,
  revoked,
  last_predefined = 16383,
};

// What the engine throws, and what a failed operation stores in its request.
class Error : public std::exception {
 public:
  Error(ErrorClass error_class, std::string cause)
      : class_(error_class), cause_(std::move(cause)) {}

  ErrorClass error_class() const { return class_; }
  const char* what() const noexcept override { return cause_.c_str(); }

 private:
  ErrorClass class_;
  std::string cause_;
};

// Whether its cause is a process that has died or left.
inline bool is_loss(const Error& error) {
  return error.error_class() == ErrorClass::proc_aborted ||
         error.error_class() == ErrorClass::proc_failed;
}

[[noreturn]] void throw_error(ErrorClass error_class, fmt::string_view pattern,
                              fmt::format_args arguments);

// Throws an Error. The sentence names the offending value: "tag -5 is negative". Arguments are
// taken by value so that a caller's hot variables stay in registers.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class,
                                                 fmt::format_string<Args&...> pattern,
                                                 Args... arguments) {
  throw_error(error_class, pattern, fmt::make_format_args(arguments...));
}

// Throws "cannot <action>: <errno's text>".
[[noreturn]] void fail_system(std::string_view action);

}  // namespace weft
