! Four ranks lose one through each module, as a program for Open MPI would write it.

subroutine lose_one_with_f08(handle)
  use mpi_f08
  use mpi_f08_ext
  implicit none
  integer, intent(inout) :: handle
  type(MPI_Comm) :: comm, survivors
  type(MPI_Request) :: request
  type(MPI_Group) :: failed
  integer, volatile :: flag
  integer :: rank, code, count
  logical :: revoked

  comm%MPI_VAL = handle
  call MPI_Comm_rank(comm, rank)
  if (rank == 0) call MPI_Abort(MPI_COMM_SELF, 1)
  flag = not(rank)
  call MPIX_Comm_iagree(comm, flag, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  if (code /= MPIX_ERR_PROC_FAILED .or. flag /= not(3)) error stop 1
  call MPIX_Comm_ack_failed(comm, 5, count)
  if (count /= 1) error stop 2
  call MPIX_Comm_get_failed(comm, failed)
  call MPI_Group_size(failed, count)
  if (count /= 1) error stop 3
  call MPIX_Comm_revoke(comm)
  call MPIX_Comm_is_revoked(comm, revoked)
  if (.not. revoked) error stop 4
  call MPIX_Comm_ishrink(comm, survivors, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  handle = survivors%MPI_VAL
end subroutine

program recover
  use mpi
  use mpi_ext
  implicit none
  integer :: rank, flag, comm, failed, count, code
  integer(MPI_ADDRESS_KIND) :: tolerates
  logical :: found

  call MPI_Init(code)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, code)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, tolerates, found, code)
  if (.not. found .or. tolerates /= 1) error stop 5
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  if (rank == 3) call MPI_Abort(MPI_COMM_SELF, 1, code)
  flag = 1
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag, code)
  if (code /= MPIX_ERR_PROC_FAILED) error stop 6
  call MPIX_Comm_failure_ack(MPI_COMM_WORLD, code)
  call MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, failed, code)
  call MPI_Group_size(failed, count, code)
  if (count /= 1) error stop 7
  call MPIX_Comm_shrink(MPI_COMM_WORLD, comm, code)

  call lose_one_with_f08(comm)
  call MPI_Comm_size(comm, count, code)
  if (count == 2) print *, 'recovered'
  call MPI_Finalize(code)
end program
