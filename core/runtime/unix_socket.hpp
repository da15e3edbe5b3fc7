#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <span>

#include "datatypes/text.hpp"

// The kernel's structures for sockets within one host.
namespace weft {

class AbstractName {
 public:
  AbstractName(std::string_view family, std::uint64_t address)
      // The zero byte left at the front of the path makes the name abstract.
      : size_(offsetof(sockaddr_un, sun_path) + 1 +
              text("{}-{:016x}", family, address).copy(&name_.sun_path[1], 64)) {}

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un name_{AF_UNIX, {}};
  socklen_t size_;
};

// What sendmsg and recvmsg take: bytes, and room for one descriptor.
class FdMessage {
 public:
  explicit FdMessage(std::span<const std::byte> bytes)
      : bytes_{const_cast<std::byte*>(bytes.data()), bytes.size()} {
    header_.msg_iov = &bytes_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_;
    header_.msg_controllen = CMSG_LEN(sizeof(int));
  }
  FdMessage(const FdMessage&) = delete;
  FdMessage& operator=(const FdMessage&) = delete;

  msghdr* header() { return &header_; }

  // In both, -1 stands for none.
  void attach(int descriptor) {
    const cmsghdr rights{CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(control_, &rights, sizeof rights);
    std::memcpy(control_ + CMSG_LEN(0), &descriptor, sizeof descriptor);
    if (descriptor < 0) header_.msg_controllen = 0;
  }
  int attached() const {
    int descriptor = -1;
    if (header_.msg_controllen >= CMSG_LEN(sizeof descriptor)) {
      std::memcpy(&descriptor, control_ + CMSG_LEN(0), sizeof descriptor);
    }
    return descriptor;
  }

 private:
  iovec bytes_;
  alignas(cmsghdr) char control_[CMSG_SPACE(sizeof(int))]{};
  msghdr header_{};
};

}  // namespace weft
