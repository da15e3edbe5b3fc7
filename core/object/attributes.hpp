#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>

#include "core/base/object.hpp"
#include "core/object/callback.hpp"

namespace weft {

// A cached value and how it was set, because C reads a value set from Fortran through a pointer.
struct AttributeValue {
  enum class Form : std::uint8_t { pointer, fortran_integer, fortran_address };

  std::intptr_t bits = 0;
  Form form = Form::pointer;
};

// A key's number stays valid after the program frees it, for as long as an attribute has the key:
// libraries rely on that to delete their attributes.
class Keyval : public Counted {
 public:
  enum class Target { comm, datatype, win };
  // `object` is the communicator, datatype or window that the target names. A copy that returns
  // nothing leaves the attribute out of the duplicate.
  using Copy = Callback<std::optional<AttributeValue>(Counted& object, Keyval&, AttributeValue)>;
  using Delete = Callback<void(Counted& object, Keyval&, AttributeValue)>;

  using Table = HandleTable<Keyval>;

  // Made with `new`; it belongs to the program until `free`. An empty callback does nothing.
  Keyval(Table& table, Target target, Copy on_copy, Delete on_delete);
  ~Keyval() override;

  Index index() const { return index_; }

  // May destroy the key. Does nothing the second time.
  void free();

  // Throws unless the key was made for such an object.
  void check_target(Target target) const;

  const Copy& on_copy() const { return on_copy_; }
  const Delete& on_delete() const { return on_delete_; }

 private:
  Table& table_;
  Index index_;
  bool freed_ = false;
  Target target_;
  Copy on_copy_;
  Delete on_delete_;
};

// The attributes of one object, which is passed in as `owner`. Callbacks may call MPI, and so may
// change this very list. When a delete callback fails, its attribute stays and the error is thrown.
// The destructor runs no callbacks: freeing the object's last handle calls `clear` first.
class Attributes {
 public:
  Attributes() = default;
  Attributes(const Attributes&) = delete;
  Attributes& operator=(const Attributes&) = delete;

  // The value stays at this address until the attribute is replaced or deleted.
  const AttributeValue* find(const Keyval& key) const;

  void set(Counted& owner, Keyval& key, AttributeValue value);
  void erase(Counted& owner, const Keyval& key);
  // Deletes every attribute, newest first.
  void clear(Counted& owner);
  // Fills this list, of a new `owner`, from that of the `original` it duplicates, oldest first. If
  // a callback fails, the copies made so far are deleted.
  void copy_from(Counted& owner, Counted& original, const Attributes& source);

 private:
  struct Entry {
    Ref<Keyval> key;
    AttributeValue value;
    // Set while the delete callback runs; only the call that set it removes the entry.
    bool deleting = false;
  };
  using Position = std::list<Entry>::iterator;

  // The key's entry that is not being deleted, or the end.
  Position settled(const Keyval& key);
  void append(Entry entry);
  void forget(Position position);
  void remove(Counted& owner, Position position);
  void discard(Counted& owner);

  std::list<Entry> entries_;  // oldest first
  // In the same order for one key, which has several while a delete callback sets it again.
  std::multimap<const Keyval*, Position> by_key_;
};

}  // namespace weft
