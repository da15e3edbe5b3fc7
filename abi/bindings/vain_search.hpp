#pragma once

#include <algorithm>
#include <vector>

#include "abi/bindings/frame/handles.hpp"
#include "core/p2p/request/request.hpp"

namespace weft::bindings {

// The last long array in which every active request was pending. A program that polls passes it
// again and again, and until some request completes it need only be compared.
class VainSearch {
 public:
  static void note(std::span<const MPI_Request> requests) {
    requests_->assign(requests.begin(), requests.end());
    completions_ = handle_table<Request>->completions.get();
  }

  static bool covers(std::span<const MPI_Request> requests) {
    return completions_ == handle_table<Request>->completions.get() &&
           std::ranges::equal(requests, *requests_);
  }

 private:
  static inline constinit Immortal<std::vector<MPI_Request>> requests_{};
  static inline std::uint32_t completions_ = 0;
};

}  // namespace weft::bindings
