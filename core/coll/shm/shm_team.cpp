#include "core/coll/shm/shm_team.hpp"

#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>

#include "core/runtime/topology.hpp"

namespace weft::coll::shm {
namespace {

// hwloc takes about as long to discover a large host as so many steps do. Until then the trees
// follow the order of ranks, which suits the usual binding.
constexpr Step steps_before_survey = 1 << 16;
constexpr Step no_survey = std::numeric_limits<Step>::max();

// Where hwloc cannot tell, all CPUs have one place.
std::vector<Place> places_of(const Cpus& cpus) {
  constexpr std::array names{"Package", "NUMANode", "L3Cache"};
  std::vector<Place> places(cpus.size());
  try {
    for (std::size_t level = 0; level < names.size(); ++level) {
      const std::vector<int> instances = instance_of_each(names[level], cpus);
      for (std::size_t i = 0; i < instances.size(); ++i) places[i][level] = instances[i];
    }
  } catch (const Error&) {
    std::ranges::fill(places, Place{});
  }
  return places;
}

// NUMA nodes share relays if there are too many. Empty if one would serve all.
std::optional<ShmTeam::Relay> relay_of(std::span<const Place> places, int rank, int most_relays) {
  std::map<int, int> numbers;
  for (const Place& place : places) numbers[place[numa_level]] = 0;
  const int nodes = static_cast<int>(numbers.size());
  const int relays = std::min(nodes, most_relays);
  if (relays < 2) return std::nullopt;
  for (int node = 0; auto& entry : numbers) entry.second = node++ * relays / nodes;
  ShmTeam::Relay relay{numbers[places[rank][numa_level]], 0, 0};
  for (int other = 0; other < std::ssize(places); ++other) {
    if (other == rank) relay.position = relay.ranks;
    if (numbers[places[other][numa_level]] == relay.number) ++relay.ranks;
  }
  return relay;
}

}  // namespace

Error sizes_differ(int rank, Count theirs, Count mine) {
  return {
      theirs > mine ? ErrorClass::truncate : ErrorClass::not_same,
      text("rank {} gave {} bytes where this rank expects {}: the ranks' counts or calls differ",
           rank, theirs, mine)};
}

ShmTeam::ShmTeam(const Team& team, std::span<const int> members, const Layout& layout,
                 Mapping memory, Observer* observer)
    : layout_(layout),
      memory_(std::move(memory)),
      region_{memory_.data(), observer},
      flags_(team, members, layout_, region_),
      survey_at_(size() > most_flat_ranks && !layout.oversubscribed() ? steps_before_survey
                                                                      : no_survey) {
  if (!layout.staged()) return;
  ring_.freed_at.resize(Notice::slots);
  follow(std::vector<Place>(size()));
}

// A tree with a node for nearly every rank would save no transfers.
void ShmTeam::follow(std::span<const Place> places) {
  const auto adopt = [&](FanIn& tree, FanIn better) {
    if (better.nodes <= layout_.most_nodes()) tree = std::move(better);
  };
  adopt(ordered_, FanIn::in_rank_order(places, rank()));
  adopt(by_place_, FanIn::by_place(places, rank()));
  relay_ = relay_of(places, rank(), layout_.most_relays());
}

// A rank that is not bound counts where it runs now, since the kernel seldom moves a busy one far.
[[gnu::noinline]] void ShmTeam::survey() {
  survey_at_ = no_survey;
  const std::span places(region_.write<Place>(layout_.place(0)), static_cast<std::size_t>(size()));
  places[rank()].front() = std::max(sched_getcpu(), 0);
  barrier();
  if (rank() == 0) {
    Cpus cpus;
    for (const Place& place : places) cpus.push_back(place.front());
    std::ranges::copy(places_of(cpus), places.begin());
  }
  barrier();
  follow(places);
}

// Nobody comes to a generation again before all have left it, so the last may reset the counter.
bool ShmTeam::is_last_at(const Generation& generation, const FanIn::Node& node) const {
  auto& arrivals =
      region_.write<Counter>(generation.counters + (node.cell - size()) * line_size)->arrivals;
  if (arrivals.fetch_add(1, std::memory_order_acq_rel) + 1 < node.children.size()) return false;
  arrivals.store(0, std::memory_order_relaxed);
  return true;
}

Count ShmTeam::operand(const Generation& generation, int number, int parity, Count bytes) const {
  return bytes <= Cell::room ? cell(generation, number) + Count{offsetof(Cell, operand)}
                             : layout_.stage(number, parity);
}

// Ends with this rank's next step, which is also the value of the release.
void ShmTeam::climb(const Generation& generation, std::uint64_t signature,
                    const Contribution& own) {
  const Count bytes = own.vector != nullptr ? own.count * own.vector->item_bytes() : 0;
  const auto operand_of = [&](int number) { return operand(generation, number, coming(), bytes); };
  signature = Signature::with_tag(signature, flags_.tag());
  region_.write<Cell>(cell(generation, rank()))->signature = signature;
  if (bytes > 0) own.vector->read(own.first, own.count, region_.write(operand_of(rank()), bytes));

  for (const FanIn::Node& node : ordered_.path) {
    if (!is_last_at(generation, node)) return flags_.advance();
    std::array<const std::byte*, 1 << FanIn::levels_in_node> operands;
    for (std::size_t i = 0; const FanIn::Child& child : node.children) {
      if (region_.read<Cell>(cell(generation, child.cell))->signature != signature) {
        signature = Signature::odd;
      }
      operands[i++] = region_.read(operand_of(child.cell), bytes);
    }
    // The root's cell is being polled, so it is written all at once.
    alignas(16) std::array<std::byte, Cell::room> short_sum{};
    if (bytes > 0 && signature != Signature::odd) {
      own.vector->combine(
          node.children, operands.data(),
          bytes <= Cell::room ? short_sum.data() : region_.write(operand_of(node.cell), bytes),
          own.count);
    }
    Cell& sum = *region_.write<Cell>(cell(generation, node.cell));
    sum.signature = signature;
    sum.operand = short_sum;
    sum.release.store(flags_.step() + 1, std::memory_order_release);
  }
  flags_.advance();
}

void ShmTeam::end_round(Count release) {
  const Step arrival = flags_.step();
  const Cell& root = region_.watch<Cell>(release);
  flags_.await_release(0, [&] { return root.release.load(std::memory_order_acquire) == arrival; });
  region_.read<Cell>(release);
  flags_.advance();
  flags_.note_passed_by_all(arrival - 1);
  parity_ = past();
  flags_.fill_receives();
}

void ShmTeam::barrier() {
  const Generation generation = layout_.barrier();
  if (std::ranges::all_of(by_place_.path,
                          [&](const FanIn::Node& node) { return is_last_at(generation, node); })) {
    region_.write<Cell>(generation.cells)
        ->release.store(flags_.step() + 1, std::memory_order_release);
  }
  flags_.advance();
  end_round(generation.cells);
}

bool ShmTeam::meet(std::uint64_t signature, const Contribution& own) {
  const Generation generation = layout_.meeting(coming());
  climb(generation, signature, own);
  const Count root = cell(generation, size());
  end_round(root);
  return region_.read<Cell>(root)->signature != Signature::odd;
}

const std::byte* ShmTeam::result(const Contribution& own) const {
  const Count bytes = own.count * own.vector->item_bytes();
  return region_.read(operand(layout_.meeting(past()), size(), past(), bytes), bytes);
}

// A root that has taken its result has seen every rank come, so the generations before are free.
// Looking once for each half of them keeps the other ranks away from the root's flag.
std::optional<Error> ShmTeam::reduce_to(int root, const Vector& vector) {
  constexpr int half = Layout::reduce_generations / 2;
  Taker& taker = takers_[reductions_ / half % 2];
  if (reductions_ % half == 0 && taker.step > 0) {
    flags_.await(taker.root, taker.step);
    flags_.note_passed_by_all(taker.step - 2);
  }
  const Generation generation = layout_.reduction(reductions_++);
  const Count bytes = vector.count() * vector.item_bytes();
  climb(generation, Signature::of(Kind::reduce, bytes), {&vector, 0, vector.count()});

  std::optional<Error> error;
  if (rank() == root) {
    const Step arrival = flags_.step();
    const Cell& top = region_.watch<Cell>(cell(generation, size()));
    flags_.await_arrivals([&] { return top.release.load(std::memory_order_acquire) == arrival; });
    if (region_.read<Cell>(cell(generation, size()))->signature == Signature::odd) {
      error = disagreement(generation);
    } else {
      vector.write(0, vector.count(), top.operand.data());
    }
  }
  flags_.advance();
  taker = {root, flags_.step()};
  return error;
}

// Names a rank that gave more if there is one, since that is a truncation.
Error ShmTeam::disagreement(const Generation& generation) const {
  const auto signature_of = [&](int each) {
    return region_.read<Cell>(cell(generation, each))->signature;
  };
  const std::uint64_t own = signature_of(rank());
  int other = rank();
  for (int each = 0; each < size(); ++each) {
    const std::uint64_t theirs = signature_of(each);
    if (theirs != own && (other == rank() || theirs > signature_of(other))) other = each;
  }
  const std::uint64_t theirs = signature_of(other);
  if ((own ^ theirs) % (1U << Signature::call_bits) != 0) {
    return flags_.other_call(other);
  }
  return sizes_differ(flags_.in_team(other), Signature::size_in(theirs), Signature::size_in(own));
}

}  // namespace weft::coll::shm
