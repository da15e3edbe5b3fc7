#pragma once

#include <vector>

#include "datatypes/count.hpp"
#include "datatypes/counted.hpp"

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

// Where a type's data lies, in the order of its signature and with the scalars' types forgotten.
//
// Displacements count from one of the data's own bytes (a type's `true_lb`), so no sum of them
// overflows. Bodies are shared rather than copied, so a program is never much larger than the
// arguments that made it. However deep its type is nested, a program's height grows only with the
// logarithm of its size, so code may follow bodies by recursion.
class Program : public Counted {
 public:
  Count size() const { return size_; }

  // A program with data has either steps, or the displacements of many short runs of one size.
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Count>& table() const { return table_; }
  Count table_run() const { return table_run_; }

  bool is_one_run() const { return steps_.size() == 1 && steps_[0].is_one_run(); }
  // It has a handful of runs and no bodies, like most C structs.
  bool is_short() const { return short_; }

  // The longest chain of programs that starts with this one.
  int height() const { return height_; }

  // The simplest step that repeats this program, which has data.
  Step repeated(Count count, Count stride) const;

 private:
  friend class ProgramBuilder;

  Count size_ = 0;
  bool short_ = false;
  int height_ = 1;
  std::vector<Step> steps_;
  std::vector<Count> table_;
  Count table_run_ = 0;
  std::vector<Ref<const Program>> bodies_;
};

// Joins and simplifies steps. The caller has checked that sizes and displacements fit a Count.
class ProgramBuilder {
 public:
  void add(Step step);
  void add_repeated(Step step, Count displacement, Count count, Count stride);

  // The program's displacements count from `origin`.
  Ref<const Program> finish(Count origin);

 private:
  void append(Step step);
  void regularise();
  void balance();
  Ref<const Program> seal(Count origin);

  Ref<Program> program_ = make_ref<Program>();
};

}  // namespace weft
