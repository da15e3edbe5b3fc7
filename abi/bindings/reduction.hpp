#pragma once

#include "abi/bindings/frame/arguments.hpp"

namespace weft::bindings {

template <class Length>
using Reduction = void(void* in, void* inout, Length* length, MPI_Datatype* datatype);

// An operation that was made in C. A C++ library may then give a function that calls it.
class ProgramOp final : public Op {
 public:
  template <class Length>
  ProgramOp(Reduction<Length>* function, bool commutative)
      : Op({invoke<Length>, UserFunction(function, this)}, commutative,
           std::numeric_limits<Length>::max()),
        cxx_function(reinterpret_cast<void*>(function)) {}

  void* cxx_caller = nullptr;
  void* cxx_function;

 private:
  template <class Length>
  static void invoke(UserFunction function, const void* in, void* inout, Count count,
                     Datatype& datatype) {
    const auto& op = *static_cast<const ProgramOp*>(function.state());
    const Lent lent(datatype);
    auto length = static_cast<Length>(count);
    MPI_Datatype handle = handle_of(datatype);
    if (op.cxx_caller == nullptr) {
      return call_program<Reduction<Length>>(function, const_cast<void*>(in), inout, &length,
                                             &handle);
    }
    call_program<void(const void*, void*, int, MPI_Datatype, void*)>(
        UserFunction(op.cxx_caller), in, inout, static_cast<int>(count), handle, op.cxx_function);
  }
};

// MPI allows only bitwise operations on MPI_BYTE. The engine has the others for lenient ABIs.
inline void check_reduction(const Op& op, const Datatype& datatype) {
  if (op.is_known_to_suit(datatype)) [[likely]]
    return;
  op.check(datatype);
  const Builtin builtin = *op.builtin();
  if (!Abi::lenient_collectives && datatype.type().basic() == Basic::byte &&
      builtin != Builtin::band && builtin != Builtin::bor && builtin != Builtin::bxor) {
    fail(ErrorClass::op, "{} is not defined for MPI_BYTE", name_of(builtin));
  }
  datatype.note_suits(builtin);
}

}  // namespace weft::bindings
