// spawner SCRIPT [KEY VALUE]...: spawns two children with those info keys. Each runs the script,
// with its MPI_APPNUM in $APPNUM. If the spawn fails, the parent prints why. With a script of
// "universe", it only prints MPI_UNIVERSE_SIZE.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int attribute(int key) {
  int* value = NULL;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

static void spawn(char** words, MPI_Comm* children) {
  MPI_Info info;
  MPI_Info_create(&info);
  for (char** key = words + 2; *key != NULL; key += 2) MPI_Info_set(info, key[0], key[1]);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int code = MPI_Comm_spawn(words[0], (char*[]){words[1], NULL}, 2, info, 0, MPI_COMM_WORLD,
                                  children, MPI_ERRCODES_IGNORE);
  MPI_Info_free(&info);
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, text, &(int){0});
  printf("refused: %s\n", text);
  *children = MPI_COMM_NULL;
}

int main(int argc, char** argv) {
  MPI_Comm other;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&other);
  if (strcmp(argv[1], "universe") == 0) {
    printf("%d\n", attribute(MPI_UNIVERSE_SIZE));
  } else if (other == MPI_COMM_NULL) {
    spawn(argv, &other);
  } else {
    char appnum[16];
    snprintf(appnum, sizeof appnum, "%d", attribute(MPI_APPNUM));
    setenv("APPNUM", appnum, 1);
    if (system(argv[1]) != 0) return 1;
  }
  if (other != MPI_COMM_NULL) {
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
  }
  return MPI_Finalize();
}
