// PMI-1: lines of "name=value" words on an inherited socket, as Hydra and Slurm's pmi2 serve it.

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <cerrno>
#include <climits>
#include <csignal>
#include <iterator>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/launchers/launcher_clients.hpp"
#include "core/runtime/launchers/spawn_request.hpp"
#include "core/runtime/launchers/store_client.hpp"

namespace weft {
namespace {

// Servers advertise values of 1024 characters, but cut or garble those near that length.
constexpr std::size_t piece_bytes = 255;
constexpr char more_follow = '+';
constexpr char last_piece = '.';
constexpr std::size_t max_line = 1000;
constexpr std::string_view parent_key = "weft-parent";
constexpr const char* barrier = "cmd=barrier_in";
constexpr std::size_t max_reply = 1 << 20;

// Empty if the reply lacks it; servers differ in which fields they send, and in what order.
std::string_view field(std::string_view reply, std::string_view name) {
  for (const std::string_view word : words_of(reply)) {
    if (word.starts_with(name) && word.substr(name.size()).starts_with('=')) {
      return word.substr(name.size() + 1);
    }
  }
  return {};
}

bool succeeded(std::string_view reply) {
  return parse_integer(field(reply, "rc")).value_or(0) == 0;
}

// Some servers answer -1 for "unknown".
int count_in(std::string_view digits) {
  return static_cast<int>(std::clamp<std::int64_t>(parse_integer(digits).value_or(0), 0, INT_MAX));
}

std::string spawn_block(const SpawnRequest& request, std::size_t index) {
  const SpawnRequest::Program& program = request.programs[index];
  std::string block;
  const auto add = [&block](std::string_view name, const auto& value) {
    const std::string line = text("{}={}", name, value);
    if (line.size() > max_line || line.find('\n') != std::string::npos) {
      fail(ErrorClass::spawn,
           "PMI cannot pass on \"{}\": it has a line break or is too long for a line of {}", value,
           max_line);
    }
    block += line + '\n';
  };
  add("mcmd", "spawn");
  add("nprocs", program.ranks);
  add("execname", request.tools + "/weft-exec");
  add("totspawns", request.programs.size());
  add("spawnssofar", index + 1);
  for (std::size_t i = 0; i < program.command.size(); ++i)
    add(text("arg{}", i + 1), program.command[i]);
  add("argcnt", program.command.size());
  add("preput_num", 1);
  add("preput_key_0", parent_key);
  add("preput_val_0", request.parent_port);
  add("info_num", program.host.empty() ? 1 : 2);
  add("info_key_0", "wdir");
  add("info_val_0", program.folder);
  if (!program.host.empty()) {
    add("info_key_1", "host");
    add("info_val_1", program.host);
  }
  return block + "endcmd\n";
}

// Hydra tells the survivors of each death with a signal that would kill them.
void ignore_news_of_deaths() {
  if (struct sigaction present{};
      sigaction(SIGUSR1, nullptr, &present) == 0 && present.sa_handler == SIG_DFL)
    std::signal(SIGUSR1, SIG_IGN);
}

class PmiClient final : public StoreClient {
 public:
  explicit PmiClient(int socket) : socket_(socket) {}

  std::string_view name() const override { return "pmi"; }
  int lifeline() const override { return socket_; }

  // It has made the pair of sockets.
  pid_t daemon() const override {
    ucred maker{};
    socklen_t size = sizeof maker;
    return getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &maker, &size) == 0 ? maker.pid : 0;
  }

  // Slurm knows the command too, but its step would wait for processors that this one holds.
  bool spawn(const SpawnRequest& request) override {
    if (is_task_of_slurm()) return false;
    std::string blocks;
    for (std::size_t index = 0; index < request.programs.size(); ++index)
      blocks += spawn_block(request, index);
    blocks.pop_back();
    return succeeded(ask(blocks));
  }

 private:
  Placement connect() override {
    fcntl(socket_, F_SETFD, FD_CLOEXEC);
    if (wants_fault_tolerance() && !is_task_of_slurm()) ignore_news_of_deaths();
    Placement place;
    place.rank = count_in(environment("PMI_RANK"));
    place.size = count_in(environment("PMI_SIZE"));
    if (parse_integer(environment("PMI_RANK")) != place.rank || place.rank >= place.size) {
      fail(ErrorClass::other, "PMI_RANK={} and PMI_SIZE={} do not name a rank of a job",
           environment("PMI_RANK"), environment("PMI_SIZE"));
    }
    require("cmd=init pmi_version=1 pmi_subversion=1");
    store_ = field(require("cmd=get_my_kvsname"), "kvsname");
    place.appnum = count_in(field(ask("cmd=get_appnum"), "appnum"));
    place.universe_size = count_in(field(ask("cmd=get_universe_size"), "size"));
    if (environment("PMI_SPAWNED") == "1") {
      const std::string parent = ask(text("cmd=get kvsname={} key={}", store_, parent_key));
      if (succeeded(parent))
        field(parent, "value").copy(place.parent_port.data(), place.parent_port.size() - 1);
    }
    return place;
  }

  void put(const std::string& key, std::string_view bytes) override {
    for (int piece = 0; piece == 0 || !bytes.empty(); ++piece) {
      const std::string part(bytes.substr(0, piece_bytes));
      bytes.remove_prefix(part.size());
      require(text("cmd=put kvsname={} key={}-{}-{} value={}{}", store_, key, placement().rank,
                   piece, bytes.empty() ? last_piece : more_follow, boost::algorithm::hex(part)));
    }
  }

  int begin_fence() override {
    send_line(barrier);
    return socket_;
  }

  void end_fence() override { granted(barrier, answer_to(barrier)); }

  std::string get(int rank, const std::string& key) override {
    std::string bytes;
    for (int piece = 0;; ++piece) {
      const std::string reply =
          require(text("cmd=get kvsname={} key={}-{}-{}", store_, key, rank, piece));
      const std::string_view value = field(reply, "value");
      if (value.size() % 2 == 0 ||
          value.find_first_not_of("0123456789ABCDEF", 1) != std::string_view::npos) {
        fail(ErrorClass::other, "the launcher has garbled rank {}'s record: {}", rank, reply);
      }
      boost::algorithm::unhex(value.begin() + 1, value.end(), std::back_inserter(bytes));
      if (value.front() == last_piece) return bytes;
    }
  }

  void publish(const std::string& name, const std::string& value) override {
    const std::string request = text("cmd=publish_name service={} port={}", name, value);
    if (request.size() <= max_line) ask(request);
  }

  void unpublish(const std::string& name) override { ask("cmd=unpublish_name service=" + name); }

  std::optional<std::string> look_up(const std::string& name) override {
    const std::string reply = ask("cmd=lookup_name service=" + name);
    if (!succeeded(reply) || field(reply, "port").empty()) return std::nullopt;
    return std::string(field(reply, "port"));
  }

  void finalize() override {
    if (send_line("cmd=finalize")) receive_line();
    // The launcher now closes its end, which must not look like its death on the lifeline.
    const Descriptor silent(eventfd(0, EFD_CLOEXEC));
    dup3(silent.get(), socket_, O_CLOEXEC);
  }

  void request_abort(int status) override { send_line(text("cmd=abort exitcode={}", status)); }

  bool notices_desertion() const override { return false; }

  // False if the launcher has gone.
  bool send_line(const std::string& request) const {
    const std::string line = request + '\n';
    for (std::string_view rest = line; !rest.empty();) {
      await(POLLOUT);
      const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR && errno != EAGAIN) return false;
      rest.remove_prefix(std::max<ssize_t>(sent, 0));
    }
    return true;
  }

  // Empty if the launcher has gone. A server sends nothing but the one answer to each request.
  std::string receive_line() const {
    std::string line;
    for (std::array<char, 1024> block{}; !line.ends_with('\n');) {
      await(POLLIN);
      const ssize_t size = recv(socket_, block.data(), block.size(), 0);
      if (size < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (size <= 0 || line.size() > max_reply) return {};
      line.append(block.data(), size);
    }
    line.pop_back();
    return line;
  }

  // The launcher decides whether the socket blocks.
  void await(short event) const {
    pollfd watched{socket_, event, 0};
    poll(&watched, 1, -1);
  }

  std::string ask(const std::string& request) const {
    send_line(request);
    return answer_to(request);
  }

  std::string require(const std::string& request) const { return granted(request, ask(request)); }

  std::string answer_to(std::string_view request) const {
    std::string reply = receive_line();
    if (reply.empty()) {
      fail(ErrorClass::other, "the launcher closed its PMI connection during {}",
           field(request, "cmd"));
    }
    return reply;
  }

  static std::string granted(std::string_view request, std::string reply) {
    if (!succeeded(reply)) {
      fail(ErrorClass::other, "the launcher refused PMI's {}: {}", field(request, "cmd"), reply);
    }
    return reply;
  }

  int socket_;
  std::string store_;
};

}  // namespace

std::unique_ptr<StoreClient> make_pmi_client(int socket) {
  return std::make_unique<PmiClient>(socket);
}

}  // namespace weft
