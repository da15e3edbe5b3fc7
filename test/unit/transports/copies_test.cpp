// How shared memory chooses to copy long messages.

#include <catch2/catch.hpp>
#include <random>

#include "transports/shm/long_copies.hpp"

namespace weft::shm {
namespace {

using namespace std::chrono_literals;

TEST_CASE("one vote makes an exchange direct, unless direct copies fail", "[copies]") {
  constexpr Count bytes = 1 << 20;
  SingleCopyChoice choice;
  Copier in;  // never timed, so streaming looks free
  Copier out;
  const auto most_go_directly = [&](Count length, Copier* outgoing) {
    int direct = 0;
    for (int message = 0; message < 1000; ++message) {
      direct += choice.prefers_direct(length, in, outgoing) ? 1 : 0;
    }
    return direct > 500;
  };
  choice.note_read(bytes, 1ns);
  choice.note_read(4 * bytes, 1ns);
  CHECK_FALSE(most_go_directly(bytes, &out));

  choice.note_vote(bytes, true);
  CHECK(most_go_directly(bytes, &out));
  CHECK_FALSE(most_go_directly(bytes, nullptr));
  CHECK_FALSE(most_go_directly(4 * bytes, &out));
  // Otherwise two peers would keep each other's votes alive for ever.
  CHECK_FALSE(choice.favours_direct_exchange(bytes, in, out));

  choice.note_failure(bytes);
  CHECK_FALSE(most_go_directly(bytes, &out));
}

TEST_CASE("a direct copy that is far slower than a stream is seldom tried, whatever the vote",
          "[copies]") {
  constexpr Count bytes = 1 << 20;
  const bool oversubscribed = GENERATE(false, true);
  const auto for_each_byte = GENERATE(1e-6F * 1ns, 1e6F * 1ns);
  std::vector<std::byte> from(32768);
  std::vector<std::byte> to(from.size());
  Copier copier;
  for (int piece = 0; piece < 16; ++piece)
    copier.copy(to.data(), raw_bytes(from.data(), std::ssize(from)), 0, std::ssize(from));
  REQUIRE(copier.cost() > 0);

  SingleCopyChoice choice(oversubscribed);
  choice.note_read(bytes, for_each_byte);
  choice.note_vote(bytes, true);
  int direct = 0;
  for (int message = 0; message < 1000; ++message)
    direct += choice.prefers_direct(bytes, copier, &copier) ? 1 : 0;
  CHECK((for_each_byte < 1ns ? direct > 900 : direct > 0 && direct < 10));
}

TEST_CASE("ranks that exchange bear slower direct copies, so as to choose alike", "[copies]") {
  constexpr Count bytes = 1 << 20;
  const auto [slowdown, vote, exchange, direct_of_20] = GENERATE(table<float, bool, bool, int>({
      {5, false, false, 1},
      {5, false, true, 5},
      {2.5F, false, true, 5},
      {2.5F, true, true, 18},
      {5, true, true, 5},
  }));
  std::vector<std::byte> from(32768);
  std::vector<std::byte> to(from.size());
  Copier copier;
  copier.copy(to.data(), raw_bytes(from.data(), std::ssize(from)), 0, std::ssize(from));

  SingleCopyChoice choice;
  CHECK_FALSE(choice.prefers_direct(4 * bytes, copier, nullptr));  // warms the pool
  CHECK_FALSE(choice.favours_direct_exchange(bytes, copier, copier));
  choice.note_read(bytes, slowdown * 2 * copier.cost() * 1ns);
  choice.note_vote(bytes, vote);
  int direct = 0;
  for (int message = 0; message < 20; ++message)
    direct += choice.prefers_direct(bytes, copier, exchange ? &copier : nullptr) ? 1 : 0;
  CHECK(direct == direct_of_20);
}

TEST_CASE("a flood is 10 MiB for each shared core, and ebbs when no stream is open", "[copies]") {
  Flood flood;
  flood.begin_stream(1 << 20, false);
  flood.begin_stream(2 << 20, true);
  CHECK_FALSE(flood.overflows(2));
  CHECK(flood.overflows(3));
  flood.end_stream();
  flood.begin_stream(1, false);
  CHECK(flood.overflows(2));
  flood.end_stream();
  flood.end_stream();
  flood.begin_stream(1 << 20, false);
  CHECK_FALSE(flood.overflows(8));
  flood.begin_stream(1 << 30, false);
  CHECK_FALSE(flood.overflows(1));
}

TEST_CASE("doomed pieces arrive like any others", "[copies]") {
  constexpr Count piece = 5001;
  std::vector<std::byte> from(20 * piece);
  std::mt19937 random(4);
  std::ranges::generate(from, [&] { return static_cast<std::byte>(random()); });
  std::vector<std::byte> to(from.size());
  Copier copier;
  for (Count at = 0; at < std::ssize(from); at += piece) {
    copier.copy(&to[at], raw_bytes(from.data(), std::ssize(from)), at, piece, true);
  }
  CHECK((to == from));
}

}  // namespace
}  // namespace weft::shm
