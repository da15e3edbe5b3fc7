#include <mpi.h>

int main() {
  MPI::Init();
  for (int step = 0; step < 3; ++step) {
    MPI::COMM_WORLD.Barrier();  // first
    MPI::COMM_WORLD.Barrier();  // second
  }
  MPI::Finalize();
}
