#include "core/object/errhandler.hpp"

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

void Errhandler::check_target(Target target) const {
  if (target_ == Target::any || target_ == target) return;
  fail(ErrorClass::errhandler, "an error handler made for a {} cannot serve a {}", name_of(target_),
       name_of(target));
}

}  // namespace weft
