! The sample through `use mpi_f08`. Arguments: SECONDS, then SHAPE DOUBLES for each row.
program sample
  use mpi_f08
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: text
  character(20) :: shape
  double precision :: seconds, cost
  integer :: rank, other, length, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  other = 1 - rank
  call get_command_argument(1, text)
  read (text, *) seconds
  do i = 2, command_argument_count(), 2
    call get_command_argument(i, shape)
    call get_command_argument(i + 1, text)
    read (text, *) length
    cost = time_steps(20)
    cost = time_steps(20)
    cost = time_steps(2 + int(seconds / cost))
    if (rank == 0) print '(a, a, i9, es12.4)', 'sample ', shape, length, cost
  end do
  call MPI_Get_library_version(text, length)
  if (rank == 0) print '(a, a)', 'library ', text(:20)
  call MPI_Finalize()

contains

  double precision function time_steps(steps) result(taken)
    integer, intent(in) :: steps
    double precision, asynchronous :: sent(length, 2), got(length, 2)
    type(MPI_Comm) :: world, copy
    type(MPI_Datatype) :: double, layout
    type(MPI_Request) :: requests(4)
    integer :: step, part, kind

    world = MPI_COMM_WORLD
    double = MPI_DOUBLE_PRECISION
    sent = rank + 1
    got = 0
    kind = findloc([character(20) :: 'sendrecv', 'halo', 'allreduce', 'bcast', 'alltoall', &
                    'vector', 'dup'], shape, 1)
    call MPI_Barrier(world)
    taken = MPI_Wtime()
    do step = 1, steps
      select case (kind)
      case (1)
        call MPI_Sendrecv(sent, length, double, other, 0, got, length, double, other, 0, world, &
                          MPI_STATUS_IGNORE)
      case (2)
        do part = 1, 2
          call MPI_Irecv(got(:, part), length, double, other, 0, world, requests(part))
        end do
        do part = 1, 2
          call MPI_Isend(sent(:, part), length, double, other, 0, world, requests(2 + part))
        end do
        call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE)
      case (3)
        call MPI_Allreduce(sent, got, length, double, MPI_MAX, world)
      case (4)
        if (mod(step, 2) == rank) then
          call MPI_Bcast(sent, length, double, rank, world)
        else
          call MPI_Bcast(got, length, double, other, world)
        end if
      case (5)
        call MPI_Alltoall(sent, length, double, got, length, double, world)
      case (6)
        call MPI_Type_vector(length, 1, 2, double, layout)
        call MPI_Type_commit(layout)
        call MPI_Sendrecv(sent, 1, layout, other, 0, got, length, double, other, 0, world, &
                          MPI_STATUS_IGNORE)
        call MPI_Type_free(layout)
      case (7)
        call MPI_Comm_dup(world, copy)
        call MPI_Allreduce(sent, got, length, double, MPI_MAX, copy)
        call MPI_Comm_free(copy)
      end select
    end do
    taken = (MPI_Wtime() - taken) / steps
    call MPI_Allreduce(MPI_IN_PLACE, taken, 1, double, MPI_MAX, world)
    if (rank == 0 .and. all(nint(got(1, :)) /= 2)) error stop 'wrong data'
  end function
end program
