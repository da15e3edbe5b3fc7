#pragma once

namespace weft::cluster {

// weft-info --cluster, as one rank of a job. Returns the exit status.
int test_cluster();

}  // namespace weft::cluster
