#include "datatypes/program.hpp"

#include <algorithm>
#include <optional>
#include <span>

namespace weft {
namespace {

constexpr std::size_t most_spliced_steps = 8;
constexpr Count most_short_runs = 16;
constexpr std::size_t fewest_regular_steps = 8;
constexpr Count longest_table_run = 256;
// Programs of this height are kept balanced. Lower ones have the shape of their types.
constexpr int tall_height = 12;

// The repetitions of `step` as one step, if no further level of nesting is needed.
std::optional<Step> fold(Step step, Count count, Count stride) {
  if (count == 1) return step;
  Count span = 0;
  if (step.count == 1) {
    step.stride = stride;
  } else if (__builtin_mul_overflow(step.count, step.stride, &span) || span != stride) {
    return std::nullopt;
  }
  step.count *= count;
  if (step.body == nullptr && step.stride == step.size) {
    return Step{.displacement = step.displacement, .size = step.total()};
  }
  return step;
}

bool evenly_spaced(const std::vector<Step>& steps) {
  const Step& first = steps[0];
  const Count stride = steps[1].displacement - first.displacement;
  const auto differs = [&](const Step& a, const Step& b) {
    return b.displacement - a.displacement != stride || b.count != 1 || b.size != first.size ||
           b.body != first.body;
  };
  return first.count == 1 && std::ranges::adjacent_find(steps, differs) == steps.end();
}

// The size of run in which the steps make a good table. Neighbours in an index list have been
// joined by now; cutting them again costs less than a branch on each run's size.
std::optional<Count> table_run_for(const std::vector<Step>& steps, Count size) {
  const Count run = std::ranges::min(steps, {}, &Step::size).size;
  const auto fits = [&](const Step& step) { return step.is_one_run() && step.size % run == 0; };
  if (run > longest_table_run || size / run > 4 * std::ssize(steps)) return std::nullopt;
  return std::ranges::all_of(steps, fits) ? std::optional(run) : std::nullopt;
}

bool has_few_runs(const std::vector<Step>& steps) {
  Count runs = 0;
  for (const Step& step : steps) {
    runs += step.count;
    if (step.body != nullptr || runs > most_short_runs) return false;
  }
  return runs > 0;
}

int height_of(const Step& step) { return step.body != nullptr ? step.body->height() : 0; }

// Shortens a list of steps by making groups of them, as carries do in a counter:
//
// - A few steps of one height, with nothing taller among them, become one that is a level taller.
//   Each level therefore takes several times the data of the one below.
// - Whatever lies between two taller steps becomes one step, which is no taller than they are.
//
// What is left rises and then falls, with a few steps of each height. `group` makes one step of
// several.
template <class Group>
void carry(std::vector<Step>& steps, int height, Group group) {
  const int in_a_group = height == 0 ? 8 : 4;
  std::size_t kept = 0;
  std::size_t valley = 0;  // past the latest taller step that was kept, or 0
  std::size_t first = 0;   // of the steps of this height since then
  int found = 0;
  const auto join_from = [&](std::size_t start) {
    steps[start] = group(std::span(steps).subspan(start, kept - start));
    kept = start + 1;
  };
  const auto keep_taller = [&](const Step step) {
    if (valley > 0 && kept - valley > 1) join_from(valley);
    steps[kept++] = step;
    valley = kept;
    found = 0;
  };
  for (const Step step : steps) {
    if (height_of(step) > height) {
      keep_taller(step);
      continue;
    }
    steps[kept++] = step;
    if (height_of(step) < height) continue;
    if (found++ == 0) first = kept - 1;
    if (found < in_a_group) continue;
    join_from(first);
    keep_taller(steps[--kept]);
  }
  steps.resize(kept);
}

}  // namespace

Step Program::repeated(Count count, Count stride) const {
  if (steps_.size() == 1) {
    if (const auto folded = fold(steps_[0], count, stride)) return *folded;
  }
  return {.count = count, .stride = stride, .size = size_, .body = this};
}

// A tall body is balanced, and so has few steps.
void ProgramBuilder::add(Step step) {
  const Program* body = step.body;
  if (body == nullptr || step.count > 1 || !body->table_.empty() ||
      (body->steps_.size() > most_spliced_steps && body->height_ < tall_height)) {
    return append(step);
  }
  for (Step inner : body->steps_) {
    inner.displacement += step.displacement;
    append(inner);
  }
}

void ProgramBuilder::append(Step step) {
  step.start = program_->size_;
  program_->size_ += step.total();
  auto& steps = program_->steps_;
  if (!steps.empty() && step.is_one_run() && steps.back().is_one_run() &&
      steps.back().displacement + steps.back().size == step.displacement) {
    steps.back().size += step.size;
    return;
  }
  steps.push_back(step);
  auto& bodies = program_->bodies_;
  if (step.body == nullptr || (!bodies.empty() && bodies.back() == step.body)) return;
  bodies.emplace_back(step.body);
  program_->height_ = std::max(program_->height_, step.body->height_ + 1);
}

void ProgramBuilder::add_repeated(Step step, Count displacement, Count count, Count stride) {
  step.displacement += displacement;
  if (const auto folded = fold(step, count, stride)) return add(*folded);
  ProgramBuilder inner;
  inner.add(step);
  const auto body = inner.finish(step.displacement);
  add({step.displacement, count, stride, body->size(), body.get()});
}

// Index lists often describe a plain stride, or pick single items out of an array.
void ProgramBuilder::regularise() {
  auto& steps = program_->steps_;
  if (steps.size() < fewest_regular_steps) return;
  if (evenly_spaced(steps)) {
    steps[0].count = std::ssize(steps);
    steps[0].stride = steps[1].displacement - steps[0].displacement;
    steps.resize(1);
  } else if (const auto run = table_run_for(steps, program_->size_)) {
    program_->table_run_ = *run;
    program_->table_.reserve(static_cast<std::size_t>(program_->size_ / *run));
    for (const Step& step : steps) {
      for (Count at = 0; at < step.size; at += *run) {
        program_->table_.push_back(step.displacement + at);
      }
    }
    steps.clear();
  }
}

void ProgramBuilder::balance() {
  const Ref<Program> loose = std::exchange(program_, make_ref<Program>());
  const auto group = [&](std::span<const Step> members) {
    ProgramBuilder builder;
    for (const Step& member : members) builder.append(member);
    const Count origin = members.front().displacement;
    const Program* body = loose->bodies_.emplace_back(builder.seal(origin)).get();
    loose->height_ = std::max(loose->height_, body->height_ + 1);
    return Step{.displacement = origin, .size = body->size_, .body = body};
  };
  for (int height = 0; height < loose->height_; ++height) carry(loose->steps_, height, group);
  program_->steps_.reserve(loose->steps_.size());
  for (const Step& step : loose->steps_) append(step);
}

Ref<const Program> ProgramBuilder::finish(Count origin) {
  if (program_->height_ >= tall_height) [[unlikely]]
    balance();
  return seal(origin);
}

Ref<const Program> ProgramBuilder::seal(Count origin) {
  for (Step& step : program_->steps_) step.displacement -= origin;
  regularise();
  program_->steps_.shrink_to_fit();
  program_->short_ = has_few_runs(program_->steps_);
  return std::move(program_);
}

}  // namespace weft
