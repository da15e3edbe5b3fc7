#pragma once

#include "abi/check/ledger.hpp"

// The process's checker, for the functions that run round the bindings.
namespace weft::check {

Checker& checker();
Ledger& ledger();
// The call that this thread is in.
Place here();
// The latest MPI_Init or MPI_Session_init.
Place start_of_use();

}  // namespace weft::check
