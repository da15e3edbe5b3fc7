#pragma once

#include <string_view>
#include <utility>

namespace weft {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  // Takes a system call's result, and throws "cannot <action>: ..." if the call failed.
  Descriptor(int result, std::string_view action);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void reset();

 private:
  int number_ = -1;
};

// If the last call failed for want of descriptors, raises their soft limit and returns true.
bool raise_descriptor_limit();

// Calls `make`, which gives a descriptor or -1. The soft limit protects programs that use select,
// so it is raised only once it is in the way.
template <class Make>
int with_room(Make make) {
  const int made = make();
  return made < 0 && raise_descriptor_limit() ? make() : made;
}

}  // namespace weft
