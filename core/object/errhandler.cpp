#include "core/object/errhandler.hpp"
#include <strings.h>
#include "core/base/words.hpp"

namespace weft {
namespace {

const char* name_of(Errhandler::Target target) {
  switch (target) {
    case Errhandler::Target::comm:
      return "communicator";
    case Errhandler::Target::win:
      return "window";
    case Errhandler::Target::file:
      return "file";
    case Errhandler::Target::session:
      return "session";
    case Errhandler::Target::any:
      break;
  }
  return "object";
}

}  // namespace

std::optional<Errhandler::Action> Errhandler::action_named(const std::string& name) {
  if (strcasecmp(name.c_str(), "mpi_errors_are_fatal") == 0) return Action::fatal;
  if (strcasecmp(name.c_str(), "mpi_errors_abort") == 0) return Action::abort;
  if (strcasecmp(name.c_str(), "mpi_errors_return") == 0) return Action::return_code;
  return std::nullopt;
}

// It does not read the other settings, since it is asked about the error that a bad one gives.
Errhandler::Action Errhandler::initial_action() {
  return action_named(std::string(environment("WEFT_INITIAL_ERRHANDLER"))).value_or(Action::fatal);
}

void Errhandler::check_target(Target target) const {
  if (target_ == Target::any || target_ == target) return;
  fail(ErrorClass::errhandler, "an error handler made for a {} cannot serve a {}", name_of(target_),
       name_of(target));
}

}  // namespace weft
