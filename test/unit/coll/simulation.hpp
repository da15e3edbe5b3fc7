#pragma once

#include <catch2/catch.hpp>
#include <deque>
#include <map>
#include <random>

#include "core/coll/plan.hpp"
#include "core/coll/selection.hpp"
#include "datatypes/constructors.hpp"

namespace weft::coll::test {

using Random = std::mt19937;
inline int below(Random& random, int bound) { return static_cast<int>(random() % bound); }

// Every test type has two words in each element.
using Words = std::vector<std::uint32_t>;
inline constexpr Count element_size = 8;

inline TypeRef any_type(Random& random) {
  const Type& word = predefined(Basic::uint32_t);
  switch (below(random, 5)) {
    case 0:
      return make_resized(*make_hindexed({1, 1}, {8, -12}, word), -4, 28);
    case 1:
      return make_resized(*make_vector(2, 1, 2, word), 0, -16);
    case 2:
      return make_hindexed({2}, {36}, word);
    default:
      return make_contiguous(2, word);
  }
}

// Reads an element as the map x -> a x + b, and composes maps: associative, but not commutative.
inline void compose(const Words& left, Words& right) {
  for (std::size_t i = 0; i < right.size(); i += 2) {
    right[i + 1] = left[i] * right[i + 1] + left[i + 1];
    right[i] *= left[i];
  }
}

inline void add(const Words& left, Words& right) {
  for (std::size_t i = 0; i < right.size(); ++i) right[i] += left[i];
}

inline BlockAllocator scratch_blocks;

inline Words words_of(const Data& data) {
  Words words(data.bytes / 4);
  data.read(0, words.data(), data.bytes);
  return words;
}

inline Ref<Op> user_op(void (*function)(const Words&, Words&), bool commutative) {
  const auto invoke = [](UserFunction user, const void* in, void* inout, Count count,
                         Datatype& datatype) {
    const Data result = describe(inout, count, datatype.type());
    Words right = words_of(result);
    const Words left = words_of(describe(in, count, datatype.type()));
    reinterpret_cast<void (*)(const Words&, Words&)>(user.address())(left, right);
    result.write(0, right.data(), result.bytes);
  };
  return make_ref<Op>(Op::Function(invoke, UserFunction(function)), commutative, 1000);
}

// A program's buffer of random bytes, and what it must hold afterwards, gaps and margins included.
class Buffer {
 public:
  Buffer(Random& random, TypeRef type, Count count) : type_(std::move(type)) {
    const Footprint touched = footprint(count, *type_);
    origin_ = margin - touched.offset;
    memory_.resize((touched.length + 2 * margin) / 4);
    for (auto& word : memory_) word = random() | 1U;
    expected_ = memory_;
  }

  void* base() { return displace(memory_.data(), origin_); }
  Elements elements() { return {base(), type_.get()}; }

  void expect(const Data& part, const Words& words) {
    REQUIRE(std::ssize(words) * 4 == part.bytes);
    image_of(part).write(0, words.data(), part.bytes);
  }
  // For a part whose contents MPI leaves undefined.
  void allow_anything(const Data& part) { free_parts_.push_back(part); }

  bool as_expected() {
    for (const Data& part : free_parts_) expect(part, words_of(part));
    return memory_ == expected_;
  }

 private:
  static constexpr Count margin = 64;

  Data image_of(Data part) {
    part.base = displace(expected_.data(), part.base - displace(memory_.data(), 0));
    return part;
  }

  TypeRef type_;
  Count origin_;
  Words memory_;
  Words expected_;
  std::vector<Data> free_parts_;
};

// Runs the plans of one or two groups in a random order, with the freedom that a transport has: a
// send is buffered or waits for its receive, and data moves at any time while both are posted.
class Simulation {
 public:
  // Processes 0 to `first_size` - 1 are the first group.
  Simulation(int first_size, int second_size)
      : first_size_(first_size), processes_(first_size + second_size) {}

  int processes() const { return static_cast<int>(processes_.size()); }
  Plan& plan(int process) { return processes_[process].plan; }

  void run(Random& random) {
    std::vector<int> unfinished(processes_.size());
    std::iota(unfinished.begin(), unfinished.end(), 0);
    for (int stalls = 0; !unfinished.empty();) {
      const int pick = below(random, static_cast<int>(unfinished.size()));
      const int process = unfinished[pick];
      if (processes_[process].next == plan(process).steps().size()) {
        if (processes_[process].open != 0) FAIL("the last round is not ended");
        unfinished.erase(unfinished.begin() + pick);
      } else if (step(process, random)) {
        stalls = 0;
      } else if (++stalls > 100 * processes()) {
        FAIL("deadlock");
      }
    }
    for (const auto& [ends, wire] : wires_) {
      if (!wire.sends.empty()) FAIL("a message is never received");
    }
  }

 private:
  struct Process {
    Plan plan{scratch_blocks};
    std::size_t next = 0;
    int open = 0;
  };
  struct Posted {
    Data data;
    std::optional<Words> copy = {};
  };
  struct Wire {
    std::deque<Posted> sends;
    std::deque<Data> receives;
  };

  struct Local final : Executor {
    Local() : Executor(scratch_blocks) {}
    void send(Side, int, const Data&) override {}
    void receive(Side, int, const Data&) override {}
    void end_round() override {}
    void copy(const Data& from, const Data& to) override {
      if (from.bytes != to.bytes) FAIL("a copy has two lengths");
      weft::copy(from, to, from.bytes);
    }
    void reduce(const Reduction& how, const void* left, const void* right, void* out,
                Count count) override {
      how.op->apply(left, right, out, count, *how.datatype);
    }
  };

  bool step(int process, Random& random) {
    using Kind = Plan::Step::Kind;
    Process& self = processes_[process];
    const Plan::Step& step = self.plan.steps()[self.next];
    const bool in_second = (process >= first_size_) == (step.side == Side::own);
    const int peer = step.peer + (in_second ? first_size_ : 0);
    if (step.kind == Kind::send) {
      Posted& posted = wires_[{process, peer}].sends.emplace_back(Posted{step.data});
      if (below(random, 4) == 0) {
        posted.copy = bytes_of(step.data);
      } else {
        ++self.open;
      }
      if (below(random, 2) == 0) deliver({process, peer});
    } else if (step.kind == Kind::receive) {
      wires_[{peer, process}].receives.push_back(step.into);
      ++self.open;
      if (below(random, 2) == 0) deliver({peer, process});
    } else if (step.kind == Kind::end_round) {
      for (int other = 0; other < processes() && self.open > 0; ++other) {
        deliver({process, other});
        deliver({other, process});
      }
      if (self.open > 0) return false;
    } else {
      self.plan.replay(step, local_);
    }
    ++self.next;
    return true;
  }

  static Words bytes_of(const Data& data) {
    Words words(data.bytes / 4 + 1);
    data.read(0, words.data(), data.bytes);
    return words;
  }

  void deliver(std::pair<int, int> ends) {
    const auto found = wires_.find(ends);
    if (found == wires_.end()) return;
    auto& [sends, receives] = found->second;
    for (; !sends.empty() && !receives.empty(); sends.pop_front(), receives.pop_front()) {
      const Posted& sent = sends.front();
      if (sent.data.bytes != receives.front().bytes) FAIL("a message has two lengths");
      receives.front().write(0, sent.copy.value_or(bytes_of(sent.data)).data(), sent.data.bytes);
      if (!sent.copy) --processes_[ends.first].open;
      --processes_[ends.second].open;
    }
  }

  int first_size_;
  std::deque<Process> processes_;
  std::map<std::pair<int, int>, Wire> wires_;
  Local local_;
};

}  // namespace weft::coll::test
