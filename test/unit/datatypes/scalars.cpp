#include "datatypes/scalars.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <complex>
#include <limits>

#include "datatypes/external.hpp"
#include "datatypes/reduce.hpp"
#include "test/unit/datatypes/model.hpp"

namespace weft::test {
namespace {

using Unsigned128 = unsigned __int128;
using enum Builtin;

// The operands and the right answers of one operation, each as the bytes of an item.
struct Table {
  std::vector<Bytes> a;
  std::vector<Bytes> b;
  std::vector<Bytes> result;
};

template <class T>
Bytes bytes_of(T value) {
  Bytes bytes(sizeof value);
  store(value, bytes.data());
  return bytes;
}

Bytes joined(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// An array that starts at an odd address and has a guard byte at each end.
Bytes array_of(const std::vector<Bytes>& items, std::size_t count) {
  Bytes array{0x5a};
  for (std::size_t i = 0; i < count; ++i) {
    const Bytes& item = items[i % items.size()];
    array.insert(array.end(), item.begin(), item.end());
  }
  return joined(std::move(array), {0x5a});
}

// Runs every form of a kernel, at counts that take every path through a vector loop.
void check_kernel(Builtin op, Basic basic, const Table& table) {
  for (const std::size_t count : {0, 1, 7, 67, 255}) {
    REQUIRE(table.a.size() <= 255);
    const Bytes a = array_of(table.a, count);
    const Bytes b = array_of(table.b, count);
    const Bytes expected = array_of(table.result, count);
    for (int isa = 0; isa <= static_cast<int>(best_isa()); ++isa) {
      INFO(name_of(op) << " of " << count << " " << info_of(basic).name << ", ISA " << isa);
      const Kernel kernel = find_kernel(op, basic, static_cast<Isa>(isa));
      REQUIRE(kernel != nullptr);
      Bytes apart = array_of({Bytes(table.a[0].size())}, count);
      Bytes over_a = a;
      Bytes over_b = b;
      kernel(&a[1], &b[1], &apart[1], static_cast<Count>(count));
      kernel(&over_a[1], &b[1], &over_a[1], static_cast<Count>(count));
      kernel(&a[1], &over_b[1], &over_b[1], static_cast<Count>(count));
      REQUIRE(apart == expected);
      REQUIRE(over_a == expected);
      REQUIRE(over_b == expected);
    }
  }
}

// Tries every pair of `values`. `combine` gives nothing for a pair that has no one right answer.
template <class T, class Combine, class Encode>
void check_pairs(Builtin op, Basic basic, const std::vector<T>& values, Combine combine,
                 Encode encode) {
  Table table;
  for (const T& a : values) {
    for (const T& b : values) {
      const std::optional<T> result = combine(a, b);
      if (!result) continue;
      table.a.push_back(encode(a));
      table.b.push_back(encode(b));
      table.result.push_back(encode(*result));
    }
  }
  check_kernel(op, basic, table);
}

void check_integer(Builtin op, const BasicInfo& info) {
  const Unsigned128 top = Unsigned128{1} << (8 * info.size - 1);
  const Unsigned128 ones = top - 1 + top;
  const Unsigned128 sign = info.family == Family::signed_integer ? top : 0;
  const auto combine = [&](Unsigned128 a, Unsigned128 b) -> Unsigned128 {
    const bool below = (a ^ sign) < (b ^ sign);
    if (op == max || op == min) return below == (op == min) ? a : b;
    if (op == sum) return a + b;
    if (op == prod) return a * b;
    if (op == land || op == lor || op == lxor) {
      const int truths = (a != 0 ? 1 : 0) + (b != 0 ? 1 : 0);
      return (op == lor ? truths > 0 : truths == (op == land ? 2 : 1)) ? 1 : 0;
    }
    if (op == band) return a & b;
    return op == bor ? a | b : a ^ b;
  };
  const auto encode = [&](Unsigned128 value) {
    Bytes bytes = bytes_of(value);
    bytes.resize(info.size);
    return bytes;
  };
  const std::vector<Unsigned128> values{0, 1, 2, ones / 3, top - 1, top, top + 1, ones - 1, ones};
  check_pairs(op, info.basic, values, combine, encode);
}

// `Wider` is where T's arithmetic is done.
template <class T, class Wider>
void check_floating(Builtin op, const BasicInfo& info, Wider largest, Wider smallest) {
  const auto infinity = static_cast<Wider>(INFINITY);
  const auto encode = [](Wider value) { return bytes_of(static_cast<T>(value)); };
  if (info.family == Family::complex || info.family == Family::long_complex) {
    using Complex = std::pair<Wider, Wider>;
    const auto combine = [&](Complex a, Complex b) -> std::optional<Complex> {
      const auto [p, q] = a;
      const auto [r, s] = b;
      return op == sum ? Complex{p + r, q + s} : Complex{p * r - q * s, p * s + q * r};
    };
    const std::vector<Complex> values{{0, 0}, {0, 1}, {-3, 4}, {0.5, -7}, {smallest, -smallest}};
    return check_pairs(op, info.basic, values, combine,
                       [&](Complex z) { return joined(encode(z.first), encode(z.second)); });
  }
  const auto combine = [&](Wider a, Wider b) -> std::optional<Wider> {
    if (op == max) return a > b ? a : b;
    if (op == min) return a < b ? a : b;
    const Wider result = op == sum ? a + b : a * b;
    return result >= -infinity ? std::optional(result) : std::nullopt;
  };
  const std::vector<Wider> values{0,
                                  -Wider{0},
                                  1,
                                  -3,
                                  0.75,
                                  largest,
                                  -largest,
                                  smallest,
                                  infinity,
                                  -infinity,
                                  static_cast<Wider>(NAN)};
  check_pairs(op, info.basic, values, combine, encode);
}

template <class T, class Like = T>
void check_floating(Builtin op, const BasicInfo& info) {
  using Limits = std::numeric_limits<Like>;
  check_floating<T, T>(op, info, Limits::max(), Limits::denorm_min());
}

template <class Value, class Index = int>
void check_location(Builtin op, Basic basic) {
  struct Pair {
    Value value;
    Index index;
  };
  using Limits = std::numeric_limits<Value>;
  std::vector<Pair> values;
  for (const Value value : {Limits::lowest(), Value{-1}, Value{0}, Limits::max()}) {
    for (const int index : {INT32_MIN, 3, 1 << 30}) values.push_back({value, Index(index)});
  }
  const auto combine = [&](Pair a, Pair b) {
    if (a.value == b.value) return Pair{a.value, std::min(a.index, b.index)};
    return (a.value < b.value) == (op == minloc) ? a : b;
  };
  check_pairs(op, basic, values, combine, [](Pair pair) {
    Bytes bytes(sizeof pair);
    store(pair.value, bytes.data());
    store(pair.index, bytes.data(), offsetof(Pair, index));
    return bytes;
  });
}

void check_pair(Builtin op, Basic basic) {
  if (basic == Basic::float_int) return check_location<float>(op, basic);
  if (basic == Basic::double_int) return check_location<double>(op, basic);
  if (basic == Basic::long_int) return check_location<long>(op, basic);
  if (basic == Basic::short_int) return check_location<short>(op, basic);
  if (basic == Basic::long_double_int) return check_location<long double>(op, basic);
  if (basic == Basic::two_real) return check_location<float, float>(op, basic);
  if (basic == Basic::two_double_precision) return check_location<double, double>(op, basic);
  check_location<int>(op, basic);
}

void check(Builtin op, const BasicInfo& info) {
  switch (info.family) {
    case Family::real:
    case Family::complex: {
      const int size = info.family == Family::real ? info.size : info.size / 2;
      if (size == 2) return check_floating<Half, float>(op, info, 65504, 0x1p-24F);
      if (size == 4) return check_floating<float>(op, info);
      if (size == 8) return check_floating<double>(op, info);
      return check_floating<Quad, long double>(op, info);
    }
    case Family::long_real:
    case Family::long_complex:
      return check_floating<long double>(op, info);
    case Family::brain_real:
      return check_floating<BrainFloat, float>(op, info, 0x1.fep127F, 0x1p-133F);
    case Family::pair:
      return check_pair(op, info.basic);
    default:
      return check_integer(op, info);
  }
}

std::vector<Builtin> operations_for(const BasicInfo& info) {
  switch (info.family) {
    case Family::signed_integer:
    case Family::unsigned_integer:
    case Family::byte:
      return {max, min, sum, prod, land, lor, lxor, band, bor, bxor};
    case Family::logical:
      return {land, lor, lxor};
    case Family::real:
    case Family::long_real:
    case Family::brain_real:
      return {max, min, sum, prod};
    case Family::complex:
    case Family::long_complex:
      return {sum, prod};
    case Family::pair:
      if (info_of(info.value).family == Family::complex) return {};
      return {minloc, maxloc};
    default:
      return {};
  }
}

template <class T>
void check_external(Basic basic, T value, const Bytes& expected) {
  INFO(info_of(basic).name);
  const Type& type = predefined(basic);
  Bytes external(external_size(1, type));
  pack_external(&value, 1, type, external.data());
  CHECK(external == expected);
  T back{};
  unpack_external(expected.data(), &back, 1, type);
  CHECK(back == value);
}

TEST_CASE("every kernel is right on its type's extreme values, on every instruction set") {
  for (std::size_t basic = 0; basic < basic_count; ++basic) {
    const BasicInfo& info = info_of(static_cast<Basic>(basic));
    const auto defined = operations_for(info);
    for (std::size_t i = 0; i < builtin_count; ++i) {
      const auto op = static_cast<Builtin>(i);
      INFO(name_of(op) << " of " << info.name);
      const bool is_defined = std::ranges::count(defined, op) > 0;
      REQUIRE((find_kernel(op, info.basic) != nullptr) == is_defined);
      if (is_defined) check(op, info);
    }
  }
}

// Ranks must get the same bits, wherever their buffers lie.
template <class T, class Bits>
void check_any_alignment(Basic basic) {
  const auto nan = [](Bits payload) {
    return std::bit_cast<T>(std::bit_cast<Bits>(std::numeric_limits<T>::quiet_NaN()) | payload);
  };
  const std::array<T, 5> values{nan(1), -nan(2), T{0}, -T{0}, T{1.5}};
  constexpr std::size_t most = 75;
  std::array<T, most> a{};
  std::array<T, most> b{};
  for (std::size_t i = 0; i < most; ++i) a[i] = values[i % 5], b[i] = values[(i + 1 + i / 5) % 5];
  for (int isa = 0; isa <= static_cast<int>(best_isa()); ++isa) {
    for (const Builtin op : {max, min, sum, prod}) {
      const Kernel kernel = find_kernel(op, basic, static_cast<Isa>(isa));
      for (std::size_t count = 0; count <= most; ++count) {
        CAPTURE(isa, name_of(op), count);
        std::array<T, most> expected = b;
        kernel(a.data(), b.data(), expected.data(), static_cast<Count>(count));
        for (std::size_t i = 0; i < count && (op == max || op == min); ++i) {
          const T chosen = (op == max ? a[i] > b[i] : a[i] < b[i]) ? a[i] : b[i];
          if (std::bit_cast<Bits>(expected[i]) != std::bit_cast<Bits>(chosen)) FAIL(i);
        }
        for (std::size_t shift = 0; shift < 16; ++shift) {
          alignas(64) std::array<T, most + 16> room{};
          std::ranges::copy(b, &room[shift]);
          kernel(a.data(), &room[shift], &room[shift], static_cast<Count>(count));
          REQUIRE(std::memcmp(&room[shift], expected.data(), sizeof expected) == 0);
        }
      }
    }
  }
}

TEST_CASE("NaNs and signed zeros give the same bits at any alignment") {
  check_any_alignment<float, std::uint32_t>(Basic::float_);
  check_any_alignment<double, std::uint64_t>(Basic::double_);
}

TEST_CASE("arithmetic needs one predefined type") {
  const TypeRef mixed =
      make_struct({1, 1}, {0, 4}, {&predefined(Basic::int_), &predefined(Basic::float_)});
  CHECK(!can_reduce(sum, *mixed));
  CHECK(can_reduce(replace, *mixed));
  CHECK(can_reduce(sum, fortran_real(15, {})));
}

TEST_CASE("bfloat16 rounds to even and keeps a NaN") {
  CHECK(float{BrainFloat(257.0F)} == 256.0F);
  CHECK(float{BrainFloat(259.0F)} == 260.0F);
  CHECK(float{BrainFloat(257.01F)} == 258.0F);
  CHECK(std::isnan(float{BrainFloat(std::bit_cast<float>(0x7f800001))}));
}

TEST_CASE("external32 has the standard's bytes") {
  const Bytes minus_one_and_a_half = joined({0xbf, 0xff, 0x80}, Bytes(13));
  check_external<short>(Basic::short_, -2, {0xff, 0xfe});
  check_external(Basic::int_, 0x01020304, {1, 2, 3, 4});
  check_external<long>(Basic::long_, INT32_MIN, {0x80, 0, 0, 0});
  check_external<unsigned long>(Basic::unsigned_long, UINT32_MAX, {0xff, 0xff, 0xff, 0xff});
  check_external(Basic::long_long, 258LL, {0, 0, 0, 0, 0, 0, 1, 2});
  check_external(Basic::wchar, L'\ufffd', {0xff, 0xfd});
  check_external(Basic::c_bool, true, {1});
  check_external(Basic::double_, -2.0, {0xc0, 0, 0, 0, 0, 0, 0, 0});
  check_external(Basic::long_double, -1.5L, minus_one_and_a_half);
  check_external(Basic::c_float_complex, std::complex(1.0F, -2.0F),
                 {0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0});
  check_external(Basic::c_long_double_complex, std::complex(0.0L, -1.5L),
                 joined(Bytes(16), minus_one_and_a_half));
  check_external(Basic::long_int, std::pair(-1L, 7), {0xff, 0xff, 0xff, 0xff, 0, 0, 0, 7});
}

TEST_CASE("external32 refuses a value that it would cut short") {
  const auto [basic, value] = GENERATE(table<Basic, long>({{Basic::long_, 2147483648},
                                                           {Basic::long_, -2147483649},
                                                           {Basic::unsigned_long, 4294967296},
                                                           {Basic::wchar, 65536}}));
  const auto error = error_of([basic = basic, value = value] {
    int out = 0;
    pack_external(&value, 1, predefined(basic), &out);
  });
  REQUIRE(error);
  CHECK(error->kind() == TypeError::Kind::conversion);
  CHECK_THAT(error->what(), Catch::StartsWith(std::to_string(value)));
}

}  // namespace
}  // namespace weft::test
