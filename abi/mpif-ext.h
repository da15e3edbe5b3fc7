! Programs written for Open MPI include this file.
! Weft's mpif.h has all the extensions.
