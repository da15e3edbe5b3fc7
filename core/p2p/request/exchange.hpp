#pragma once

#include "core/p2p/request/packed_copy.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/p2p/request/transfer.hpp"

namespace weft {

// Whether the receive overwrites the buffer that is sent.
enum class Replace : bool { no, yes };

// A send and a receive that end together, with the status of the receive.
class Exchange final : public Request, private Task {
 public:
  Exchange(const Team& team, const Transfer& out, const Transfer& in, Replace replace,
           SendMode mode = SendMode::standard);
  // The send goes on; the status tells whether the receive was cancelled.
  void cancel() override { receive_.cancel(); }
  void detach() override { send_.detach(); }
  Request* pending_part() override {
    return receive_.done() ? static_cast<Request*>(&send_) : &receive_;
  }

 private:
  void run() override;

  PackedCopy copy_;
  Send send_;
  Receive receive_;
};

// The blocking form. The result holds the status and the error, if any.
void exchange(const Team& team, const Transfer& out, const Transfer& in, Replace replace,
              Receive& result);

}  // namespace weft
