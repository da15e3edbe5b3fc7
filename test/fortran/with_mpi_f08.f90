! Uses what the mpi_f08 modules of Weft, MPICH and Open MPI have in common. It needs 2 ranks.

module callbacks
  use mpi_f08
  use, intrinsic :: iso_c_binding
  implicit none
  type(MPI_Comm) :: blamed
  integer :: raised = -1
  integer(MPI_ADDRESS_KIND) :: deleted = 0

contains

  subroutine digits(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call expect(datatype == MPI_INTEGER, 'type of a reduction')
    call c_f_pointer(invec, in, [len])
    call c_f_pointer(inoutvec, inout, [len])
    inout = 10 * in + inout
  end subroutine

  subroutine note_deletion(comm, key, value, state, ierror)
    type(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    blamed = comm
    deleted = value + state
    ierror = merge(MPI_SUCCESS, MPI_ERR_KEYVAL, key /= MPI_KEYVAL_INVALID)
  end subroutine

  subroutine note_error(comm, code)
    type(MPI_Comm) :: comm
    integer :: code
    blamed = comm
    call MPI_Error_class(code, raised)
  end subroutine

end module

program with_mpi_f08
  use callbacks
  implicit none
  integer :: rank, other
  logical :: finalized

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  other = 1 - rank
  call messages
  call reductions
  call memory
  call strings
  call graphs
  call attributes_and_errors
  call windows_and_files
  call MPI_Finalize()
  call MPI_Finalized(finalized)
  call expect(finalized, 'finalized')
  print '(a, i0)', 'passed ', rank

contains

  subroutine graphs
    type(MPI_Comm) :: graph
    integer :: sources, destinations
    logical :: weighted
    call MPI_Dist_graph_create(MPI_COMM_WORLD, 1, [rank], [1], [other], MPI_UNWEIGHTED, &
                               MPI_INFO_NULL, .false., graph)
    call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted)
    call expect(sources == 1 .and. .not. weighted, 'MPI_UNWEIGHTED')
    call MPI_Comm_free(graph)
  end subroutine

  subroutine messages
    real(8), asynchronous :: in(4), out(4)
    integer :: grid(4, 3), count, i
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2), status
    type(MPI_Message) :: message
    out = rank + 0.25d0
    call MPI_Irecv(in, 4, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(buf=out, count=3, datatype=MPI_DOUBLE_PRECISION, dest=other, tag=8, &
                   comm=MPI_COMM_WORLD, request=requests(2))
    call MPI_Waitall(2, requests, statuses)
    call MPI_Get_count(statuses(1), MPI_DOUBLE_PRECISION, count)
    call expect(count == 3 .and. in(3) == other + 0.25d0, 'data')
    call expect(statuses(1)%MPI_SOURCE == other .and. statuses(1)%MPI_TAG == 8, 'status')
    call expect(requests(1) == MPI_REQUEST_NULL .and. .not. requests(2) /= MPI_REQUEST_NULL, &
                'comparisons')

    grid = reshape([(i + 100 * rank, i = 1, 12)], shape(grid))
    call MPI_Isend(grid, 3, MPI_INTEGER, other, 9, MPI_COMM_WORLD, requests(1))
    call MPI_Mprobe(other, MPI_ANY_TAG, MPI_COMM_WORLD, message, status)
    call MPI_Mrecv(grid(4, :), 3, MPI_INTEGER, message, MPI_STATUS_IGNORE)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call expect(all(grid(4, :) == [1, 2, 3] + 100 * other), 'a row')
    call expect(grid(1, 2) == 5 + 100 * rank .and. message == MPI_MESSAGE_NULL, 'and no more')
    call expect(MPI_STATUS_IGNORE%MPI_TAG == 0, 'status is ignored')
  end subroutine

  subroutine reductions
    integer :: numbers(2)
    type(MPI_Op) :: op
    logical :: commutes
    numbers = [1, 3] + rank
    call MPI_Op_create(digits, .false., op)
    call MPI_Op_commutative(op, commutes)
    call MPI_Allreduce(MPI_IN_PLACE, numbers, 2, MPI_INTEGER, op, MPI_COMM_WORLD)
    call expect(all(numbers == [12, 34]) .and. .not. commutes, 'own reduction')
    call MPI_Op_free(op)
  end subroutine

  subroutine memory
    type(c_ptr) :: base, detached
    integer, pointer :: cells(:)
    integer :: bytes
    call MPI_Alloc_mem(4000_MPI_ADDRESS_KIND, MPI_INFO_NULL, base)
    call c_f_pointer(base, cells, [1000])
    call MPI_Buffer_attach(cells, 4000)
    call MPI_Buffer_detach(detached, bytes)
    call expect(c_associated(base, detached) .and. bytes == 4000, 'detach')
    call MPI_Sizeof(cells, bytes)
    call expect(bytes == 4, 'MPI_Sizeof')
    call MPI_Free_mem(cells)
  end subroutine

  subroutine strings
    character(MPI_MAX_OBJECT_NAME) :: name
    integer :: length
    call MPI_Type_get_name(MPI_DOUBLE_PRECISION, name, length)
    call expect(name == 'MPI_DOUBLE_PRECISION' .and. length == 20, 'a name')
  end subroutine

  subroutine attributes_and_errors
    integer :: key, code
    integer(MPI_ADDRESS_KIND) :: value, state = 2
    type(MPI_Comm) :: copy
    type(MPI_Errhandler) :: handler
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, key, state)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, 40_MPI_ADDRESS_KIND)
    call MPI_Comm_dup(MPI_COMM_SELF, copy)
    call c_gets_address(copy%MPI_VAL, key, value)
    call expect(value == 40, 'C reads a copy')
    call MPI_Comm_delete_attr(MPI_COMM_SELF, key)
    call expect(deleted == 42 .and. blamed == MPI_COMM_SELF, 'deletion')
    call MPI_Comm_create_errhandler(note_error, handler)
    call MPI_Comm_set_errhandler(copy, handler)
    call MPI_Send(key, 1, MPI_INTEGER, 0, -5, copy, code)
    call expect(code /= MPI_SUCCESS .and. raised == MPI_ERR_TAG .and. blamed == copy, 'an error')
    call MPI_Comm_free(copy)
  end subroutine

  subroutine windows_and_files
    integer, asynchronous :: cell, before, both(2)
    type(MPI_Win) :: win
    type(MPI_File) :: file
    cell = 10
    call MPI_Win_create(cell, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Fetch_and_op(rank, before, MPI_INTEGER, other, 0_MPI_ADDRESS_KIND, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Win_free(win)
    call expect(before == 10 .and. cell == 10 + other, 'Fetch_and_op')
    call MPI_File_open(MPI_COMM_SELF, 'own' // achar(48 + rank), MPI_MODE_CREATE + MPI_MODE_RDWR, &
                       MPI_INFO_NULL, file)
    call MPI_File_write(file, [5, 6, 7], 3, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, 4_MPI_OFFSET_KIND, both, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call expect(all(both == [6, 7]) .and. file == MPI_FILE_NULL, 'a file')
  end subroutine

end program
