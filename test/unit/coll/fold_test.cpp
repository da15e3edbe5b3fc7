#include "core/coll/fold.hpp"

#include <catch2/catch.hpp>
#include <cstring>
#include <vector>

#include "core/coll/runner.hpp"
#include "test/unit/fake_network.hpp"
#include "test/unit/predefined.hpp"

namespace weft::coll {
namespace {

// The minimum of two zeros is the right operand, so the sign of each shows the order.
std::vector<double> operand(Count count, double zero, double scale) {
  std::vector<double> values(count);
  for (Count i = 0; i < count; ++i) {
    values[i] = i % 3 == 0 ? zero : scale * static_cast<double>(i % 7 - 3);
  }
  return values;
}

TEST_CASE("a reduction gives the same bits wherever its arriving operand is cut") {
  constexpr Count count = 1000;
  constexpr Count bytes = count * sizeof(double);
  const Count piece = GENERATE(8, 800, 1004, 8000);
  const Count skipped = GENERATE(-1, 0, 1600);
  const bool arrives_left = GENERATE(false, true);
  const bool onto_buffer = GENERATE(false, true);
  const Reduction how{&testing::op_of(Builtin::min), &testing::datatype_of(Basic::double_)};
  const std::vector<double> theirs = operand(count, 0.0, 1);
  std::vector<double> mine = operand(count, -0.0, -2);
  std::vector<double> expected(count);
  how.op->apply((arrives_left ? theirs : mine).data(), (arrives_left ? mine : theirs).data(),
                expected.data(), count, *how.datatype);

  std::vector<double> buffer(count, 99);
  std::vector<double>& out = onto_buffer ? buffer : mine;
  Fold fold({how, buffer.data(), (arrives_left ? buffer : mine).data(),
             (arrives_left ? mine : buffer).data(), out.data(), count});
  for (Count at = 0; at < bytes; at += piece) {
    const auto part = std::as_bytes(std::span(theirs)).subspan(at, std::min(piece, bytes - at));
    if (at == skipped || !fold.take(at, part)) {
      std::memcpy(displace(buffer.data(), at), part.data(), part.size());
    }
  }
  const Arrival& rest = fold.rest();
  if (piece % 8 == 0 && skipped < 0) CHECK(rest.count == 0);
  how.op->apply(rest.left, rest.right, rest.out, rest.count, *how.datatype);
  CHECK(std::ranges::equal(std::as_bytes(std::span(out)), std::as_bytes(std::span(expected))));
}

TEST_CASE("a blocking reduction takes whole items from their packets, and copies the rest") {
  constexpr Count bytes = 60000;
  const Reduction how{&testing::op_of(Builtin::sum),
                      &testing::datatype_of(GENERATE(Basic::unsigned_char, Basic::int_))};
  const std::vector<unsigned char> theirs(bytes, 3);
  const std::vector<unsigned char> mine(bytes, 4);
  int folds = 0;
  for (unsigned seed = 0; seed < 64; ++seed) {
    testing::FakeNetwork network(2, seed);
    Send send;
    send.start(network.teams[1], 0, 7, raw_bytes(theirs.data(), bytes));
    while (!network.engine(1).drained()) network.turn(1);

    std::vector<unsigned char> buffer(bytes, 99);
    std::vector<unsigned char> out(bytes);
    Runner runner({Route{network.teams.data(), 7}, Route{}});
    runner.reduce_round(
        Side::own, 1,
        {how, buffer.data(), mine.data(), buffer.data(), out.data(), bytes / how.type().size()});
    CHECK(runner.take_error() == nullptr);
    CHECK(std::ranges::count(out, 7) == bytes);
    folds += buffer.front() == 99 ? 1 : 0;
  }
  CHECK(folds > 0);
}

}  // namespace
}  // namespace weft::coll
