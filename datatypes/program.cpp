#include "datatypes/program.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr std::size_t most_spliced_steps = 8;
constexpr Count most_short_runs = 16;
constexpr std::size_t fewest_regular_steps = 8;
// Programs of this height are kept balanced. Lower ones have the shape of their types.
constexpr int tall_height = 12;

// Makes `step` its own repetitions, if no further level of nesting is needed.
[[gnu::always_inline]] inline bool fold(Step& step, Count count, Count stride) {
  if (count == 1) return true;
  Count span = 0;
  if (step.count == 1) {
    step.stride = stride;
  } else if (__builtin_mul_overflow(step.count, step.stride, &span) || span != stride) {
    return false;
  }
  step.count *= count;
  if (step.body == nullptr && step.stride == step.size) {
    step = {.displacement = step.displacement, .size = step.total()};
  }
  return true;
}

bool evenly_spaced(std::span<const Step> steps) {
  const Step& first = steps[0];
  const Count stride = steps[1].displacement - first.displacement;
  const auto differs = [&](const Step& a, const Step& b) {
    return b.displacement - a.displacement != stride || b.count != 1 || b.size != first.size ||
           b.body != first.body;
  };
  return first.count == 1 && std::ranges::adjacent_find(steps, differs) == steps.end();
}

bool evenly_spaced(std::span<const Count> places) {
  const Count stride = places[1] - places[0];
  return std::ranges::adjacent_find(places, [&](Count a, Count b) { return b - a != stride; }) ==
         places.end();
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
template <class Steps, class Group>
void carry(Steps& steps, int height, Group group) {
  const int in_a_group = height == 0 ? 8 : 4;
  std::size_t kept = 0;
  std::size_t valley = 0;  // past the latest taller step that was kept, or 0
  std::size_t first = 0;   // of the steps of this height since then
  int found = 0;
  const auto join_from = [&](std::size_t start) {
    steps[start] = group(std::span(&steps[start], kept - start));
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

Program::~Program() {
  if (height_ == 1) return;
  for (const Step& step : steps_) {
    if (step.body != nullptr) intrusive_ptr_release(step.body);
  }
}

Step Program::repeated(Count count, Count stride) const {
  if (steps_.size() == 1) {
    if (Step step = steps_[0]; fold(step, count, stride)) return step;
  }
  return {.count = count, .stride = stride, .size = size_, .body = this};
}

[[gnu::always_inline]] inline void ProgramBuilder::append(const Step& step) {
  const Count start = std::exchange(size_, size_ + step.total());
  if (!steps_.empty() && step.is_one_run() && steps_.back().is_one_run() &&
      steps_.back().displacement + steps_.back().size == step.displacement) {
    steps_.back().size += step.size;
    return;
  }
  steps_.push_back({step.displacement, step.count, step.stride, step.size, step.body, start});
  if (step.body != nullptr) height_ = std::max(height_, step.body->height_ + 1);
}

// A tall body is balanced, and so has few steps.
void ProgramBuilder::add(const Step& step) {
  const Program* body = step.body;
  if (body == nullptr || step.count > 1 || body->table_ != nullptr ||
      (body->steps_.size() > most_spliced_steps && body->height_ < tall_height)) {
    return append(step);
  }
  splice(step);
}

[[gnu::noinline]] void ProgramBuilder::splice(Step step) {
  for (Step inner : step.body->steps_) {
    inner.displacement += step.displacement;
    append(inner);
  }
}

Step ProgramBuilder::repeat(const Step& step, Count count, Count stride) {
  if (Step folded = step; fold(folded, count, stride)) return folded;
  return {step.displacement, count, stride, step.total(), &make_body(step)};
}

[[gnu::noinline]] const Program& ProgramBuilder::make_body(Step step) {
  ProgramBuilder inner;
  inner.add(step);
  return *made_.emplace_back(inner.finish(step.displacement));
}

// Index lists often describe a plain stride, or pick single items out of an array. Returns the
// program if it has become a table.
Ref<const Program> ProgramBuilder::regularise(Count origin) {
  const std::span steps(steps_.data(), steps_.size());
  if (evenly_spaced(steps)) {
    steps[0].count = std::ssize(steps);
    steps[0].stride = steps[1].displacement - steps[0].displacement;
    steps_.resize(1);
    return nullptr;
  }
  if (steps.size() < TableBuilder::fewest_runs || !std::ranges::all_of(steps, &Step::is_one_run)) {
    return nullptr;
  }
  TableBuilder table(steps.size());
  for (const Step& step : steps) table.add(step.displacement - origin, step.size);
  return table.finish();
}

[[gnu::noinline]] void ProgramBuilder::balance() {
  auto loose = std::move(steps_);
  const auto group = [&](std::span<const Step> members) {
    ProgramBuilder builder;
    for (const Step& member : members) builder.append(member);
    const Count origin = members.front().displacement;
    const Program* body = made_.emplace_back(builder.seal(origin)).get();
    height_ = std::max(height_, body->height_ + 1);
    return Step{.displacement = origin, .size = body->size_, .body = body};
  };
  for (int height = 0; height < height_; ++height) carry(loose, height, group);
  steps_.clear();
  size_ = 0;
  height_ = 1;
  for (const Step& step : loose) append(step);
}

[[gnu::noinline]] Ref<const Program> ProgramBuilder::finish(Count origin) {
  if (height_ >= tall_height) [[unlikely]]
    balance();
  return seal(origin);
}

Ref<const Program> ProgramBuilder::seal(Count origin) {
  if (steps_.size() >= fewest_regular_steps) {
    if (Ref<const Program> table = regularise(origin)) return table;
  }
  Ref<Program> program(new (Trailer{steps_.size() * sizeof(Step)}) Program);
  write_steps(*program, origin);
  return program;
}

Ref<const Program> ProgramBuilder::finish(Count origin, void* room) {
  if (height_ > 1 || steps_.size() > most_steps_in_room) return finish(origin);
  auto* program = ::new (room) Program;
  write_steps(*program, origin);
  intrusive_ptr_add_ref(program);
  return program;
}

void ProgramBuilder::write_steps(Program& program, Count origin) const {
  Step* next = program.trailer<Step>();
  program.steps_ = {next, steps_.size()};
  program.size_ = size_;
  program.height_ = height_;
  Count runs = 0;
  for (const Step& step : steps_) {
    new (next++)
        Step{step.displacement - origin, step.count, step.stride, step.size, step.body, step.start};
    runs += step.count;
    if (step.body != nullptr) intrusive_ptr_add_ref(step.body);
  }
  program.short_ = height_ == 1 && runs > 0 && runs <= most_short_runs;
}

Ref<Program> Program::with_table(const Table& table, std::size_t numbers) {
  Ref<Program> program(new (Trailer{sizeof(Table) + numbers * sizeof(Count)}) Program);
  program->table_ = new (program->trailer<Table>()) Table(table);
  program->height_ = height_of(table.entry) + 1;
  return program;
}

Ref<const Program> TableBuilder::of(const Places& places, const Step& entry) {
  Ref<Program> program = Program::with_table({places, entry}, 0);
  program->size_ = std::ssize(places) * entry.total();
  return program;
}

Ref<const Program> TableBuilder::of(const Places& places, const Step& entry,
                                    std::span<const Count> lengths) {
  Ref<Program> program = Program::with_table({places, entry}, lengths.size() + 1);
  Count* start = program->own_numbers();
  program->own_table().starts = start;
  const Count each = entry.size;
  Count size = 0;
#pragma GCC unroll 4
  for (const Count length : lengths) *start++ = std::exchange(size, size + length * each);
  program->size_ = *start = size;
  return program;
}

[[gnu::noinline]] Ref<const Program> TableBuilder::finish(TableBuilder list) {
  const std::span<const Count> places(list.places_, list.runs_);
  Count* const starts = list.starts_;
  starts[places.size()] = list.size_;
  if (places.size() < fewest_runs) return list.as_steps();

  const bool alike = evenly_spaced(std::span<const Count>(starts, places.size() + 1));
  if (alike && evenly_spaced(places)) {
    ProgramBuilder builder;
    builder.add({places[0], std::ssize(places), places[1] - places[0], starts[1]});
    return builder.finish(0);
  }
  list.program_->size_ = list.size_;
  list.program_->own_table() = {{places}, {.size = starts[1]}, alike ? nullptr : starts};
  return std::move(list.program_);
}

Ref<const Program> TableBuilder::as_steps() const {
  ProgramBuilder builder;
  for (std::size_t i = 0; i < runs_; ++i) {
    builder.add({.displacement = places_[i], .size = starts_[i + 1] - starts_[i]});
  }
  return builder.finish(0);
}

}  // namespace weft
