// C++ functions as callbacks. MPICH 4's C++ library, like Open MPI 4's, registers a function as if
// it were C's and then names a caller for it. MPICH 5's registers a closure.

#include <limits>

#include "abi/bindings/frame/errhandlers.hpp"
#include "abi/bindings/reduction.hpp"
#include "core/io/file.hpp"
#include "core/rma/win.hpp"

namespace weft::bindings {

// MPI::ERRORS_THROW_EXCEPTIONS serves every kind of object.
inline void create_errhandler_for_all(void* function, MPI_Errhandler& errhandler) {
  const auto call = [](UserFunction thrower, ErrorOwner& /*owner*/, int code) {
    call_program<void(int)>(thrower, code);
  };
  errhandler = publish(make_ref<Errhandler>(
      Errhandler::Target::any,
      Errhandler::Function(call, UserFunction(required(function, "function")))));
}

inline void set_errhandler_caller(Errhandler& errhandler, void* caller) {
  auto* made = dynamic_cast<ProgramErrhandler*>(&errhandler);
  if (made == nullptr) fail(ErrorClass::errhandler, "the error handler has no C function");
  made->cxx_caller = caller;
}

// `function`, if given, replaces the one that the operation was made with.
inline void set_op_caller(Op& op, void* caller, void* function = nullptr) {
  auto* made = dynamic_cast<ProgramOp*>(&op);
  if (made == nullptr) fail(ErrorClass::op, "the operation has no C function");
  made->cxx_caller = caller;
  if (function != nullptr) made->cxx_function = function;
}

// An object that frees its function's state when it goes. That can be anywhere in the engine, so
// the destructor runs under the lock and may not call MPI.
template <class Base>
class WithState final : public Base {
 public:
  template <class... Args>
  WithState(void* destructor, void* state, Args... arguments)
      : Base(arguments...), state_(state, reinterpret_cast<void (*)(void*)>(destructor)) {
    if (destructor == nullptr) static_cast<void>(state_.release());
  }

 private:
  std::unique_ptr<void, void (*)(void*)> state_;
};

template <class T>
void create_errhandler_with_state(void* function, void* destructor, void* state,
                                  MPI_Errhandler& errhandler) {
  const auto call = [](UserFunction closure, ErrorOwner& owner, int code) {
    const LentHandle<T> lent(owner);
    call_program<void(Handle<T>, int, void*)>(closure, lent.handle, code, closure.state());
    code_from_errhandler = MPI_SUCCESS;  // as in MPICH, whose C++ would run the handler again
  };
  errhandler = publish<Errhandler>(make_ref<WithState<Errhandler>>(
      destructor, state, errhandler_target<T>,
      Errhandler::Function(call, UserFunction(required(function, "function"), state))));
}

inline void create_op_with_state(void* function, void* destructor, int commute, void* state,
                                 MPI_Op& op) {
  const auto call = [](UserFunction closure, const void* in, void* inout, Count count,
                       Datatype& datatype) {
    const Lent lent(datatype);
    call_program<void(const void*, void*, MPI_Count, MPI_Datatype, void*)>(
        closure, in, inout, count, handle_of(datatype), closure.state());
  };
  // MPICH's closures pass the count on as an int.
  op = publish<Op>(make_ref<WithState<Op>>(
      destructor, state, Op::Function(call, UserFunction(required(function, "function"), state)),
      commute != 0, std::numeric_limits<int>::max()));
}

}  // namespace weft::bindings

#include <cxx.inc>
