#include "core/object/error_codes.hpp"

#include <array>

namespace weft {
namespace {

// In the order of ErrorClass.
constexpr std::array meanings{
    "no error",
    "invalid buffer",
    "invalid count",
    "invalid datatype",
    "invalid tag",
    "invalid communicator",
    "invalid rank",
    "invalid request",
    "invalid root",
    "invalid group",
    "invalid reduction operation",
    "invalid topology",
    "invalid dimensions",
    "invalid argument",
    "unknown error",
    "message truncated",
    "error of no other class",
    "internal error",
    "request still pending",
    "error code is in a status",
    "permission denied",
    "invalid access mode",
    "invalid assertion",
    "invalid file name",
    "invalid base address",
    "data conversion failed",
    "invalid displacement",
    "data representation already defined",
    "file exists",
    "file in use",
    "invalid file",
    "invalid info key",
    "no such info key",
    "invalid info value",
    "invalid info object",
    "input or output failed",
    "invalid attribute key",
    "invalid lock type",
    "no such service name",
    "out of memory",
    "arguments differ between processes",
    "no space left",
    "no such file",
    "invalid port",
    "quota exceeded",
    "file is read-only",
    "memory cannot be attached",
    "conflicting accesses to a window",
    "access outside a window",
    "memory cannot be shared",
    "wrong synchronization of a window",
    "invalid service name",
    "invalid size",
    "processes could not be spawned",
    "unsupported data representation",
    "unsupported operation",
    "invalid window",
    "wrong flavor of window",
    "a process has aborted",
    "value too large",
    "invalid session",
    "invalid error handler",
    "ABI error",
};
static_assert(meanings.size() == static_cast<std::size_t>(ErrorClass::abi) + 1);

constexpr std::array fault_meanings{
    "a process has failed",
    "a process has failed, and the receive is still pending",
    "the communicator has been revoked",
};

bool is_fault(ErrorClass code) {
  return code >= ErrorClass::proc_failed && code <= ErrorClass::revoked;
}

constexpr std::size_t first_added = static_cast<std::size_t>(ErrorClass::last_predefined) + 1;

ErrorClass code_at(std::size_t position) { return static_cast<ErrorClass>(first_added + position); }

}  // namespace

ErrorCodes::Added& ErrorCodes::entry_of(ErrorClass code) {
  if (!is_added(code)) {
    fail(ErrorClass::arg, "the predefined error class \"{}\" cannot be changed", meaning(code));
  }
  return added_.at(static_cast<std::size_t>(code) - first_added);
}

void ErrorCodes::remove(ErrorClass code) {
  Added& entry = entry_of(code);
  if (entry.meaning) {
    fail(ErrorClass::arg, "the error string \"{}\" must be removed first", *entry.meaning);
  }
  entry.error_class.reset();
  while (!added_.empty() && !added_.back().error_class) added_.pop_back();
}

bool ErrorCodes::exists(ErrorClass code) {
  if (is_fault(code)) return true;
  if (!is_added(code)) return code >= ErrorClass::success && code <= ErrorClass::abi;
  return code <= last_used() && entry_of(code).error_class.has_value();
}

ErrorClass ErrorCodes::class_of(ErrorClass code) {
  return is_added(code) ? entry_of(code).error_class.value_or(ErrorClass::unknown) : code;
}

std::string ErrorCodes::meaning(ErrorClass code) {
  if (is_fault(code)) {
    return fault_meanings.at(static_cast<std::size_t>(code) -
                             static_cast<std::size_t>(ErrorClass::proc_failed));
  }
  if (!is_added(code)) return meanings.at(static_cast<std::size_t>(code));
  return added_.at(static_cast<std::size_t>(code) - first_added).meaning.value_or("");
}

ErrorClass ErrorCodes::last_used() const {
  return static_cast<ErrorClass>(first_added + added_.size() - 1);
}

ErrorClass ErrorCodes::add_class() {
  added_.push_back({code_at(added_.size()), std::nullopt});
  return last_used();
}

ErrorClass ErrorCodes::add_code(ErrorClass error_class) {
  if (class_of(error_class) != error_class) {
    fail(ErrorClass::arg, "an error code was given where an error class is needed");
  }
  added_.push_back({error_class, std::nullopt});
  if (is_added(error_class)) ++entry_of(error_class).codes;
  return last_used();
}

void ErrorCodes::add_string(ErrorClass code, std::string_view meaning) {
  entry_of(code).meaning = meaning;
}

void ErrorCodes::remove_class(ErrorClass error_class) {
  if (entry_of(error_class).error_class != error_class) {
    fail(ErrorClass::arg, "an error code was given where an error class is needed");
  }
  const int codes = entry_of(error_class).codes;
  if (codes > 0) fail(ErrorClass::arg, "the error class still has {} error codes", codes);
  remove(error_class);
}

void ErrorCodes::remove_code(ErrorClass code) {
  if (entry_of(code).error_class == code) {
    fail(ErrorClass::arg, "an error class was given where an error code is needed");
  }
  const ErrorClass error_class = class_of(code);
  remove(code);
  if (is_added(error_class)) --entry_of(error_class).codes;
}

void ErrorCodes::remove_string(ErrorClass code) {
  Added& entry = entry_of(code);
  if (!entry.meaning) fail(ErrorClass::arg, "the error code has no string to remove");
  entry.meaning.reset();
}

}  // namespace weft
