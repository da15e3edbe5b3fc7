#pragma once

#include <boost/container/small_vector.hpp>
#include <span>

#include "datatypes/count.hpp"
#include "datatypes/counted.hpp"
#include "datatypes/trailing.hpp"

namespace weft {

class Program;

// `count` repetitions, `stride` bytes apart, of a run of bytes or of another program.
struct Step {
  Count displacement = 0;
  Count count = 1;
  Count stride = 0;
  Count size = 0;                 // of the data in one repetition; never 0
  const Program* body = nullptr;  // null for a run
  Count start = 0;                // the size of the data in the steps before this one

  bool is_one_run() const { return body == nullptr && count == 1; }
  Count total() const { return count * size; }
};

// The places of many entries, which are often a constructor's own array.
struct Places {
  Count operator[](std::size_t i) const { return values[i] * unit - lowest; }
  std::size_t size() const { return values.size(); }
  Places part(std::size_t first, std::size_t count) const {
    return {values.subspan(first, count), unit, lowest};
  }

  std::span<const Count> values;
  Count unit = 1;
  Count lowest = 0;
};

// Entries at irregular places.
struct Table {
  Places places;
  // If there are no `starts`, each entry is this step. Otherwise it is a run if this has no body,
  // or else repeats the body at this stride.
  Step entry;
  // For each entry the size of the data before it, and at last the size of all.
  const Count* starts = nullptr;
};

// Where a type's data lies, in the order of its signature and with the scalars' types forgotten.
//
// Displacements count from one of the data's own bytes (a type's `true_lb`), so no sum of them
// overflows. Bodies are shared rather than copied, so a program is never much larger than the
// arguments that made it. However deep its type is nested, a program's height grows only with the
// logarithm of its size, so code may follow bodies by recursion.
//
// A program may lie in the memory of its type, or refer to its recipe and members. It serves only
// for as long as that type lives, which any type that is made from it sees to.
class Program final : public Counted, public WithTrailer<Program> {
 public:
  ~Program() override;

  Count size() const { return size_; }

  // A program with data has either steps or a table.
  std::span<const Step> steps() const { return steps_; }
  const Table* table() const { return table_; }

  bool is_one_run() const { return steps_.size() == 1 && steps_[0].is_one_run(); }
  // It has a handful of runs and no bodies, like most C structs.
  bool is_short() const { return short_; }

  // The longest chain of programs that starts with this one.
  int height() const { return height_; }

  // The simplest step that repeats this program, which has data.
  Step repeated(Count count, Count stride) const;

 private:
  friend class ProgramBuilder;
  friend class TableBuilder;

  Program() {}  // A default one would first clear the whole object.
  static Ref<Program> with_table(const Table& table, std::size_t numbers);
  Table& own_table() { return *trailer<Table>(); }
  Count* own_numbers() { return trailer<Count>(sizeof(Table)); }

  bool short_ = false;
  int height_ = 1;
  Count size_ = 0;
  std::span<const Step> steps_;  // each holds a reference to its body
  const Table* table_ = nullptr;
};

// Joins and simplifies steps. The caller has checked that sizes and displacements fit a Count, and
// keeps the bodies of its steps until the end.
class ProgramBuilder {
 public:
  ProgramBuilder() {}  // A default one would first clear the room for steps.

  void reserve(std::size_t steps) { steps_.reserve(steps); }
  void add(const Step& step);
  // The simplest step that repeats another. It serves for as long as this builder lives.
  Step repeat(const Step& step, Count count, Count stride);

  // The program's displacements count from `origin`.
  Ref<const Program> finish(Count origin);
  // The same, but a program of a few runs is put into `room`, and is never destroyed.
  Ref<const Program> finish(Count origin, void* room);
  static constexpr std::size_t most_steps_in_room = 4;
  static constexpr std::size_t room_size = sizeof(Program) + most_steps_in_room * sizeof(Step);

 private:
  void write_steps(Program& program, Count origin) const;
  void append(const Step& step);
  void splice(Step step);
  const Program& make_body(Step step);
  void balance();
  Ref<const Program> regularise(Count origin);
  Ref<const Program> seal(Count origin);

  Count size_ = 0;
  int height_ = 1;
  boost::container::small_vector<Step, 16> steps_;
  boost::container::small_vector<Ref<const Program>, 4> made_;  // bodies that nobody else keeps
};

// Makes the program of a long list, at a few cycles for each entry. Its caller has checked the
// same.
class TableBuilder {
 public:
  // Shorter lists are left to a ProgramBuilder.
  static constexpr std::size_t fewest_runs = 17;

  // The program of a table whose entries are alike, or that repeat `entry` so many times each.
  static Ref<const Program> of(const Places& places, const Step& entry);
  static Ref<const Program> of(const Places& places, const Step& entry,
                               std::span<const Count> lengths);

  explicit TableBuilder(std::size_t most_runs)
      : program_(Program::with_table({}, 2 * most_runs + 1)),
        places_(program_->own_numbers()),
        starts_(places_ + most_runs) {}

  // The size is not 0. Neighbours are joined with no branch, since an index list has no pattern.
  void add(Count displacement, Count size) {
    places_[runs_] = displacement;
    starts_[runs_] = size_;
    runs_ += static_cast<std::size_t>(displacement != end_);
    end_ = displacement + size;
    size_ += size;
  }

  // After one run at least.
  Ref<const Program> finish() { return finish(std::move(*this)); }

 private:
  // By value, so that the caller's loop may keep the members in registers.
  static Ref<const Program> finish(TableBuilder list);
  Ref<const Program> as_steps() const;

  Ref<Program> program_;
  Count* places_;
  Count* starts_;
  std::size_t runs_ = 0;
  Count size_ = 0;
  Count end_ = INT64_MIN;
};

}  // namespace weft
