#include "core/profile/call_kinds.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <string>

namespace weft::profile {
namespace {

constexpr const char* collective_calls[] = {
    "MPI?(X)_?(I)@(Allgather|Allreduce|Alltoall|Barrier|Bcast|Exscan)*",
    "MPI?(X)_?(I)@(Gather|Neighbor_|Reduce|Sca[nt])*",
    "MPI_Comm_@(?(i)dup*|split*|create)",
    "MPI_@(Cart_create|Cart_sub|?(Dist_)graph_create*|Intercomm_merge|Finalize)",
    "MPI_@(Intercomm_create|Comm_spawn*|Comm_accept|Comm_connect|File_seek_shared)",
    "MPI_Win_@(create*|allocate*|fence|free)",
    "MPI_File_@(open|close|sync|set_view|set_size|preallocate|*_all*|*_ordered*)",
};

}  // namespace

bool is_collective_call(std::string_view call) {
  return std::ranges::any_of(collective_calls, [name = std::string(call)](const char* pattern) {
    return fnmatch(pattern, name.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
  });
}

}  // namespace weft::profile
