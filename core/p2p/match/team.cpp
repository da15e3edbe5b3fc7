#include "core/p2p/match/team.hpp"

#include <algorithm>
#include <functional>

namespace weft {

ContextIds::ContextIds(std::vector<ContextId> by_rank) {
  if (std::ranges::adjacent_find(by_rank, std::not_equal_to()) != by_rank.end()) {
    by_rank_ = std::move(by_rank);
  } else if (!by_rank.empty()) {
    common_ = by_rank.front();
  }
}

Team::Team(Ref<Context> context, Lane lane, Ref<const PeerList> peers, Ref<const ContextIds> ids,
           int rank)
    : engine_(&context->engine()),
      matcher_(&context->matcher(lane)),
      peers_(std::move(peers)),
      ids_(std::move(ids)),
      size_(peers_->size()),
      rank_(rank),
      lane_(lane),
      context_(std::move(context)) {}

}  // namespace weft
