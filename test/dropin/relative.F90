! Uses what relative_fortran.c has. With -DSTANDARD_CALLS it also runs on Weft's own Fortran library.
program relative
  implicit none
  include 'mpif.h'
  external add
  integer :: code, total = 1, op = MPI_SUM
  integer(MPI_ADDRESS_KIND) :: bound
  logical :: found

  call mpi_init(code)
#ifndef STANDARD_CALLS
  if (command_argument_count() > 0) call fail_in_the_library()
  call intel_op_create(add, op)
#endif
  call mpi_allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, code)
  call mpi_comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, code)
  print '(i0, 1x, i0, 1x, l1)', total, bound, found
  call mpi_finalize(code)
end

subroutine add(in, inout, count, datatype)
  use, intrinsic :: iso_c_binding
  type(c_ptr) :: in, inout
  integer :: count, datatype
  integer, pointer :: from(:), to(:)
  call c_f_pointer(in, from, [count])
  call c_f_pointer(inout, to, [count])
  to = to + from
end
