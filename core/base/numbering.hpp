#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "core/base/slab.hpp"

namespace weft {

// Gives each object the lowest number that no other has. It does not own them.
template <class T>
class Numbering {
 public:
  Index next() const { return vacant_.empty() ? bound() : vacant_.top(); }
  Index bound() const { return static_cast<Index>(objects_.size()); }
  std::size_t size() const { return objects_.size() - vacant_.size(); }
  T* find(Index number) const { return number < bound() ? objects_[number] : nullptr; }

  // The visit may remove its object.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index number = 0; number < bound(); ++number) {
      if (objects_[number] != nullptr) visit(*objects_[number]);
    }
  }

  Index add(T& object) {
    const Index number = next();
    vacant_.empty() ? objects_.push_back(nullptr) : vacant_.pop();
    objects_[number] = &object;
    return number;
  }

  void remove(Index number) {
    objects_[number] = nullptr;
    vacant_.push(number);
  }

 private:
  std::vector<T*> objects_;
  std::priority_queue<Index, std::vector<Index>, std::greater<>> vacant_;
};

}  // namespace weft
