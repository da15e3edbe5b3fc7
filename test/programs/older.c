/* Source code from before the standard ABI: Fortran's handles and statuses, and MPI-1's calls. It
   is valid as C89 and as C++. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))
#define SURVIVES(kind, handle) EXPECT(MPI_##kind##_f2c(PMPI_##kind##_c2f(handle)) == (handle))

static int handled;
static void remember(MPI_Comm* comm, int* code, ...) {
  handled = *comm == MPI_COMM_SELF ? *code : -1;
}

static void convert_handles(void) {
  MPI_Comm (*const by_address)(MPI_Fint) = MPI_Comm_f2c;
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  EXPECT(by_address(MPI_Comm_c2f(copy)) == copy);
  SURVIVES(Errhandler, MPI_ERRORS_RETURN);
  SURVIVES(File, MPI_FILE_NULL);
  SURVIVES(Group, MPI_GROUP_EMPTY);
  SURVIVES(Info, MPI_INFO_ENV);
  SURVIVES(Message, MPI_MESSAGE_NO_PROC);
  SURVIVES(Op, MPI_SUM);
  SURVIVES(Request, MPI_REQUEST_NULL);
  SURVIVES(Session, MPI_SESSION_NULL);
  SURVIVES(Type, MPI_INT);
  SURVIVES(Win, MPI_WIN_NULL);
}

static void convert_statuses(void) {
  MPI_Status status, back;
  MPI_F08_status modern;
  MPI_Fint fortran[MPI_F_STATUS_SIZE];
  char data[3];
  int count;
  MPI_Sendrecv("ab", 3, MPI_CHAR, 0, 41, data, 3, MPI_CHAR, 0, 41, MPI_COMM_SELF, &status);
  MPI_Status_c2f(&status, fortran);
  MPI_Status_f2f08(fortran, &modern);
  MPI_Status_f082c(&modern, &back);
  MPI_Get_count(&back, MPI_CHAR, &count);
  EXPECT(fortran[MPI_F_TAG] == 41 && modern.MPI_TAG == 41 && count == 3);
  EXPECT(MPI_Status_c2f(MPI_STATUS_IGNORE, fortran) == MPI_ERR_ARG);
}

static void expect_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper) {
  MPI_Aint found[3];
  MPI_Type_lb(type, &found[0]);
  MPI_Type_ub(type, &found[1]);
  MPI_Type_extent(type, &found[2]);
  EXPECT(found[0] == lower && found[1] == upper && found[2] == upper - lower);
}

static void make_datatypes(void) {
  int lengths[3] = {1, 1, 1};
  MPI_Aint places[3] = {-8, 0, 16}, addresses[2];
  MPI_Datatype type, types[3] = {MPI_LB, MPI_INT, MPI_UB};
  MPI_Address(&lengths[0], &addresses[0]);
  MPI_Address(&lengths[1], &addresses[1]);
  EXPECT(addresses[1] - addresses[0] == 4);
  MPI_Type_hvector(3, 1, 12, MPI_INT, &type);
  expect_bounds(type, 0, 28);
  MPI_Type_hindexed(3, lengths, places, MPI_INT, &type);
  expect_bounds(type, -8, 20);
  MPI_Type_struct(3, lengths, places, types, &type);
  expect_bounds(type, -8, 16);
}

static void handle_errors(void) {
  MPI_Handler_function* function = remember;
  MPI_Errhandler handler, found;
  MPI_Aint bound;
  MPI_Errhandler_create(function, &handler);
  MPI_Errhandler_set(MPI_COMM_SELF, handler);
  MPI_Errhandler_get(MPI_COMM_SELF, &found);
  EXPECT(found == handler);
  EXPECT(MPI_Type_ub(MPI_DATATYPE_NULL, &bound) == MPI_ERR_TYPE && handled == MPI_ERR_TYPE);
}

int main(void) {
  MPI_Init(NULL, NULL);
  convert_handles();
  convert_statuses();
  make_datatypes();
  handle_errors();
  return MPI_Finalize();
}
