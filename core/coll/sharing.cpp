#include "core/coll/sharing.hpp"

namespace weft::coll {
namespace {

class WholeTeam final : public Sharers {
 public:
  explicit WholeTeam(Collectives& all) : all_(all) {}

  int size() const override { return all_.team().size(); }
  int rank() const override { return all_.team().rank(); }
  int minimum(int own) override {
    all_.allreduce(&own, &own, 1, Basic::int_, Builtin::min);
    return own;
  }
  void bcast(void* buffer, Count bytes, int root) override { all_.bcast(buffer, bytes, root); }

 private:
  Collectives& all_;
};

}  // namespace

Mapping share_memory(Collectives& all, const char* name, std::size_t size, Need need) {
  WholeTeam sharers(all);
  return hand_over_memory(sharers, name, size, need);
}

}  // namespace weft::coll
