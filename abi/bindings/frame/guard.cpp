#include "abi/bindings/frame/guard.hpp"

#include <optional>

#include "core/io/file.hpp"
#include "core/rma/win.hpp"

namespace weft::bindings {
namespace {

// Added codes follow the last predefined one, in the ABI as in the engine.
constexpr int added_offset = MPI_ERR_LASTCODE - static_cast<int>(ErrorClass::last_predefined);

const Constant<int>* find_class(ErrorClass error_class) {
  for (const auto& constant : constants::error_classes) {
    if (constant.index == static_cast<Index>(error_class)) return &constant;
  }
  return nullptr;
}

std::optional<ErrorClass> find_code(int code) {
  if (code > MPI_ERR_LASTCODE && code - MPI_ERR_LASTCODE < 1 << index_bits) {
    const auto added = static_cast<ErrorClass>(code - added_offset);
    return error_codes().exists(added) ? std::optional(added) : std::nullopt;
  }
  for (const auto& constant : constants::error_classes) {
    if (constant.value == code) return static_cast<ErrorClass>(constant.index);
  }
  return std::nullopt;
}

// Open MPI's ABI has no class for a bad error handler, nor for a misuse of the ABI calls.
ErrorClass nearest_in_abi(ErrorClass code) {
  return ErrorCodes::is_added(code) || find_class(code) != nullptr ? code : ErrorClass::arg;
}

Ref<ErrorOwner> owner_of(Blame blame) {
  if (blame.on == Blame::On::comm) return blamed<Comm>(blame);
  if (blame.on == Blame::On::session) return blamed<Session>(blame);
  if (File* file = blame.on == Blame::On::file ? blamed<File>(blame) : nullptr) return file;
  if (blame.on == Blame::On::file || blame.on == Blame::On::no_file) return &null_file();
  if (blame.on == Blame::On::win) return blamed<Win>(blame);
  Errhandler* handler = blame.on == Blame::On::errhandler ? blamed<Errhandler>(blame) : nullptr;
  if (handler == nullptr) return nullptr;
  // Stands for the object that the call failed to make.
  Ref<ErrorOwner> unborn = make_ref<ErrorOwner>();
  unborn->set_errhandler(handler);
  return unborn;
}

}  // namespace

int code_for_program(ErrorClass code) {
  if (code == ErrorClass::last_predefined || ErrorCodes::is_added(code)) {
    return static_cast<int>(code) + added_offset;
  }
  return find_class(nearest_in_abi(code))->value;
}

ErrorClass code_from_program(int code) {
  const std::optional<ErrorClass> found = find_code(code);
  if (!found) fail(ErrorClass::arg, "{} is not an error code", code);
  return *found;
}

std::string describe_code(int code) {
  const std::optional<ErrorClass> found = find_code(code);
  return found ? error_codes().meaning(*found) : "not a known error code";
}

void check_callback(int code, const char* callback) {
  if (code == MPI_SUCCESS) return;
  fail(find_code(code).value_or(ErrorClass::other), "{} returned {}", callback, code);
}

int run_errhandler(ErrorOwner* owner, int code, std::string_view sentence) {
  if (owner == nullptr && Errhandler::initial_action() == Errhandler::Action::return_code)
    return code;
  if (owner == nullptr) end_job_for_error(code, sentence);
  const Ref<Errhandler> handler(&errhandler_of(*owner));  // It may replace itself.
  switch (handler->action()) {
    case Errhandler::Action::fatal:
    case Errhandler::Action::abort:
      end_job_for_error(code, sentence);
    case Errhandler::Action::call_user:
      code_from_errhandler = code;
      handler->function()(*owner, code);
      return code_from_errhandler;
    case Errhandler::Action::return_code:
      break;
  }
  return code;
}

int raise_failure(const char* function, Blame blame) {
  const Failure failure = take_failure();
  if (checking) check_failure();
  const ErrorClass error_class = nearest_in_abi(failure.error_class);
  const int code = code_for_program(error_class);
  const Win* win = blame.on == Blame::On::win ? blamed<Win>(blame) : nullptr;
  const std::string sentence =
      text("{}: {}{}", function, failure.cause,
           win != nullptr && !win->name().empty() ? text(", on window {:?}", win->name()) : "");
  remember_sentence(error_class, sentence);
  if (blame.on == Blame::On::no_handler) return code;

  Ref<ErrorOwner> owner = failure.owner ? failure.owner : owner_of(blame);
  if (!owner) owner = default_owner();
  const Constant<int>* named = find_class(error_class);
  const int left = run_errhandler(
      owner.get(), code, named == nullptr ? sentence : text("{} ({})", sentence, named->name));
  if (!failure.in_status) return left;
  remember_sentence(ErrorClass::in_status, sentence);
  return MPI_ERR_IN_STATUS;
}

int unsupported(const char* function, Blame blame) {
  return guard(function, blame, [] {
    fail(ErrorClass::unsupported_operation, "this function is not implemented in Weft");
  });
}

}  // namespace weft::bindings
