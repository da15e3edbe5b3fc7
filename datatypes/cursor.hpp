#pragma once

#include <algorithm>
#include <span>

#include "datatypes/program.hpp"
#include "datatypes/type.hpp"

namespace weft {

// Visits any range of a type's data in the order of the signature. Finding the start costs a
// division or a binary search at each level of the program, so nothing is kept between ranges.
// The recursion is as deep as the program is high.
//
// `Visitor` derives from this class and defines `run(at, size)`. It may hide `repetitions`,
// `table` and `uneven_table` to take many runs at once, and `stopped` to end the visit early.
template <class Visitor>
class Cursor {
 public:
  // Bytes [offset, offset + n) of as many copies of `type` as that takes.
  void visit(const Type& type, Count offset, Count n) {
    if (n <= 0) return;
    const Count copies = offset + n <= type.size() ? 1 : (offset + n - 1) / type.size() + 1;
    visit_step(type.program().repeated(copies, type.extent()), type.true_lb(), offset, n);
  }

 protected:
  static bool stopped() { return false; }

  // `count` whole repetitions of `step`, the first of them at `at`.
  void repetitions(const Step& step, Count at, Count count) {
    for (Count i = 0; i < count && !self().stopped(); ++i) {
      visit_repetition(step, at + i * step.stride, 0, step.size);
    }
  }

  // Whole entries of a table in which they are alike.
  void table(Count origin, const Places& places, const Step& entry) {
    for (std::size_t i = 0; i < places.size() && !self().stopped(); ++i) {
      if (entry.is_one_run()) {
        self().run(origin + places[i] + entry.displacement, entry.size);
      } else {
        visit_step(entry, origin + places[i], 0, entry.total());
      }
    }
  }

  // Whole entries of a table of runs that differ in size.
  void uneven_table(Count origin, const Places& places, const Count* starts) {
    for (std::size_t i = 0; i < places.size() && !self().stopped(); ++i) {
      self().run(origin + places[i], starts[i + 1] - starts[i]);
    }
  }

 private:
  friend Visitor;
  Cursor() = default;

  Visitor& self() { return static_cast<Visitor&>(*this); }

  // Cuts a range over items of one size into the end of an item, whole items, and the start of one.
  template <class Part, class Whole>
  static void cut(Count size, Count offset, Count n, Part part, Whole whole) {
    Count item = 0;
    if (offset > 0) {
      item = offset / size;
      if (const Count skipped = offset % size; skipped > 0) {
        const Count head = std::min(n, size - skipped);
        part(item++, skipped, head);
        n -= head;
      }
    }
    const Count count = n / size;
    if (count > 0) whole(item, count);
    if (n % size > 0) part(item + count, 0, n % size);
  }

  void visit_repetition(const Step& step, Count at, Count offset, Count n) {
    if (step.body == nullptr) return self().run(at + offset, n);
    const Table* table = step.body->table();
    if (table == nullptr) return visit_steps(step.body->steps(), at, offset, n);
    if (table->starts == nullptr) return visit_table(*table, at, offset, n);
    visit_uneven_table(*table, at, offset, n);
  }

  void visit_step(const Step& step, Count origin, Count offset, Count n) {
    const Count at = origin + step.displacement;
    if (step.count == 1) return visit_repetition(step, at, offset, n);
    if (n == step.total()) return self().repetitions(step, at, step.count);
    cut(
        step.size, offset, n,
        [&](Count i, Count from, Count bytes) {
          visit_repetition(step, at + i * step.stride, from, bytes);
        },
        [&](Count i, Count count) { self().repetitions(step, at + i * step.stride, count); });
  }

  void visit_steps(std::span<const Step> steps, Count origin, Count offset, Count n) {
    auto step = steps.begin();
    if (offset > 0) {
      step = std::ranges::upper_bound(steps, offset, {}, &Step::start) - 1;
      offset -= step->start;
    }
    for (; n > 0 && !self().stopped(); ++step, offset = 0) {
      const Count bytes = std::min(n, step->total() - offset);
      if (step->is_one_run()) {
        self().run(origin + step->displacement + offset, bytes);
      } else {
        visit_step(*step, origin, offset, bytes);
      }
      n -= bytes;
    }
  }

  void visit_table(const Table& table, Count origin, Count offset, Count n) {
    cut(
        table.entry.total(), offset, n,
        [&](Count i, Count from, Count bytes) {
          visit_step(table.entry, origin + table.places[i], from, bytes);
        },
        [&](Count i, Count count) {
          self().table(origin, table.places.part(i, count), table.entry);
        });
  }

  void visit_uneven_table(const Table& table, Count origin, Count offset, Count n) {
    const auto& [places, entry, starts] = table;
    const auto entry_at = [&](Count byte) -> std::size_t {
      if (byte == table.starts[table.places.size()]) return table.places.size();
      if (byte == 0) return 0;
      return std::upper_bound(table.starts, table.starts + table.places.size(), byte) -
             table.starts - 1;
    };
    const Count end = offset + n;
    const std::size_t last = entry_at(end);
    for (std::size_t i = entry_at(offset); offset < end && !self().stopped(); offset = starts[i]) {
      if (entry.body == nullptr && offset == starts[i] && i < last) {
        self().uneven_table(origin, places.part(i, last - i), starts + i);
        i = last;
        continue;
      }
      const Count size = starts[i + 1] - starts[i];
      const Step step = entry.body != nullptr
                            ? entry.body->repeated(size / entry.size, entry.stride)
                            : Step{.size = size};
      visit_step(step, origin + places[i], offset - starts[i],
                 std::min(starts[i + 1], end) - offset);
      ++i;
    }
  }
};

}  // namespace weft
