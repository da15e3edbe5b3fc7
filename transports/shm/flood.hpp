#pragma once

#include "datatypes/data.hpp"

namespace weft::shm {

// Tells when the streams that a rank receives bring more than the caches will keep until the rank's
// next turn on its core. The other ranks on that core are likely to be receiving as much.
class Flood {
 public:
  // A rank that sends too reads as many bytes as it writes.
  void begin_stream(Count bytes, bool sends_too) {
    touched_ = (streams_++ > 0 ? touched_ : 0) + bytes * (sends_too ? 2 : 1);
  }
  void end_stream() { --streams_; }

  bool overflows(int ranks_per_core) const {
    return ranks_per_core > 1 && touched_ > most_cached_for_a_core / ranks_per_core;
  }

 private:
  static constexpr Count most_cached_for_a_core = 10 << 20;

  int streams_ = 0;
  // Since there was last no stream. One that has ended still has its share of the caches.
  Count touched_ = 0;
};

}  // namespace weft::shm
