#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <utility>

namespace weft {

// Base of values shared by counted reference. Counts are not atomic: the engine lock guards them.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  friend void intrusive_ptr_add_ref(const Counted* value) { ++value->references_; }
  friend void intrusive_ptr_release(const Counted* value) {
    if (--value->references_ == 0) value->destroy();
  }

 protected:
  bool has_one_reference() const { return references_ == 1; }

 private:
  [[gnu::noinline]] void destroy() const { delete this; }

  mutable std::uint32_t references_ = 0;
};

template <class T>
using Ref = boost::intrusive_ptr<T>;

template <class T, class... Args>
Ref<T> make_ref(Args&&... arguments) {
  return Ref<T>(new T(std::forward<Args>(arguments)...));
}

}  // namespace weft
