!     MPI-1's calls and bound markers, which old programs still use.
      program removed
      implicit none
      include 'mpif.h'
      external remember
      integer handled, code, type, found, handler, first, second
      common /seen/ handled
      integer types(3), places(3), lengths(3), pair(2)
      data lengths /1, 1, 1/, places /-8, 0, 16/
      call mpi_init(code)

      call mpi_address(pair(1), first, code)
      call mpi_address(pair(2), second, code)
      call expect(second - first .eq. 4, 'address')
      call mpi_type_hvector(3, 1, 12, MPI_INTEGER, type, code)
      call bounds(type, 0, 28)
      call mpi_type_hindexed(3, lengths, places, MPI_REAL, type, code)
      call bounds(type, -8, 20)
      types(1) = MPI_LB
      types(2) = MPI_INTEGER
      types(3) = MPI_UB
      call mpi_type_struct(3, lengths, places, types, type, code)
      call bounds(type, -8, 16)

      call mpi_errhandler_create(remember, handler, code)
      call mpi_errhandler_set(MPI_COMM_WORLD, handler, code)
      call mpi_errhandler_get(MPI_COMM_WORLD, found, code)
      call expect(found .eq. handler, 'handler')
      call mpi_comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_TAG, code)
      call expect(handled .eq. MPI_ERR_TAG, 'handled')
      call mpi_finalize(code)
      print '(a)', 'passed 0'
      end

      subroutine bounds(type, lower, upper)
      use mpi
      implicit none
      integer type, lower, upper, found, code
      call mpi_type_lb(type, found, code)
      call expect(found .eq. lower, 'lb')
      call mpi_type_ub(type, found, code)
      call expect(found .eq. upper, 'ub')
      call mpi_type_extent(type, found, code)
      call expect(found .eq. upper - lower, 'extent')
      end

      subroutine remember(comm, code)
      integer comm, code, handled
      common /seen/ handled
      handled = code
      end
