#pragma once

#include <functional>

#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/p2p/request/transfer.hpp"

// The team of a persistent request belongs to its owner, which the request keeps alive.

namespace weft {

class PersistentSend final : public Send {
 public:
  PersistentSend(const Team& team, const Transfer& transfer, SendMode mode)
      : team_(team), transfer_(transfer), layout_(transfer.data.layout), mode_(mode) {
    make_persistent();
  }

 private:
  void restart() override {
    start(team_, transfer_.rank, transfer_.tag, transfer_.data, mode_, SendFlags::burst);
  }

  const Team& team_;
  Transfer transfer_;
  TypeRef layout_;
  SendMode mode_;
};

class PersistentReceive final : public Receive {
 public:
  PersistentReceive(const Team& team, const Transfer& transfer)
      : team_(team), transfer_(transfer), layout_(transfer.data.layout) {
    make_persistent();
    make_programs_receive();
  }

 private:
  void restart() override { start(team_, transfer_.rank, transfer_.tag, transfer_.data); }

  const Team& team_;
  Transfer transfer_;
  TypeRef layout_;
};

// A persistent request whose operation is over as soon as it has been started.
class PersistentAction final : public Request {
 public:
  explicit PersistentAction(std::function<void()> action) : action_(std::move(action)) {
    make_persistent();
  }
  void cancel() override {}

 private:
  void restart() override {
    action_();
    complete();
  }

  std::function<void()> action_;
};

}  // namespace weft
