#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <array>
#include <csignal>
#include <memory>

#include "core/base/shared_library.hpp"
#include "transports/ofi/choice.hpp"

namespace weft::ofi {

// Puts back the signal handlers that were there when it was made. The libraries behind providers
// install their own when they are loaded and when an endpoint is opened.
class SignalKeeper {
 public:
  SignalKeeper();
  SignalKeeper(const SignalKeeper&) = delete;
  SignalKeeper& operator=(const SignalKeeper&) = delete;
  ~SignalKeeper();

 private:
  static constexpr int standard_signals = 32;

  std::array<struct sigaction, standard_signals> actions_{};
};

// libfabric, and what it offers on this host. All but a few of its functions are inline.
class Library {
 public:
  // Throws if it cannot be loaded.
  Library();

  Release release() const;
  std::string version() const;
  const std::vector<Offer>& offers() const { return offers_; }

  fid_fabric* open_fabric(const fi_info& info) const;
  // Takes a code of either sign.
  const char* describe(long code) const;
  // Throws if `result` is an error.
  void check(long result, const char* call) const;

 private:
  using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

  Info hints(std::uint64_t capabilities) const;

  SharedLibrary library_;
  Info infos_;
  std::vector<Offer> offers_;
};

}  // namespace weft::ofi
