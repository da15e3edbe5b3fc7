// The requests that are made of sends and receives, and the waits of several threads.

#include <catch2/catch.hpp>
#include <thread>

#include "core/p2p/request/exchange.hpp"
#include "core/p2p/request/generalized.hpp"
#include "core/p2p/request/partitioned.hpp"
#include "core/p2p/request/persistent.hpp"
#include "core/p2p/request/probe.hpp"
#include "core/p2p/request/send_buffer.hpp"
#include "test/unit/fake_network.hpp"

namespace weft::requests_test {
namespace {

using namespace std::chrono_literals;
using testing::FakeNetwork;

Data data_of(std::string& text) { return raw_bytes(text.data(), std::ssize(text)); }

ErrorClass class_thrown_by(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.error_class();
  }
  return ErrorClass::success;
}

TEST_CASE("persistent requests take what their buffers hold at each start") {
  FakeNetwork network(2, 1);
  std::string out(GENERATE(10, 100000), 'a');
  std::string in(out.size(), ' ');
  PersistentSend send(network.teams[0], {1, 5, data_of(out)}, SendMode::standard);
  PersistentReceive receive(network.teams[1], {0, 5, data_of(in)});
  int actions = 0;
  PersistentAction action([&] { ++actions; });
  for (const char letter : {'b', 'c'}) {
    std::ranges::fill(out, letter);
    for (Request* request : std::array<Request*, 3>{&receive, &send, &action}) request->activate();
    CHECK(class_thrown_by([&] { send.activate(); }) == ErrorClass::request);
    network.settle();
    for (Request* request : std::array<Request*, 3>{&receive, &send, &action}) {
      REQUIRE(request->done());
      request->deactivate();
    }
    CHECK((in == out));
  }
  CHECK(actions == 2);
}

TEST_CASE("partitioned requests pair up in order, and send once every partition is ready") {
  FakeNetwork network(2, 2);
  std::array<std::string, 2> out{"first!", "second"};
  std::array<std::string, 2> in{"      ", "      "};
  PartitionedReceive first_receive(network.teams[1], {0, 7, data_of(in[0])}, 2);
  PartitionedReceive second_receive(network.teams[1], {0, 7, data_of(in[1])}, 2);
  std::deque<PartitionedSend> sends;
  for (std::string& text : out) {
    // Each sends a word at once, and may wait for that.
    sends.emplace_back(network.teams[0], Transfer{1, 7, data_of(text)}, 2).activate();
  }
  first_receive.activate();
  second_receive.activate();
  for (const int partition : {1, 0}) sends[1].mark_ready(partition);
  sends[0].mark_ready(0);
  CHECK(class_thrown_by([&] { sends[0].mark_ready(0); }) == ErrorClass::arg);
  CHECK(class_thrown_by([&] { sends[0].mark_ready(2); }) == ErrorClass::arg);
  network.settle();
  CHECK((second_receive.has_arrived(0) && !first_receive.has_arrived(0)));
  sends[0].mark_ready(1);
  network.settle();
  CHECK(in == out);
  CHECK(first_receive.status().tag == 7);
}

TEST_CASE("buffered sends hold their room until they have left") {
  FakeNetwork network(2, 3);
  const auto buffer = make_ref<SendBuffer>(nullptr, 250000);
  std::string text(100000, 'a');
  const auto send = [&] { buffer->send(network.teams[0], {1, 0, data_of(text)}); };
  send();
  send();
  CHECK(class_thrown_by(send) == ErrorClass::buffer);
  std::ranges::fill(text, 'b');
  const std::unique_ptr<Request> flushed = buffer->flush();
  for (int message = 0; message < 2; ++message) {
    CHECK_FALSE(flushed->done());
    Receive receive;
    receive.start(network.teams[1], 0, 0, data_of(text));
    network.settle();
    CHECK((text == std::string(100000, 'a')));
  }
  CHECK((flushed->done() && buffer->flush()->done()));
}

TEST_CASE("an exchange in place swaps two buffers") {
  FakeNetwork network(2, 4);
  std::array texts{std::string(100000, 'a'), std::string(100000, 'b')};
  std::deque<Exchange> exchanges;
  for (const int rank : {0, 1}) {
    const Transfer both{1 - rank, 3, data_of(texts[rank])};
    CHECK_FALSE(exchanges.emplace_back(network.teams[rank], both, both, Replace::yes).done());
  }
  network.settle();
  CHECK((exchanges[0].done() && exchanges[1].status().source == 0));
  CHECK((texts == std::array{std::string(100000, 'b'), std::string(100000, 'a')}));

  Receive result;
  exchange(network.teams[0], {0, 1, data_of(texts[0])}, {0, 1, data_of(texts[1])}, Replace::no,
           result);
  CHECK((result.status().bytes == 100000 && texts[1] == texts[0]));
}

TEST_CASE("a generalized request is freed once it is both complete and unwanted") {
  static int frees = 0;
  frees = 0;
  auto* request =
      new GeneralizedRequest({{[](UserFunction, Status& status) { status.tag = 9; }, {}},
                              {[](UserFunction) { ++frees; }, {}},
                              {}});
  Request::Table table;
  const Index index = request->publish(table, nullptr);
  request->query();
  CHECK(request->status().tag == 9);
  const bool frees_first = GENERATE(false, true);
  frees_first ? request->mark_freed() : request->mark_done();
  CHECK(frees == 0);
  frees_first ? request->mark_done() : request->mark_freed();
  CHECK((frees == 1 && table.find(index) == nullptr));
}

TEST_CASE("a bare context gives each message the tag that is asked for, and refuses the rest") {
  FakeNetwork network(1, 5);
  const Team& team = network.teams[0];
  std::string text = "bare";
  team.context().make_bare({ErrorClass::unsupported_operation, "it is bare"});
  send(team, 0, 1, data_of(text));
  CHECK(probe(team, 0, 8).tag == 8);
  CHECK(receive(team, 0, 9, data_of(text)).tag == 9);
  CHECK(class_thrown_by([&] { send(team, 0, 1, {}, SendMode::synchronous); }) ==
        ErrorClass::unsupported_operation);
  CHECK(class_thrown_by([&] { receive(team.on_lane(Lane::collective), 0, 1, {}); }) ==
        ErrorClass::unsupported_operation);
}

TEST_CASE("a long wait sleeps, and is shown to the monitor, which can end it") {
  struct Canceller final : Monitor {
    void inspect(const Stall& stall) override {
      const_cast<Request*>(stall.waits.at(0).requests.at(0))->cancel();
    }
    void hear(PeerId from, Signal signal) override { heard = from + signal.number; }
    std::uint32_t heard = 0;
  } monitor;
  FakeNetwork network(2, 6);
  network.engine(0).set_monitor(monitor);
  CHECK(receive(network.teams[0], 1, 0, {}).cancelled);
  network.engine(1).signal(0, {.number = 41});
  network.settle();
  CHECK(monitor.heard == 42);
}

// It is the engine that the program's calls drive, for as long as this lives.
struct Served : FakeNetwork {
  Served() : FakeNetwork(2, 7) {
    const Locked call(lock);
    lock.adopt();
    engine(0).serve_program(requests);
  }
  ~Served() {
    const Locked call(lock);
    engine(0).dismiss_progress_thread();
  }

  Request::Table requests;

  // Runs rank 1 alone.
  bool comes_true(const std::function<bool()>& test) {
    for (int turns = 0; turns < 30000; ++turns) {
      std::this_thread::sleep_for(1ms);
      const Locked call(lock);
      engine(1).progress(PollDepth::thorough);
      if (test()) return true;
    }
    return false;
  }
};

TEST_CASE("the progress thread delivers a detached send, and then ends") {
  Served network;
  std::string out(300000, 'a');
  std::string in(out.size(), ' ');
  Send send;
  Receive receive;
  receive.start(network.teams[1], 0, 0, data_of(in));
  {
    const Locked call(network.lock);
    send.start(network.teams[0], 1, 0, data_of(out));
    send.detach();
  }
  REQUIRE(network.comes_true([&] { return receive.done() && send.done(); }));
  CHECK((in == out));
  CHECK(network.comes_true([&] { return network.engine(0).progress_thread_id() == 0; }));
}

TEST_CASE("the progress thread moves a receive that the program has left pending") {
  Served network;
  std::string out(300000, 'a');
  std::string in(out.size(), ' ');
  Send send;
  Receive receive;
  {
    const Locked call(network.lock);
    receive.start(network.teams[0], 1, 0, data_of(in));
    receive.publish(network.requests, nullptr);
    network.engine(0).leave_pending(GENERATE(Overlap::eventually, Overlap::soon));
    send.start(network.teams[1], 0, 0, data_of(out));
  }
  REQUIRE(network.comes_true([&] { return receive.done() && send.done(); }));
  CHECK((in == out));
}

TEST_CASE("the engine lock keeps its owner and other threads apart") {
  EngineLock lock;
  constexpr long visits = 300;
  long total = 0;  // is changed in two steps, so that an overlap loses one
  const auto add = [&] { *static_cast<volatile long*>(&total) = total + 1; };
  std::atomic<bool> over = false;
  long owners = 0;
  long by_bias = 0;
  {
    const Locked call(lock);
    lock.adopt();
  }
  std::jthread visitor([&] {
    for (long visit = 0; visit < visits; ++visit) {
      std::this_thread::sleep_for(50us);
      lock.visit([&] {
        for (int turn = 0; turn < 1000; ++turn) add();
      });
    }
    over = true;
  });
  for (; !over; ++owners) {
    lock.try_by_bias() ? void(++by_bias) : lock.acquire();
    add();
    lock.release();
  }
  CHECK(total == owners + 1000 * visits);
  CHECK(by_bias > 0);
}

TEST_CASE("a signal handler's call neither waits for the engine lock nor gives it up") {
  EngineLock lock;
  {
    const Locked call(lock);
    lock.adopt();
  }
  std::atomic<bool> visited = false;
  REQUIRE(lock.try_by_bias());
  const std::jthread visitor([&] { lock.visit([&] { visited = true; }); });
  while (!lock.wanted()) std::this_thread::yield();
  lock.acquire();
  lock.release();
  std::this_thread::sleep_for(20ms);
  CHECK(!visited);
  lock.release_bias();
}

TEST_CASE("the progress thread leaves the tasks that call the program to it") {
  struct Noting final : Task {
    Noting(Engine& engine, bool calls) : Task(engine), calls_back(calls) { schedule(); }
    void run() override { ran_on = std::this_thread::get_id(); }
    bool calls_program() const override { return calls_back; }
    bool calls_back;
    std::thread::id ran_on;
  };
  Served network;
  std::optional<Locked> call(std::in_place, network.lock);
  const Ref<Counted> share = network.engine(0).share_progress_thread();
  const Noting programs(network.engine(0), true);
  const Noting own(network.engine(0), false);
  call.reset();
  REQUIRE(network.comes_true([&] { return own.ran_on != std::thread::id(); }));
  call.emplace(network.lock);
  CHECK(own.ran_on != std::this_thread::get_id());
  wait_until(network.engine(0), [&] { return programs.ran_on != std::thread::id(); });
  CHECK(programs.ran_on == std::this_thread::get_id());
}

TEST_CASE("of several threads that wait, each is woken by its own message") {
  Served network;
  std::optional<Locked> call(std::in_place, network.lock);
  call.reset();
  std::array<int, 4> tags{};
  std::vector<std::jthread> waiters;
  for (int tag = 0; tag < 4; ++tag) {
    waiters.emplace_back([&, tag] {
      const Locked locked(network.lock);
      tags.at(tag) = receive(network.teams[0], 0, tag, {}).tag;
    });
  }
  for (int tag = 3; tag >= 0; --tag) {
    std::this_thread::sleep_for(10ms);
    call.emplace(network.lock);
    send(network.teams[0], 0, tag, {});
    call.reset();
    waiters.at(tag).join();
  }
  CHECK(tags == std::array{0, 1, 2, 3});
}

}  // namespace
}  // namespace weft::requests_test
