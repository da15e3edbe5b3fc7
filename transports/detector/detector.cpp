#include "transports/detector/detector.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/thread.hpp"
#include "core/base/words.hpp"
#include "core/runtime/local_socket.hpp"
#include "core/runtime/modex.hpp"
#include "datatypes/dss/dss.hpp"
#include "transports/detector/partners.hpp"
#include "transports/tcp/tcp.hpp"

namespace weft {
namespace detector {
namespace {

constexpr std::string_view local_key = "detector";
constexpr std::string_view tcp_key = "detector-tcp";
// TCP's checks of its hosts, and what a full socket has refused, get a turn this often.
constexpr int tick_milliseconds = 200;

struct Notice {
  enum Kind : std::int32_t { greeting, died, exited, finalized };

  Kind kind;
  PeerId subject;
};

// The first message on a local connection.
struct Credentials {
  Secret secret;
  std::uint64_t rank;
};

[[noreturn]] void end_own_process(std::string_view why) {
  log_line(why);
  kill(getpid(), SIGKILL);
  _exit(1);
}

// The mutex guards everything. It is never held across a wait.
class SocketDetector final : public FailureDetector, Sink {
 public:
  explicit SocketDetector(Job& job) : job_(job) {
    job.modex().put(Space::runtime, local_key, dss::Buffer().pack(listener_->address()).bytes());
    if (job.on_one_host()) return;
    TcpOptions options = TcpOptions::from_settings();
    // The rest is for the news to spread.
    options.timeout = std::max(options.timeout * 3 / 4, std::chrono::seconds(1));
    options.key = tcp_key;
    tcp_ = make_tcp_transport(job, options);
  }

  // Only after a start that has failed.
  ~SocketDetector() override {
    if (!thread_.joinable()) return;
    stopping_ = true;
    eventfd_write(own_bell_.get(), 1);
    thread_.join();
  }

  void start() override {
    if (job_.placement().size == 1) return listener_.reset();
    for (const PeerId peer : job_.local_peers()) {
      const LocalAddress address = peer != job_.self() ? address_of(peer) : 0;
      if (peer < job_.self()) call(peer, address);
    }
    if (tcp_) {
      tcp_->start(*this);
      tcp_descriptor_ = tcp_->begin_sleep();
      watch_partners();
    }
    thread_.start("weft-detector", [this] { run(); });

    std::unique_lock lock(mutex_);
    served_.wait(lock, [&] { return !news_.empty() || has_met_all(); });
    const std::string own = news_.empty() ? "" : news_.front().cause;
    lock.unlock();
    if (const std::string objection = job_.agree(own); !objection.empty())
      fail(ErrorClass::other, "fault tolerance cannot watch the job's ranks: {}", objection);
    thread_.detach();
  }

  int descriptor() const override { return news_bell_.get(); }

  std::vector<Departure> take_news() override {
    const std::lock_guard lock(mutex_);
    eventfd_t rung = 0;
    if (has_news_.exchange(false)) eventfd_read(news_bell_.get(), &rung);
    return std::exchange(news_, {});
  }

  void accuse(PeerId peer) override {
    if (!job_.is_external(peer) && !has_finalized()) announce({Notice::died, peer});
  }
  void announce_finalize() override { announce({Notice::finalized, job_.self()}); }
  void announce_exit() override { announce({Notice::exited, job_.self()}); }

  // The child has no thread, and may have a locked mutex.
  void forget_after_fork() override {
    is_copy_ = true;
    has_news_ = false;
    for (auto& [peer, socket] : local_sockets_) socket = {};
    if (tcp_) tcp_->forget_after_fork();
  }

 private:
  struct Watched {
    Link* link = nullptr;  // null for a rank of this host
    std::size_t told = 0;  // of `notices_`
    bool has_greeted = false;
  };

  LocalAddress address_of(PeerId peer) const {
    const auto published = job_.modex().get(peer, Space::runtime, local_key);
    if (!published) fail_for_setting(peer);
    return dss::Buffer(*published).unpack<LocalAddress>();
  }

  [[noreturn]] static void fail_for_setting(PeerId peer) {
    fail(ErrorClass::other,
         "rank {} runs without fault tolerance; ranks need the same WEFT_FAULT_TOLERANCE", peer);
  }

  void call(PeerId peer, LocalAddress address) {
    LocalSocket socket = LocalSocket::connect(address);
    const Credentials own{job_.secret_of(peer), job_.self()};
    if (!socket || !socket.send(std::as_bytes(std::span(&own, 1))))
      fail(ErrorClass::proc_aborted, "rank {} has ended while the job was starting", peer);
    watch_locally(peer, std::move(socket));
  }

  void watch_locally(PeerId peer, LocalSocket socket) {
    local_sockets_.emplace(peer, std::move(socket));
    watched_[peer].has_greeted = true;
  }

  void watch_over_tcp(PeerId peer) {
    if (watched_.contains(peer)) return;
    Link* link = tcp_->connect(peer);
    if (link == nullptr) fail_for_setting(peer);
    watched_[peer].link = link;
  }

  void watch_partners() {
    const auto is_gone = [&](PeerId peer) { return gone_.contains(peer); };
    for (const PeerId peer : partners_of(job_.placement().rank, job_.hosts(), is_gone))
      watch_over_tcp(peer);
  }

  bool has_met_all() const {
    return !listener_ &&
           std::ranges::all_of(watched_, [](const auto& each) { return each.second.has_greeted; });
  }

  void run() try {
    for (std::vector<pollfd> watched; !stopping_;) {
      int timeout = -1;
      {
        const std::lock_guard lock(mutex_);
        if (!serve(watched) || tcp_) timeout = tick_milliseconds;
        watched = {{own_bell_.get(), POLLIN, 0}, {tcp_descriptor_, POLLIN, 0}};
        if (listener_) watched.push_back({listener_->descriptor(), POLLIN, 0});
        for (const LocalSocket& caller : unproved_)
          watched.push_back({caller.descriptor(), POLLIN, 0});
        for (const auto& [peer, socket] : local_sockets_)
          watched.push_back({socket.descriptor(), POLLIN, 0});
      }
      served_.notify_all();
      ::poll(watched.data(), watched.size(), timeout);
    }
  } catch (const std::exception& error) {
    end_own_process(text("the failure detector has failed: {}", error.what()));
  }

  // Returns whether all have been told everything.
  bool serve(const std::vector<pollfd>& polled) {
    for (const pollfd& each : polled) {
      if (each.revents == 0) continue;
      if (eventfd_t rung = 0; each.fd == own_bell_.get()) eventfd_read(each.fd, &rung);
      const auto found = std::ranges::find(
          local_sockets_, each.fd, [](const auto& entry) { return entry.second.descriptor(); });
      if (found != local_sockets_.end()) read(found->first, found->second);
    }
    if (listener_) admit_callers();
    for (;;) {
      if (tcp_ && std::exchange(has_lost_some_, false) && !has_finalized()) watch_partners();
      const bool all_told = tell_all();
      if (!tcp_ || !tcp_->poll(PollDepth::thorough)) return all_told;
    }
  }

  void admit_callers() {
    while (LocalSocket caller = listener_->accept()) unproved_.push_back(std::move(caller));
    for (LocalSocket& caller : std::exchange(unproved_, {})) {
      Credentials shown{};
      if (!caller.receive(std::as_writable_bytes(std::span(&shown, 1)), LocalSocket::Wait::no)) {
        unproved_.push_back(std::move(caller));
      } else if (shown.secret == job_.secret() &&
                 std::ranges::binary_search(job_.local_peers(), shown.rank)) {
        watch_locally(static_cast<PeerId>(shown.rank), std::move(caller));
      }
    }
    if (local_sockets_.size() + 1 < job_.local_peers().size()) return;
    listener_.reset();
    unproved_.clear();
  }

  // A reset is reported ahead of the messages that came before it.
  void read(PeerId peer, LocalSocket& socket) {
    for (Notice notice{};;) {
      const ssize_t size = recv(socket.descriptor(), &notice, sizeof notice, MSG_DONTWAIT);
      if (size == 0) break;
      if (size < 0 && errno != ECONNRESET) return;
      if (size == sizeof notice) hear(peer, notice);
    }
    socket = {};
    // Only this shows that it no longer writes to this process's memory.
    if (record({Notice::died, peer}); gone_.at(peer) == Notice::died)
      report({peer, false, text("rank {} has died", peer)});
  }

  void hear(PeerId from, Notice notice) {
    watched_[from].has_greeted = true;
    const auto sender = gone_.find(from);
    if (notice.kind == Notice::greeting || job_.is_external(notice.subject) ||
        (sender != gone_.end() && sender->second == Notice::died)) {
      return;
    }
    const PeerId peer = notice.subject;
    if (notice.kind == Notice::died && peer == job_.self())
      end_own_process(
          text("this rank ends, since rank {} says that the job takes it for dead", from));
    if (!record(notice)) return;
    if (notice.kind == Notice::finalized) {
      ring_for_news();
    } else if (notice.kind == Notice::exited) {
      report({peer, true, text("rank {} has finalized and exited", peer)});
    } else if (!job_.shares_host(peer)) {
      report({peer, false, text("rank {} has died or been cut off", peer)});
    }
  }

  // Returns whether it is new.
  bool record(Notice notice) {
    const bool is_new = notice.kind == Notice::finalized
                            ? !has_finalized_.exchange(true)
                            : gone_.emplace(notice.subject, notice.kind).second;
    if (!is_new) return false;
    notices_.push_back(notice);
    has_lost_some_ = true;
    return true;
  }

  void report(Departure departure) {
    news_.push_back(std::move(departure));
    ring_for_news();
  }

  void ring_for_news() {
    if (!has_news_.exchange(true)) eventfd_write(news_bell_.get(), 1);
  }

  // From the engine's threads. It leaves at once, since the process may be about to exit.
  void announce(Notice notice) {
    if (is_copy_) return;
    const std::lock_guard lock(mutex_);
    if (record(notice) && (!tell_all() || tcp_)) eventfd_write(own_bell_.get(), 1);
  }

  // The ranks of a host see each other's ends for themselves. One that is taken for dead is told
  // so, in case it is not.
  bool concerns(PeerId peer, const Watched& way, Notice notice) const {
    if (notice.kind == Notice::died && notice.subject == peer) return true;
    if (gone_.contains(peer)) return false;
    if (way.link != nullptr || notice.kind == Notice::finalized) return true;
    return notice.kind != Notice::greeting &&
           (notice.subject == job_.self() || !job_.shares_host(notice.subject));
  }

  // Returns false if there is no room for it now.
  bool tell(PeerId peer, const Watched& way, Notice notice) const {
    if (way.link != nullptr)
      return way.link->send({0, 0, notice.subject, 0, notice.kind}, {}, 0, SendFlags::now) !=
             Link::refused;
    const LocalSocket& socket = local_sockets_.at(peer);
    return !socket ||
           send(socket.descriptor(), &notice, sizeof notice, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
           errno != EAGAIN;
  }

  bool tell_all() {
    bool all = true;
    for (auto& [peer, way] : watched_) {
      for (; way.told < notices_.size(); ++way.told) {
        const Notice notice = notices_[way.told];
        if (concerns(peer, way, notice) && !tell(peer, way, notice)) break;
      }
      all &= way.told == notices_.size();
    }
    return all;
  }

  // For TCP.

  void attach(PeerId peer, const Transport& /*route*/, RingReceiver* /*ring*/) override {
    watch_over_tcp(peer);
  }
  bool deliver(PeerId from, Header header, std::span<const std::byte> /*payload*/) override {
    hear(from, {static_cast<Notice::Kind>(header.tag), header.context});
    return true;
  }
  std::byte* landing(PeerId /*from*/, Header /*header*/, Count /*size*/) override {
    return nullptr;
  }
  void lose(PeerId peer, std::string_view cause) override {
    if (record({Notice::died, peer})) report({peer, false, std::string(cause)});
  }

  Job& job_;
  std::mutex mutex_;
  std::condition_variable served_;
  Thread thread_;
  Descriptor own_bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
  Descriptor news_bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
  std::atomic<bool> stopping_ = false;
  bool is_copy_ = false;

  std::optional<LocalListener> listener_{std::in_place};  // until the host's ranks have all met
  std::vector<LocalSocket> unproved_;
  std::map<PeerId, LocalSocket> local_sockets_;  // no entry comes or goes after the start
  std::unique_ptr<Transport> tcp_;
  int tcp_descriptor_ = -1;
  std::map<PeerId, Watched> watched_;

  // All that this rank knows, in order, so that a new partner gets it too.
  std::vector<Notice> notices_{{Notice::greeting, 0}};
  std::map<PeerId, Notice::Kind> gone_;
  bool has_lost_some_ = false;
  std::vector<Departure> news_;
};

}  // namespace
}  // namespace detector

std::unique_ptr<FailureDetector> make_failure_detector(Job& job) {
  return std::make_unique<detector::SocketDetector>(job);
}

}  // namespace weft
