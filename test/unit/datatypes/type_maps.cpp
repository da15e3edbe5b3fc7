#include <catch2/catch.hpp>
#include <numeric>

#include "datatypes/external.hpp"
#include "datatypes/program.hpp"
#include "datatypes/reduce.hpp"
#include "datatypes/runs.hpp"
#include "datatypes/scratch.hpp"
#include "datatypes/signature.hpp"
#include "test/unit/datatypes/model.hpp"

namespace weft::test {
namespace {

using Kind = TypeError::Kind;

const Type& int_type() { return predefined(Basic::int_); }
const Type& byte_type() { return predefined(Basic::byte); }

// Random copies of a random type, in memory that has noise all round the data.
struct Trial {
  Trial(unsigned seed, std::optional<Basic> only)
      : random(seed), sample(random.sample(static_cast<int>(random.between(1, 4)), only)) {
    count = sample.type->size() < 64 && seed % 8 == 0 ? 150 : random.between(1, 5);
    places = sample.map.bytes(count);
    if (!places.empty()) {
      low = std::ranges::min(places) - 16;
      span = std::ranges::max(places) + 17 - low;
    }
  }

  const Type& type() const { return *sample.type; }
  Count size() const { return std::ssize(places); }
  void* buffer(Bytes& memory) const { return displace(memory.data(), -low); }
  Data data(Bytes& memory) const { return describe(buffer(memory), count, type()); }

  // Only a send may use a type that names a byte twice.
  bool overlaps() const {
    std::vector<bool> seen(span);
    for (const Count place : places) {
      if (seen[place - low]) return true;
      seen[place - low] = true;
    }
    return false;
  }

  Bytes gather(const Bytes& memory) const {
    Bytes packed;
    for (const Count place : places) packed.push_back(memory[place - low]);
    return packed;
  }

  Bytes scattered(Bytes memory, const Bytes& packed, Count from, Count to) const {
    for (Count i = from; i < to; ++i) memory[places[i] - low] = packed[i];
    return memory;
  }

  std::pair<Count, Count> range() {
    if (random.between(0, 3) == 0) return {0, size()};
    const Count from = random.between(0, size());
    return {from, random.between(from, size())};
  }

  Generator random;
  Sample sample;
  Count count;
  Counts places;
  Count low = 0;
  Count span = 0;
};

template <class Check>
void for_random_types(unsigned trials, Check check, std::optional<Basic> only = {}) {
  unsigned with_data = 0;
  for (unsigned seed = 0; seed < trials; ++seed) {
    Trial trial(seed, only);
    if (trial.span > 100'000 || trial.size() > 20'000) continue;
    INFO("seed " << seed << ": " << trial.count << " of " << trial.sample.text);
    check(trial);
    with_data += trial.size() > 0 ? 1 : 0;
  }
  REQUIRE(with_data > trials / 2);
}

void require_error(Kind kind, const std::string& words, const std::function<void()>& call) {
  const auto error = error_of(call);
  INFO(words);
  REQUIRE(error);
  CHECK(error->kind() == kind);
  CHECK_THAT(error->what(), Catch::Contains(words));
}

TEST_CASE("sizes and bounds are those of the type map") {
  for_random_types(1200, [](Trial& trial) {
    const Type& type = trial.type();
    const TypeMap& map = trial.sample.map;
    REQUIRE(Counts{type.size(), type.elements(), type.lb(), type.ub(), type.true_lb(),
                   type.true_ub()} == Counts{trial.size() / trial.count, std::ssize(map.entries),
                                             map.lb(), map.ub(), map.true_lb(), map.true_ub()});
    const auto in_one_run = [&](Count count) {
      const Counts places = map.bytes(count);
      const auto gap = [](Count a, Count b) { return b != a + 1; };
      return std::ranges::adjacent_find(places, gap) == places.end();
    };
    REQUIRE(type.single_run() == in_one_run(1));
    REQUIRE(type.contiguous() == in_one_run(2));

    const Footprint used = footprint(trial.count, type);
    REQUIRE(used.length == (trial.size() > 0 ? trial.span - 32 : 0));
    if (used.length > 0) REQUIRE(used.offset == trial.low + 16);
  });
}

TEST_CASE("any range packs and unpacks as the type map says, and touches nothing else") {
  for_random_types(1200, [](Trial& trial) {
    Bytes memory = trial.random.noise(trial.span);
    const Bytes packed = trial.gather(memory);
    const Bytes fresh = trial.random.noise(trial.size());
    const bool receivable = !trial.overlaps();
    for (int cut = 0; cut < 4; ++cut) {
      const auto [from, to] = trial.range();
      CAPTURE(from, to);
      Bytes out = fresh;
      Bytes expected = fresh;
      std::copy(packed.begin() + from, packed.begin() + to, expected.begin() + from);
      trial.data(memory).read(from, out.data() + from, to - from);
      REQUIRE(out == expected);

      if (!receivable) continue;
      Bytes target = memory;
      trial.data(target).write(from, fresh.data() + from, to - from);
      REQUIRE(target == trial.scattered(memory, fresh, from, to));
    }
  });
}

TEST_CASE("the runs of any range are its bytes in order, however little room there is") {
  for_random_types(1000, [](Trial& trial) {
    const auto [from, to] = trial.range();
    std::vector<Run> room(trial.random.between(1, 9));
    Counts places;
    bool joined = true;
    while (from + std::ssize(places) < to) {
      const Count at = from + std::ssize(places);
      const auto runs = list_runs(trial.type(), at, to - at, room);
      if (runs.empty()) FAIL("no progress at " << at);
      for (const Run& run : runs) {
        joined = joined && (places.empty() || run.displacement != places.back() + 1);
        for (Count i = 0; i < run.length; ++i) places.push_back(run.displacement + i);
      }
    }
    REQUIRE(places == Counts(trial.places.begin() + from, trial.places.begin() + to));
    REQUIRE(joined);
  });
}

TEST_CASE("a typed copy moves a prefix between equal and different layouts") {
  for_random_types(1000, [](Trial& trial) {
    if (trial.overlaps()) return;
    Bytes source = trial.random.noise(trial.span);
    const Bytes packed = trial.gather(source);
    const Bytes before = trial.random.noise(trial.span);
    const Count bytes = trial.range().second;
    const Bytes expected = trial.scattered(before, packed, 0, bytes);

    Bytes target = before;
    copy(trial.data(source), trial.data(target), bytes);
    REQUIRE(target == expected);

    const TypeRef backwards = make_resized(byte_type(), 0, -2);
    Scratch scratch(trial.size(), *backwards);
    copy(trial.data(source), scratch.data(), bytes);
    target = before;
    copy(scratch.data(), trial.data(target), bytes);
    REQUIRE(target == expected);
  });
}

TEST_CASE("elements are counted in a partial receive") {
  for_random_types(1000, [](Trial& trial) {
    const Type& type = trial.type();
    const auto& entries = trial.sample.map.entries;
    if (entries.empty()) {
      REQUIRE(elements_in(type, 0) == 0);
      REQUIRE(copies_in(type, 0) == 0);
      return;
    }
    const Count elements = trial.random.between(0, 3 * std::ssize(entries));
    const auto size_of = [&](Count i) { return info_of(entries[i % entries.size()].basic).size; };
    Count bytes = 0;
    for (Count i = 0; i < elements; ++i) bytes += size_of(i);
    REQUIRE(elements_in(type, bytes) == elements);
    REQUIRE(bytes_of_elements(type, elements) == bytes);
    if (size_of(elements) > 1) REQUIRE(!elements_in(type, bytes + 1));
    const bool whole = elements % std::ssize(entries) == 0;
    REQUIRE(copies_in(type, bytes).value_or(-1) == (whole ? elements / std::ssize(entries) : -1));
  });
}

TEST_CASE("external32 reverses each number of a derived type") {
  for_random_types(500, [](Trial& trial) {
    Bytes memory = trial.random.noise(trial.span);
    const Bytes packed = trial.gather(memory);
    Bytes expected = packed;
    for (auto number = expected.begin(); number != expected.end();) {
      for (const auto& entry : trial.sample.map.entries) {
        const BasicInfo& info = info_of(entry.basic);
        const int width = info.family == Family::complex ? info.size / 2 : info.size;
        for (int done = 0; done < info.size; done += width, number += width) {
          std::reverse(number, number + width);
        }
      }
    }
    Bytes external(external_size(trial.count, trial.type()));
    pack_external(trial.buffer(memory), trial.count, trial.type(), external.data());
    REQUIRE(external == expected);

    if (trial.overlaps()) return;
    const Bytes before = trial.random.noise(trial.span);
    Bytes target = before;
    unpack_external(external.data(), trial.buffer(target), trial.count, trial.type());
    REQUIRE(target == trial.scattered(before, packed, 0, trial.size()));
  });
}

TEST_CASE("a reduction over a derived type leaves its gaps alone") {
  const auto [basic, op] = GENERATE(table<Basic, Builtin>({{Basic::int_, Builtin::sum},
                                                           {Basic::short_int, Builtin::maxloc},
                                                           {Basic::int_, Builtin::replace}}));
  const auto check = [basic = basic, op = op](Trial& trial) {
    if (trial.overlaps()) return;
    REQUIRE(can_reduce(op, trial.type()));
    Bytes a = trial.random.noise(trial.span);
    Bytes b = trial.random.noise(trial.span);
    const Bytes left = trial.gather(a);
    Bytes result = op == Builtin::replace ? left : trial.gather(b);
    const Type& item = predefined(basic);
    for (Count at = 0; op != Builtin::replace && at < trial.size(); at += item.size()) {
      std::array<int, 2> x{};
      std::array<int, 2> y{};
      unpack(item, x.data(), 0, &left[at], item.size());
      unpack(item, y.data(), 0, &result[at], item.size());
      find_kernel(op, basic)(x.data(), y.data(), y.data(), 1);
      pack(item, y.data(), 0, &result[at], item.size());
    }
    Bytes third = trial.random.noise(trial.span);
    Bytes& out = *std::array{&a, &b, &third}[trial.random.between(0, 2)];
    const Bytes expected = trial.scattered(out, result, 0, trial.size());
    reduce(op, trial.buffer(a), trial.buffer(b), trial.buffer(out), trial.count, trial.type());
    REQUIRE(out == expected);
  };
  for_random_types(400, check, basic);
}

TEST_CASE("padding, markers and empty members set the extent") {
  const TypeRef real = &predefined(Basic::double_);
  const TypeRef padded = make_struct({1, 1}, {0, 8}, {real, &byte_type()});
  const auto extent = [](const Counts& places, const TypeRef& first, const TypeRef& second) {
    return make_struct({1, 1}, places, {first, second})->extent();
  };
  CHECK(padded->extent() == 16);
  CHECK(make_hvector(2, 1, 5, int_type())->extent() == 12);
  CHECK(extent({0, 1}, &byte_type(), padded) == 24);
  CHECK(extent({0, 40}, &int_type(), make_contiguous(0, *real)) == 40);
  CHECK(extent({0, 40}, make_resized(int_type(), 0, 6), real) == 6);
  CHECK(extent({0, 3}, real, &predefined(Basic::ub)) == 3);
  CHECK(extent({8, 4}, &int_type(), &predefined(Basic::ub)) == -4);
  CHECK(extent({8, 40}, &int_type(), &predefined(Basic::lb)) == -28);
  CHECK(make_struct({1, 0}, {0, 40}, {&int_type(), real})->extent() == 4);
}

TEST_CASE("blocks of every size are copied whole") {
  Generator random(1);
  for (Count size = 1; size <= 300; ++size) {
    const Bytes memory = random.noise(7 * (size + 3));
    Bytes expected;
    for (auto block = memory.begin(); block != memory.end(); block += size + 3) {
      expected.insert(expected.end(), block, block + size);
    }
    Bytes packed(expected.size());
    pack(*make_vector(7, size, size + 3, byte_type()), memory.data(), 0, packed.data(), 7 * size);
    REQUIRE(packed == expected);
  }
}

TEST_CASE("columns pack into the transposed matrix") {
  constexpr int rows = 300;
  constexpr int columns = 21;
  std::vector<int> matrix(std::size_t{rows} * columns);
  std::iota(matrix.begin(), matrix.end(), 0);
  std::vector<int> expected;
  for (int i = 0; i < rows * columns; ++i) expected.push_back(i % rows * columns + i / rows);
  const TypeRef column = make_resized(*make_vector(rows, 1, columns, int_type()), 0, sizeof(int));
  std::vector<int> packed(matrix.size());
  std::vector<int> unpacked(matrix.size());
  pack(*column, matrix.data(), 0, packed.data(), columns * column->size());
  unpack(*column, unpacked.data(), 0, packed.data(), columns * column->size());
  CHECK(packed == expected);
  CHECK(unpacked == matrix);
}

TEST_CASE("regular types compile to one step") {
  Counts every_third(1000);
  std::generate(every_third.begin(), every_third.end(), [next = 0]() mutable { return next += 3; });
  const TypeRef face = make_subarray({64, 64, 64}, {64, 64, 1}, {0, 0, 5}, Order::c, int_type());
  for (const TypeRef& type : {face, make_indexed_block(1, every_third, int_type())}) {
    REQUIRE(type->program().steps().size() == 1);
    CHECK(type->program().steps()[0].body == nullptr);
  }
  every_third[500] = -7;
  CHECK(make_indexed_block(1, every_third, int_type())->program().table()->places.size() == 1000);
}

TEST_CASE("random types reach each kind of table") {
  std::array<int, 4> seen{};
  for_random_types(1200, [&](Trial& trial) {
    if (const auto* table = trial.type().program().table()) {
      ++seen[(table->starts != nullptr ? 2 : 0) + (table->entry.body != nullptr ? 1 : 0)];
    }
  });
  CAPTURE(seen);
  CHECK(std::ranges::min(seen) >= 3);
}

TEST_CASE("a long list is refused for what a short one is") {
  const auto with = [](Count length, Count place) {
    Counts lengths(40, 1);
    Counts places(40, -5);
    lengths[33] = length;
    places[33] = place;
    return [=] { make_indexed(lengths, places, int_type()); };
  };
  require_error(Kind::arg, "length -2 of block 33", with(-2, 0));
  require_error(Kind::arg, "64 bits", with(1, (Count{1} << 61) - 1));
  require_error(Kind::arg, "64 bits", with(1, INT64_MIN));
  require_error(Kind::arg, "64 bits", with(INT64_MAX, 0));
  CHECK(!error_of(with(0, INT64_MAX)));
}

TEST_CASE("the cursor seeks in a type of terabytes") {
  constexpr Count rows = Count{1} << 40;
  const std::array<int, 3> values{10, 11, 12};
  const TypeRef ends = make_vector(2, 1, 2, int_type());
  const TypeRef again_and_again = make_hvector(rows, 1, 0, *ends);
  REQUIRE(again_and_again->size() == 8 * rows);
  std::array<int, 3> out{};
  pack(*again_and_again, values.data(), 8 * rows - 12, out.data(), 12);
  CHECK(out == std::array{12, 10, 12});
  CHECK(elements_in(*again_and_again, 8 * rows - 4) == 2 * rows - 1);

  std::array<Run, 2> room{};
  const TypeRef wide = make_vector(3, rows, -2 * rows, int_type());
  REQUIRE(list_runs(*wide, 4 * rows + 1, 8 * rows - 1, room).size() == 2);
  CHECK(Counts{room[0].displacement, room[0].length, room[1].displacement, room[1].length} ==
        Counts{1 - 8 * rows, 4 * rows - 1, -16 * rows, 4 * rows});
  CHECK(list_runs(*make_vector(rows, 1, 2, int_type()), 0, 4 * rows, room).size() == 2);
}

TEST_CASE("a type that uses another twice shares it") {
  TypeRef type = &byte_type();
  for (int level = 0; level < 60; ++level) type = make_struct({1, 1}, {0, 2}, {type, type});
  REQUIRE(type->size() == Count{1} << 60);
  Bytes memory(121);
  std::iota(memory.begin(), memory.end(), 0);
  Bytes last(2);
  pack(*type, memory.data(), type->size() - 2, last.data(), 2);
  CHECK(last == Bytes{118, 120});
}

TEST_CASE("what overflows is refused, and what only seems to is not") {
  constexpr Count huge = Count{1} << 62;
  const Type& old = int_type();
  const TypeRef flat = make_resized(old, 0, 0);
  require_error(Kind::count, "64 bits", [&] { make_contiguous(huge, *flat); });
  require_error(Kind::count, "64 bits", [&] { make_vector(huge, huge, 0, *flat); });
  require_error(Kind::count, "64 bits", [&] { packed_size(huge, old); });
  require_error(Kind::count, "64 bits", [&] { bytes_of_elements(old, huge); });
  require_error(Kind::arg, "64 bits", [&] { make_vector(2, 1, huge, old); });
  require_error(Kind::arg, "64 bits", [&] { make_hindexed({1, 1}, {-huge, huge}, old); });
  require_error(Kind::arg, "64 bits", [&] { make_hindexed({1}, {INT64_MAX}, old); });
  require_error(Kind::arg, "64 bits", [&] { make_resized(old, huge, huge); });
  require_error(Kind::arg, "64 bits", [&] { footprint(3, *make_resized(old, 0, huge)); });
  require_error(Kind::arg, "64 bits", [&] { make_subarray({huge}, {1}, {0}, Order::c, old); });
  require_error(Kind::arg, "out of reach", [&] { list_runs(old, huge, huge, {}); });

  CHECK(make_vector(1, 1, huge, old)->extent() == 4);
  CHECK(make_vector(huge, 0, huge, old)->extent() == 0);
  CHECK(make_contiguous(huge, *make_contiguous(0, old))->size() == 0);
  CHECK(make_darray(1, 0, std::array{Spread{5, Distribution::cyclic, huge, 1}}, Order::c, old)
            ->size() == 20);
}

TEST_CASE("a bad argument is named") {
  const Type& old = int_type();
  const auto darray = [&](Count processes, Count rank, Spread spread) {
    return [=, &old] { make_darray(processes, rank, {&spread, 1}, Order::c, old); };
  };
  require_error(Kind::count, "count -3", [&] { make_contiguous(-3, old); });
  require_error(Kind::arg, "length -2", [&] { make_vector(1, -2, 1, old); });
  require_error(Kind::arg, "length -2 of block 1", [&] { make_indexed({1, -2}, {0, 0}, old); });
  require_error(Kind::arg, "0 dimensions", [&] { make_subarray({}, {}, {}, Order::c, old); });
  require_error(Kind::arg, "start 3", [&] { make_subarray({4}, {2}, {3}, Order::c, old); });
  require_error(Kind::arg, "rank 2", darray(2, 2, {8, Distribution::block, {}, 2}));
  require_error(Kind::arg, "multiply to 3", darray(3, 0, {8, Distribution::block, {}, 2}));
  require_error(Kind::arg, "2 blocks of 3", darray(2, 0, {8, Distribution::block, 3, 2}));
  require_error(Kind::arg, "block size 0", darray(2, 0, {8, Distribution::cyclic, 0, 2}));
  require_error(Kind::arg, "not distributed", darray(2, 0, {8, Distribution::none, {}, 2}));
  require_error(Kind::arg, "precision 34", [] { fortran_real(34, {}); });
  require_error(Kind::arg, "MPI_UNDEFINED", [] { fortran_complex({}, {}); });
  require_error(Kind::arg, "range 39", [] { fortran_integer(39); });
  require_error(Kind::arg, "size 3", [] { match_size(TypeClass::real, 3); });
}

TEST_CASE("Fortran kinds and pairs are found") {
  CHECK(fortran_real(6, 37).basic() == Basic::real4);
  CHECK(fortran_real({}, 38).basic() == Basic::real8);
  CHECK(fortran_real(16, {}).basic() == Basic::long_double);
  CHECK(fortran_complex(15, 307).size() == 16);
  CHECK(fortran_integer(9).size() == 4);
  CHECK(fortran_integer(10).size() == 8);
  CHECK(&fortran_real(5, {}) == &fortran_real(5, {}));
  CHECK(&fortran_real(5, {}) != &fortran_real(6, {}));
  CHECK(match_size(TypeClass::complex, 16) == Basic::complex16);
  CHECK(pair_of(predefined(Basic::short_), int_type()) == Basic::short_int);
  CHECK(!pair_of(int_type(), predefined(Basic::short_)));
}

}  // namespace
}  // namespace weft::test
