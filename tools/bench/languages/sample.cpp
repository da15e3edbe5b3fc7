// The sample through the C++ bindings. Arguments: SECONDS, then SHAPE DOUBLES for each row.

#include <mpi.h>

#include <array>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace {

double time_steps(const std::string& shape, int length, int steps) {
  const MPI::Intracomm& world = MPI::COMM_WORLD;
  const int rank = world.Get_rank(), other = 1 - rank;
  std::vector<double> sent(2L * length, rank + 1), got(2L * length);
  const auto exchange = [&](int count, const MPI::Datatype& type) {
    world.Sendrecv(sent.data(), count, type, other, 0, got.data(), length, MPI::DOUBLE, other, 0);
  };
  const auto reduce = [&](const MPI::Intracomm& comm) {
    comm.Allreduce(sent.data(), got.data(), length, MPI::DOUBLE, MPI::MAX);
  };
  const std::map<std::string, std::function<void(int)>> shapes = {
      {"sendrecv", [&](int) { exchange(length, MPI::DOUBLE); }},
      {"halo",
       [&](int) {
         std::array requests = {world.Irecv(got.data(), length, MPI::DOUBLE, other, 0),
                                world.Irecv(&got[length], length, MPI::DOUBLE, other, 0),
                                world.Isend(sent.data(), length, MPI::DOUBLE, other, 0),
                                world.Isend(&sent[length], length, MPI::DOUBLE, other, 0)};
         MPI::Request::Waitall(requests.size(), requests.data());
       }},
      {"allreduce", [&](int) { reduce(world); }},
      {"bcast",
       [&](int root) {
         world.Bcast((root == rank ? sent : got).data(), length, MPI::DOUBLE, root);
       }},
      {"alltoall",
       [&](int) {
         world.Alltoall(sent.data(), length, MPI::DOUBLE, got.data(), length, MPI::DOUBLE);
       }},
      {"vector",
       [&](int) {
         MPI::Datatype layout = MPI::DOUBLE.Create_vector(length, 1, 2);
         layout.Commit();
         exchange(1, layout);
         layout.Free();
       }},
      {"dup", [&](int) {
         MPI::Intracomm copy = world.Dup();
         reduce(copy);
         copy.Free();
       }}};
  const auto& step = shapes.at(shape);
  world.Barrier();
  double taken = MPI::Wtime();
  for (int i = 0; i < steps; ++i) step(i % 2);
  taken = (MPI::Wtime() - taken) / steps;
  world.Allreduce(MPI::IN_PLACE, &taken, 1, MPI::DOUBLE, MPI::MAX);
  if (rank == 0 && got[0] != 2 && got[length] != 2) {
    std::cerr << shape << ": wrong data\n";
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return taken;
}

}  // namespace

int main(int argc, char** argv) {
  MPI::Init();
  const bool speaks = MPI::COMM_WORLD.Get_rank() == 0;
  for (int i = 2; i + 1 < argc; i += 2) {
    const int length = std::stoi(argv[i + 1]);
    time_steps(argv[i], length, 20);
    const int steps = 2 + static_cast<int>(std::stod(argv[1]) / time_steps(argv[i], length, 20));
    const double cost = time_steps(argv[i], length, steps);
    if (speaks) std::cout << "sample " << argv[i] << ' ' << length << ' ' << cost << '\n';
  }
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  if (speaks) std::cout << "library " << version.data() << '\n';
  MPI::Finalize();
}
