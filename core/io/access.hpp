#pragma once

#include <optional>

#include "core/io/storage.hpp"
#include "core/io/stream.hpp"
#include "core/io/view.hpp"

namespace weft::io {

// One read or write by one process, with all that it needs to outlive its call.
struct Access {
  Direction direction() const { return stream.direction(); }
  // Where the part that is still to be moved starts in the view.
  Count position() const { return start + stream.done(); }
  // A view without data is at the end of the file wherever it is read.
  Count left() const { return view->empty() ? 0 : stream.left(); }
  // The part of the file from the first byte that is left to the last, if there are any and they
  // ascend.
  std::optional<Run> span() const {
    if (left() == 0 || !view->ascending(position(), left())) return std::nullopt;
    const Count first = view->offset_at(position());
    return Run{first, view->offset_at(position() + left() - 1) + 1 - first};
  }

  Ref<Storage> storage;
  Ref<const View> view;
  Stream stream;
  Count start;
  bool locking;  // whether each use of the storage needs a lock
};

// Moves the rest with no help from other ranks, or for a read as much as the file has.
void perform_independently(Access& access);

}  // namespace weft::io
