#include "transports/tcp/tcp.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>

#include "core/base/error.hpp"
#include "test/unit/transports/rig.hpp"
#include "transports/net/acceptor.hpp"
#include "transports/net/frame.hpp"
#include "transports/tcp/contact.hpp"
#include "transports/tcp/handshake.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using namespace net;
using namespace tcp;
using Catch::Contains;

Factory with(const TcpOptions& options = {"", 60s}) {
  return [options](Job& job) { return make_tcp_transport(job, options); };
}

long open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TcpContact contact_of(Rig& rig, PeerId rank) {
  return TcpContact::of(rank, rig[rank].modex).value();
}

// Makes rank `deceived` believe that `rank` has this contact.
void replace_contact(Rig& rig, PeerId deceived, PeerId rank, const TcpContact& contact) {
  contact.publish(rig[rank].modex);
  rig[deceived].modex.merge(rank, rig[rank].modex.snapshot());
}

std::string loss_of(Rig& rig, PeerId observer, PeerId peer) {
  auto& lost = rig[observer].lost;
  REQUIRE(rig.run_until([&] { return lost.contains(peer); }, {observer}));
  REQUIRE(lost.count(peer) == 1);
  return lost.find(peer)->second;
}

// A hand-made connection to rank 0.
struct Caller {
  explicit Caller(Rig& rig)
      : rig(rig), socket(Socket::start_connecting(contact_of(rig, 0).endpoints.at(0))) {
    REQUIRE(rig.run_until([&] { return socket.is_established(); }, {1}));
  }
  Hello hello_of(PeerId rank) const {
    const Job& job = *rig[0].job;
    return Hello::make(job.name_of(rank), job.name_of(0), job.secret(), socket);
  }
  template <class Message>
  void say(const Message& message, std::size_t size = sizeof(Message)) const {
    const iovec pieces[] = {piece(&message, size)};
    REQUIRE(socket.write(pieces) == static_cast<ssize_t>(size));
  }
  bool is_dropped() const {
    return rig.run_until([&] { return !socket.is_established(); }, {0});
  }

  Rig& rig;
  Socket socket;
};

TEST_CASE("a job on one host listens on loopback only", "[tcp]") {
  Rig rig(with(), 2);
  const TcpContact contact = contact_of(rig, 0);
  REQUIRE(contact.endpoints.size() == 1);
  REQUIRE(contact.endpoints[0].address == loopback);
}

TEST_CASE("a large payload is read straight into its place", "[tcp]") {
  Rig rig(with(), 2);
  rig[1].offers_landing = true;
  REQUIRE(rig.carries(0, 1, 0, 1 << 20));
  REQUIRE(rig[1].landed == rig[1].from[0].headers.size());
}

TEST_CASE("two ranks that connect at once end up with one connection", "[tcp]") {
  Rig rig(with(), 2);
  const long before = open_descriptors();
  const Bytes sent[] = {rig[0].fill(1), rig[1].fill(0)};
  REQUIRE(open_descriptors() == before + 2);
  REQUIRE((rig.carries(0, 1, 1) && rig.carries(1, 0, 1)));
  REQUIRE((rig[1].message(0, 0) == sent[0] && rig[0].message(1, 0) == sent[1]));
  REQUIRE(rig.run_until([&] { return open_descriptors() == before + 2; }));
  REQUIRE((rig.carries(0, 1, 2) && rig.carries(1, 0, 2)));
}

TEST_CASE("a peer that dies is lost once, after what it had sent", "[tcp]") {
  Rig rig(with(), 3);
  const bool crossed = GENERATE(false, true);
  rig[1].offer(0, 0, data_of(pattern(1000, 1)));
  if (crossed) rig[0].offer(1, 0, data_of(pattern(8, 1)));
  rig[1].transport.reset();
  CHECK_THAT(loss_of(rig, 0, 1), Contains("rank 1 on " + contact_of(rig, 1).host));
  REQUIRE(rig[0].message(1, 0) == pattern(1000, 1));
  rig[0].offer(1, 0, data_of(pattern(8, 1)));
  REQUIRE(rig.carries(0, 2, 0));
  REQUIRE(rig[0].lost.size() == 1);
  REQUIRE(rig.run_until([&] { return rig[0].transport->drained(); }));
}

TEST_CASE("a peer that sends after it was drained has not left in order", "[tcp]") {
  Rig rig(with(), 2);
  REQUIRE(rig.carries(1, 0, 0));
  REQUIRE(rig.run_until([&] { return rig[1].transport->drained(); }));
  REQUIRE(rig.carries(1, 0, 1));
  rig[1].transport.reset();
  CHECK_THAT(loss_of(rig, 0, 1), Contains("finalized"));
}

TEST_CASE("a peer that cannot be reached is lost, with the cause", "[tcp]") {
  Rig rig(with(), 3);
  rig[1].transport.reset();
  replace_contact(rig, 0, 2, TcpContact{wire_version + 1, "", {}});
  for (const PeerId peer : {1, 2}) rig[0].offer(peer, 0, data_of({}));
  CHECK_THAT(loss_of(rig, 0, 1),
             Contains(contact_of(rig, 1).endpoints[0].text() + ": Connection refused"));
  CHECK_THAT(loss_of(rig, 0, 2), Contains(text("version {}", wire_version + 1)) &&
                                     Contains(text("version {}", wire_version)));
}

TEST_CASE("packets that went to the wrong process are sent again to the right one", "[tcp]") {
  Rig rig(with(), 3);
  TcpContact contact = contact_of(rig, 1);
  contact.endpoints.insert(contact.endpoints.begin(), contact_of(rig, 2).endpoints[0]);
  replace_contact(rig, 0, 1, contact);
  const Bytes sent = rig[0].fill(1);
  REQUIRE(rig.carries(0, 1, 1));
  REQUIRE((rig[1].message(0, 0) == sent));
  REQUIRE(rig[2].from.empty());
}

TEST_CASE("a listener that cannot prove the secret is not heard", "[tcp]") {
  Rig rig(with(), 2);
  const Socket impostor = Socket::listen(loopback);
  replace_contact(rig, 0, 1, TcpContact{wire_version, "there", {impostor.local()}});
  rig[0].offer(1, 0, data_of({}));
  const Welcome welcome;
  const Frame frame;
  std::vector<Socket> callers;
  REQUIRE(rig.run_until([&] {
    const iovec reply[] = {piece(&welcome, sizeof welcome), piece(&frame, sizeof frame)};
    if (Socket caller = impostor.accept()) callers.emplace_back(std::move(caller)).write(reply);
    return rig[0].lost.contains(1);
  }));
  REQUIRE(rig[0].from.empty());
}

TEST_CASE("a connection is heard only after its own, first hello", "[tcp]") {
  Rig rig(with(), 2);
  const Caller caller(rig);
  Hello hello = caller.hello_of(1);
  SECTION("any byte is wrong") {
    reinterpret_cast<unsigned char*>(&hello)[GENERATE(0, 8, 12, 16, 47)] ^= 1;
  }
  SECTION("it has another secret") {
    hello =
        Hello::make(hello.caller(), rig[0].job->name_of(0), rig[1].job->secret(), caller.socket);
  }
  SECTION("it was made for another connection") { hello = Caller(rig).hello_of(1); }
  SECTION("that process has connected before") { REQUIRE(rig.carries(1, 0, 1)); }
  caller.say(hello);
  caller.say(Frame{});
  REQUIRE(caller.is_dropped());
  REQUIRE(rig[0].from[1].messages.count(0) == 0);
  REQUIRE(rig.carries(1, 0, 2));
}

TEST_CASE("a hello and frames may come a byte at a time; a bad frame ends the link", "[tcp]") {
  Rig rig(with(), 2);
  const Caller caller(rig);
  const struct {
    Hello hello;
    Frame frame{Frame::Kind::packet, 8};
    char payload[8] = "payload";
  } stream{caller.hello_of(1)};
  for (const std::byte byte : std::as_bytes(std::span(&stream, 1))) {
    caller.say(byte);
    rig[0].poll();
  }
  REQUIRE(rig.run_until([&] { return rig[0].message(1, 0).size() == 8; }));
  REQUIRE(std::memcmp(rig[0].message(1, 0).data(), "payload", 8) == 0);
  caller.say(GENERATE(Frame{Frame::Kind::packet, Frame::max_payload + 1},
                      Frame{Frame::Kind::moved, 1}, Frame{Frame::Kind{3}}));
  CHECK_THAT(loss_of(rig, 0, 1), Contains("not a frame"));
}

TEST_CASE("strangers are limited in number and time, and delay nobody", "[tcp]") {
  Rig rig(with({"", 1s}), 2);
  const long before = open_descriptors();
  std::vector<Caller> strangers;
  for (std::size_t i = 0; i < 2 * Acceptor::max_pending; ++i) {
    const Caller& stranger = strangers.emplace_back(rig);
    if (i % 2 == 0) stranger.say(stranger.hello_of(1), sizeof(Hello) / 2);
  }
  REQUIRE(rig.carries(1, 0, 0));
  REQUIRE(open_descriptors() <= before + 3 * long{Acceptor::max_pending} + 2);
  for (const Caller& stranger : strangers) REQUIRE(stranger.is_dropped());
  REQUIRE(rig.carries(0, 1, 0));
}

TEST_CASE("the soft limit on descriptors does not limit the peers", "[tcp]") {
  Rig rig(with(), 2);
  rlimit limit{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  const rlimit none{0, limit.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  CHECK(rig.carries(0, 1, 0));
  REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

TEST_CASE("WEFT_INTERFACE selects by name and subnet, in its own order", "[tcp]") {
  const auto interface = [](const char* name, const char* subnet) {
    return Interface{name, Subnet::parse(subnet).value()};
  };
  const Interface interfaces[] = {interface("lo", "127.0.0.1/8"), interface("eth0", "10.1.2.3/16"),
                                  interface("eth0", "fd00::3/64"),
                                  interface("ib0", "10.128.0.3/9")};
  const auto selected = [&](std::string_view wanted) {
    std::string all;
    for (const Address& address : select_addresses(interfaces, wanted)) all += address.text() + " ";
    return all;
  };
  CHECK(selected("") == "127.0.0.1 10.1.2.3 fd00::3 10.128.0.3 ");
  CHECK(selected("ib0, eth0,10.0.0.0/8") == "10.128.0.3 10.1.2.3 fd00::3 ");
  CHECK(selected("10.0.0.0/9") == "10.1.2.3 ");
  CHECK(selected("ib1,10.128.0.3") == "10.128.0.3 ");
  CHECK(selected("::/0") == "fd00::3 ");
  CHECK_THROWS_WITH(selected("eth1"), Contains("eth1") && Contains("ib0 (10.128.0.3)"));
  CHECK_THROWS_WITH(selected("10.0.0.0/33"), Contains("10.0.0.0/33 is not a subnet"));
}

// Two new network namespaces joined by a cable, eth0, with a rank in each. The tests that use them
// are hidden, because they need the privileges that in_namespace.sh gives.
class Hosts {
 public:
  Hosts() {
    for (Descriptor& space : spaces_) {
      REQUIRE(unshare(CLONE_NEWNET) == 0);
      space = Descriptor(open("/proc/thread-self/ns/net", O_RDONLY), "open a namespace");
    }
    ip(0, text("link add eth0 type veth peer name eth0 netns /proc/self/fd/{}", spaces_[1].get()));
    on_both("link set lo up");
    on_both("link set eth0 up");
  }

  void enter(int host) const {
    if (setns(spaces_[host].get(), CLONE_NEWNET) != 0) fail_system("enter a namespace");
  }
  void ip(int host, const std::string& arguments) const {
    enter(host);
    REQUIRE(std::system(("ip " + arguments).c_str()) == 0);
  }
  // A # stands for the host's number, from 1.
  void on_both(const std::string& arguments) const {
    for (const int host : {0, 1}) {
      std::string own = arguments;
      std::replace(own.begin(), own.end(), '#', static_cast<char>('1' + host));
      ip(host, own);
    }
  }
  // Frames for this address go to a hardware address that nobody has.
  void make_black_hole(int host, const std::string& address) const {
    ip(host, "neigh replace " + address + " lladdr 02:00:00:00:00:01 dev eth0 nud permanent");
  }
  Rig rig(const TcpOptions& options = {"", 60s}) const {
    return Rig(with(options), 2, [this](int host) { enter(host); });
  }

 private:
  Descriptor spaces_[2];
};

// Rank 0 is polled only as the progress thread would: if it has asked, and while it holds packets.
bool arrives_unaided(Rig& pair, std::size_t size) {
  return pair.run_until(
      [&] {
        if (pair[0].wants_progress && pair[0].transport->holds_packets()) pair[0].poll();
        return pair[1].message(0, 0).size() == size;
      },
      {1});
}

TEST_CASE_METHOD(Hosts, "a first send does not wait for its connection", "[.hosts]") {
  on_both("addr add 10.9.0.#/24 dev eth0");
  make_black_hole(0, "10.9.0.2");
  Rig pair = rig();
  const auto flags = GENERATE(SendFlags::now, SendFlags::burst);
  const auto start = Clock::now();
  REQUIRE(pair[0].offer(1, 0, data_of(pattern(8, 0)), 0, flags) == 8);
  REQUIRE(Clock::now() - start < 2s);
  const int descriptor = pair[0].transport->begin_sleep();
  ip(0, "neigh del 10.9.0.2 dev eth0");
  REQUIRE(is_readable(descriptor, 20s));
  pair[0].transport->end_sleep();
  REQUIRE(arrives_unaided(pair, 8));
}

TEST_CASE_METHOD(Hosts, "hosts meet over IPv4 or IPv6 alone", "[.hosts]") {
  on_both(GENERATE("addr add 10.9.0.#/24 dev eth0", "addr add fd09::#/64 dev eth0 nodad"));
  Rig pair = rig();
  pair[0].offer(1, 0, data_of(pattern(8, 0)));
  REQUIRE(arrives_unaided(pair, 8));
  REQUIRE(pair.carries(1, 0, 1, 3'000'000));
}

TEST_CASE_METHOD(Hosts, "a first send gets past addresses that lead nowhere", "[.hosts]") {
  on_both("addr add 172.17.0.1/16 dev eth0");
  ip(1, "addr add 10.7.0.2/24 dev eth0");
  on_both("addr add 10.8.0.#/24 dev eth0");
  make_black_hole(0, "10.8.0.2");
  on_both("addr add 10.9.0.#/24 dev eth0");
  Rig pair = rig();
  REQUIRE(contact_of(pair, 1).endpoints.size() == 5);
  pair[0].offer(1, 0, data_of(pattern(8, 0)));
  REQUIRE(arrives_unaided(pair, 8));
}

TEST_CASE_METHOD(Hosts, "a rank listens only where WEFT_INTERFACE says", "[.hosts]") {
  on_both("addr add 10.8.0.#/24 dev eth0");
  on_both("addr add 10.9.0.#/24 dev eth0");
  Rig pair = rig({"10.9.0.0/16", 60s});
  REQUIRE(contact_of(pair, 1).endpoints.size() == 2);
  REQUIRE(contact_of(pair, 1).endpoints[1].address.text() == "10.9.0.2");
  REQUIRE(pair.carries(0, 1, 0));
}

TEST_CASE_METHOD(Hosts, "a host that does not answer is lost after the timeout", "[.hosts]") {
  on_both("addr add 10.9.0.#/24 dev eth0");
  Rig pair = rig({"", 1s});
  bool sends = true;
  SECTION("before the connection") {}
  SECTION("while it is idle") {
    REQUIRE(pair.carries(0, 1, 1));
    sends = false;
  }
  SECTION("while data is under way") { REQUIRE(pair.carries(0, 1, 1)); }
  SECTION("while its socket is full") {
    REQUIRE(pair.carries(0, 1, 1));
    pair[0].fill(1);
    pair.run_for(300ms, {0});
  }
  make_black_hole(0, "10.9.0.2");
  make_black_hole(1, "10.9.0.1");
  if (sends) pair[0].offer(1, 2, data_of({}));
  CHECK_THAT(loss_of(pair, 0, 1), Contains("rank 1 on " + contact_of(pair, 1).host));
}

TEST_CASE_METHOD(Hosts, "a peer that only computes is not lost", "[.hosts]") {
  on_both("addr add 10.9.0.#/24 dev eth0");
  Rig pair = rig({"", 1s});
  const Bytes sent = pair[0].fill(1);
  pair.run_for(4s, {0});
  REQUIRE(pair.carries(0, 1, 1));
  REQUIRE((pair[1].message(0, 0) == sent));
  REQUIRE((pair[0].lost.empty() && pair[1].lost.empty()));
}

TEST_CASE_METHOD(Hosts, "a connection that is slow to be made still carries all", "[.hosts]") {
  on_both("addr add 10.9.0.#/24 dev eth0");
  make_black_hole(0, "10.9.0.2");
  Rig pair = rig();
  const Bytes sent = pair[0].fill(1);
  REQUIRE_FALSE(pair[0].transport->drained());
  ip(0, "neigh del 10.9.0.2 dev eth0");
  REQUIRE((pair.carries(1, 0, 1) && pair.carries(0, 1, 1)));
  REQUIRE((pair[1].message(0, 0) == sent));
}

}  // namespace
}  // namespace weft::test
