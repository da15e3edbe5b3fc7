/* Stands for the Fortran library of MPICH 3 or Intel MPI, which leaves its variables and their
   setting up to the core library. With -DOWN_SETUP it has them itself, as MPICH 4's does. */

#include <mpi.h>
#include <stddef.h>

extern const int MPII_F_TRUE, MPII_F_FALSE;
int MPII_Comm_get_attr_fort(MPI_Comm, int key, void* value, int* found, int form);
int MPIR_Err_create_code(int, int, const char*, int, int, const char*, ...);
int MPIR_Err_return_comm(void*, const char*, int);
void MPII_Op_set_f08(MPI_Op);
void* impi_malloc(size_t);
void impi_free(void*);

#ifdef OWN_SETUP
extern int mpipriv1_[];
int MPIR_F_NeedInit = 1;
static void* MPIR_F_MPI_IN_PLACE;
void mpirinitf_(void) { MPIR_F_MPI_IN_PLACE = &mpipriv1_[1]; }
#else
extern int MPIR_F_NeedInit;
extern void* MPIR_F_MPI_IN_PLACE;
void mpirinitf_(void);
#endif

void mpi_init_(int* code) {
  if (MPIR_F_NeedInit) mpirinitf_();
  MPIR_F_NeedInit = 0;
  *code = MPI_Init(NULL, NULL);
}

void mpi_finalize_(int* code) { *code = MPI_Finalize(); }

void mpi_allreduce_(void* in, void* out, const int* count, const int* type, const int* op,
                    const int* comm, int* code) {
  *code =
      MPI_Allreduce(in == MPIR_F_MPI_IN_PLACE ? MPI_IN_PLACE : in, out, *count, *type, *op, *comm);
}

void mpi_comm_get_attr_(const int* comm, const int* key, MPI_Aint* value, int* found, int* code) {
  int* flag = impi_malloc(sizeof *flag);
  *code = MPII_Comm_get_attr_fort(*comm, *key, value, flag, 1);
  *found = *flag ? MPII_F_TRUE : MPII_F_FALSE;
  impi_free(flag);
}

void intel_op_create_(MPI_User_function* function, int* op) {
  MPI_Op_create(function, 1, op);
  MPII_Op_set_f08(*op);
}

void fail_in_the_library_(void) {
  MPIR_Err_return_comm(NULL, "f", MPIR_Err_create_code(0, 0, "f", 1, MPI_ERR_TAG, "**tag", NULL));
}
