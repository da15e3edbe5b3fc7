program two_lines
  use mpi_f08
  implicit none
  integer :: step
  call MPI_Init()
  do step = 1, 3
    call MPI_Barrier(MPI_COMM_WORLD)  ! first
    call MPI_Barrier(MPI_COMM_WORLD)  ! second
  end do
  call MPI_Finalize()
end program
