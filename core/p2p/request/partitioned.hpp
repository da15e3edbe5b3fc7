#pragma once

#include <vector>

#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/p2p/request/transfer.hpp"

// Partitioned requests pair up once, in the order in which they were made: the sender names a tag
// that is the pair's own. The data then travels as one message, once every partition is ready.

namespace weft {

// A tag that no other partitioned send of the engine has. The engine defines these two.
int take_partition_tag(Engine& engine);
void return_partition_tag(Engine& engine, int tag);

class PartitionedSend final : public Send {
 public:
  PartitionedSend(const Team& team, const Transfer& transfer, int partitions);
  ~PartitionedSend() override;

  // Throws unless the request is started and the partition is not yet ready.
  void mark_ready(int partition);
  void cancel() override;
  void detach() override;

 private:
  void restart() override;
  void send_if_ready();

  Team team_;
  Transfer transfer_;
  TypeRef layout_;
  std::vector<bool> ready_;
  std::size_t unready_ = 0;
};

class PartitionedReceive final : public Request, private Task {
 public:
  PartitionedReceive(const Team& team, const Transfer& transfer, int partitions);
  ~PartitionedReceive() override;

  bool has_arrived(int partition) const;
  void cancel() override;
  void detach() override;

 private:
  struct Pairing;

  void restart() override;
  void run() override;

  Team team_;
  Transfer transfer_;
  TypeRef layout_;
  int partitions_;
  Pairing* pairing_;  // may outlive this request, so that later ones still pair up in order
  bool deferred_ = false;
  Receive data_;
};

}  // namespace weft
