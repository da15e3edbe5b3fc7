#pragma once

#include <vector>

#include "core/coll/executor.hpp"

namespace weft::coll {

// The executor that records. A plan owns its scratch memory and holds the types and operations that
// its steps use, so the program may free those; it refers to nothing else but the program's
// buffers.
class Plan final : public Executor {
 public:
  struct Step {
    enum class Kind : std::uint8_t { send, receive, copy, reduce, end_round };

    Kind kind;
    Side side = Side::own;
    int peer = 0;
    Data data = {};  // what is sent or copied; of a reduction, the left operand and the count
    Data into = {};  // where it goes
    const void* right = nullptr;
  };

  explicit Plan(BlockAllocator& blocks) : Executor(blocks, scratch_.bytes) {
    steps_.reserve(usual_steps);
  }

  const std::vector<Step>& steps() const { return steps_; }
  // For when the last step has been given.
  void trim() {
    if (steps_.capacity() > 2 * usual_steps) steps_.shrink_to_fit();
  }
  bool has_user_op() const { return op_ && !op_->builtin(); }
  // Gives one of its steps to another executor.
  void replay(const Step& step, Executor& executor) const;

  void send(Side side, int to, const Data& data) override;
  void receive(Side side, int from, const Data& data) override;
  void copy(const Data& from, const Data& to) override;
  void reduce(const Reduction& how, const void* left, const void* right, void* out,
              Count count) override;
  void end_round() override;

 private:
  static constexpr std::size_t usual_steps = 8;

  void hold(const Type* layout);

  Arena::Storage<128> scratch_;  // small, since a program may have a million operations pending
  std::vector<Step> steps_;
  std::vector<TypeRef> layouts_;
  // An operation has one reduction at most.
  Ref<const Op> op_;
  Ref<const Datatype> datatype_;
};

}  // namespace weft::coll
