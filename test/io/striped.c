// Opens a file with hints, writes to it, and prints the hints in effect.
// usage: striped FILE [KEY VALUE]...
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int me, found;
  MPI_Info info;
  MPI_File file;
  MPI_Datatype every_third;
  static char bytes[999];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_Info_create(&info);
  for (int i = 2; i + 1 < argc; i += 2) MPI_Info_set(info, argv[i], argv[i + 1]);
  MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
  MPI_Type_create_resized(MPI_CHAR, 0, 3, &every_third);
  MPI_Type_commit(&every_third);
  MPI_File_set_view(file, me, MPI_CHAR, every_third, "native", MPI_INFO_NULL);
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = (char)('a' + me);
  MPI_File_write_all(file, bytes, sizeof bytes, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_get_info(file, &info);
  const char* keys[] = {"striping_factor", "striping_unit", "cb_buffer_size"};
  for (int i = 0; i < 3 && me == 1; ++i) {
    char value[32] = "-";
    MPI_Info_get_string(info, keys[i], &(int){sizeof value}, value, &found);
    puts(value);
  }
  MPI_File_close(&file);
  return MPI_Finalize();
}
