// Types that are nested very deep.
#include <catch2/catch.hpp>
#include <deque>
#include <unordered_set>

#include "datatypes/data.hpp"
#include "datatypes/external.hpp"
#include "datatypes/program.hpp"
#include "datatypes/signature.hpp"
#include "datatypes/walks.hpp"
#include "test/unit/datatypes/model.hpp"

namespace weft::test {
namespace {

// A type of one-byte scalars, and where each lies.
struct Grown {
  TypeRef type = &predefined(Basic::byte);
  std::deque<Count> places{0};

  void add(Generator& random, Count before, Count after) {
    Counts displacements;
    std::vector<TypeRef> types;
    for (Count i = 0; i < before + 1 + after; ++i) {
      const Basic basic = random.between(0, 1) == 0 ? Basic::byte : Basic::char_;
      displacements.push_back(i == before ? 0 : random.between(0, 999));
      types.emplace_back(i == before ? type.get() : &predefined(basic));
    }
    places.insert(places.begin(), displacements.begin(), displacements.begin() + before);
    places.insert(places.end(), displacements.end() - after, displacements.end());
    type = make_struct(Counts(types.size(), 1), displacements, types);
  }

  void add(const Grown& other, Count copies) {
    type = make_struct({1, 1}, {0, 5}, {type, make_hvector(copies, 1, 3, *other.type)});
    for (Count copy = 0; copy < copies; ++copy) {
      for (const Count place : other.places) places.push_back(5 + 3 * copy + place);
    }
  }

  void check(Generator& random) const {
    const Bytes memory = random.noise(type->true_ub());
    Bytes expected;
    for (const Count place : places) expected.push_back(memory[place]);
    REQUIRE(type->size() == std::ssize(expected));
    Bytes packed(expected.size());
    for (Count done = 0; done < type->size();) {
      const Count n = std::min(random.between(1, 200), type->size() - done);
      pack(*type, memory.data(), done, &packed[done], n);
      done += n;
    }
    REQUIRE((packed == expected));
    Bytes external(expected.size());
    pack_external(memory.data(), 1, *type, external.data());
    REQUIRE((external == expected));
    REQUIRE(elements_in(*type, type->size() / 2) == type->size() / 2);
  }
};

void list_programs(const Program& program, std::unordered_set<const Program*>& listed) {
  if (!listed.insert(&program).second) return;
  for (const Step& step : program.steps()) {
    if (step.body != nullptr) list_programs(*step.body, listed);
  }
}

// What a type keeps alive, which is also what making it had to write.
double steps_per_level(const Type& type) {
  const auto levels = types_in_recipe(type);
  std::unordered_set<const Program*> programs;
  for (const Type* level : levels) list_programs(level->program(), programs);
  std::size_t steps = 0;
  for (const Program* program : programs) steps += program->steps().size();
  return static_cast<double>(steps) / static_cast<double>(levels.size());
}

TEST_CASE("a type grown at either end stays low, and costs the same at each level") {
  const auto [before, after] = GENERATE(table<Count, Count>({{0, 1}, {1, 0}, {1, 1}}));
  Generator random(1);
  Grown grown;
  for (int level = 0; level < 3000; ++level) grown.add(random, before, after);
  const double early = steps_per_level(*grown.type);
  for (int level = 3000; level < 30'000; ++level) grown.add(random, before, after);
  CHECK(steps_per_level(*grown.type) < 1.5 * early);
  CHECK(grown.type->program().height() < 16);
  grown.check(random);
}

TEST_CASE("deep types may be joined, repeated and grown in any order") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Generator random(seed);
    std::array<Grown, 3> grown;
    for (int level = 0; level < 2000; ++level) {
      Grown& chosen = grown[random.between(0, 2)];
      if (const Grown& other = grown[random.between(0, 2)];
          random.between(0, 30) == 0 && other.places.size() < 3000) {
        chosen.add(Grown(other), random.between(1, 2));
      } else {
        const Count most = random.between(0, 9) == 0 ? 20 : 1;
        chosen.add(random, random.between(0, most), random.between(0, most));
      }
    }
    for (const Grown& each : grown) {
      CHECK(each.type->program().height() < 32);
      each.check(random);
    }
  }
}

TEST_CASE("a deep type that is used twice at each level is still shared") {
  Generator random(1);
  Grown grown;
  for (int level = 0; level < 500; ++level) grown.add(random, 1, 1);
  TypeRef type = grown.type;
  for (int level = 0; level < 50; ++level) {
    type = make_struct({1, 1, 1}, {0, 2000, 0}, {type, &predefined(Basic::byte), type});
    REQUIRE(type->program().steps().size() < 200);
  }
  const Bytes memory = random.noise(2001);
  Bytes middle(2);
  pack(*type, memory.data(), type->size() / 2, middle.data(), 2);
  CHECK(middle == Bytes{memory[2000], memory[grown.places.front()]});
}

TEST_CASE("levels that add nothing are not in the signature") {
  const TypeRef mixed =
      make_struct({1, 1}, {0, 8}, {&predefined(Basic::int_), &predefined(Basic::double_)});
  TypeRef type = mixed;
  for (int level = 0; level < 1000; ++level) type = make_struct({1}, {0}, {make_dup(*type)});
  CHECK(types_in_signature(*type).size() == 4);
}

}  // namespace
}  // namespace weft::test
