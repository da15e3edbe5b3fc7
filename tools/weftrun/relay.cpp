#include "tools/weftrun/relay.hpp"

#include <fcntl.h>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "tools/weftrun/rank_setup.hpp"

namespace weft::weftrun {
namespace {

// How long an unfinished line waits for its end, and how large it may grow meanwhile.
constexpr auto patience = std::chrono::milliseconds(60);
constexpr std::size_t max_line = std::size_t{16} << 20;
// What C's streams write at a time to a pipe when nobody flushes them.
constexpr std::size_t stream_block = 4096;
constexpr std::size_t pipe_capacity = 65536;

bool same_file(int one, int other) {
  struct stat first {};
  struct stat second {};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

std::string with_tags(std::string_view lines, std::string_view tag, bool in_line) {
  std::string tagged;
  for (const char byte : lines) {
    if (!in_line) tagged += tag;
    tagged += byte;
    in_line = byte != '\n';
  }
  return tagged;
}

// An element for each line, as Open MPI writes them.
std::string as_xml(std::string_view lines, const Origin& origin) {
  std::string elements;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
    lines.remove_prefix(line.size());
    elements += text("<{} rank=\"{}\">", origin.stream, origin.rank);
    for (const unsigned char byte : line) {
      if (std::string_view("&<>\t\n\r").find(static_cast<char>(byte)) != std::string_view::npos) {
        elements += text("&#{:03};", int{byte});
      } else {
        // XML has no way to write the other control characters.
        elements += byte < ' ' ? '?' : static_cast<char>(byte);
      }
    }
    elements += text("</{}>\n", origin.stream);
  }
  return elements;
}

// Text has no control characters but those of spacing and of terminals.
bool is_binary(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](unsigned char byte) {
    return byte < '\a' || (byte > 0x0f && byte < ' ' && byte != 0x1b);
  });
}

// A pseudo-terminal of the same size as `terminal`, which leaves the bytes as they are. False if
// the system has none left.
bool open_terminal_like(int terminal, std::array<int, 2>& ends) {
  termios modes{};
  winsize size{};
  if (tcgetattr(terminal, &modes) < 0) return false;
  ioctl(terminal, TIOCGWINSZ, &size);
  modes.c_oflag &= ~OPOST;
  if (openpty(&ends[0], &ends[1], nullptr, &modes, &size) < 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return true;
}

}  // namespace

Relay::Relay(const Streams& streams, int job_size, int first, int count)
    : streams_(streams),
      job_size_(job_size),
      first_rank_(first),
      standard_{{{STDOUT_FILENO}, {STDERR_FILENO}}},
      error_sink_(&standard_[same_file(STDOUT_FILENO, STDERR_FILENO) ? 0 : 1]),
      finish_event_(eventfd(0, EFD_CLOEXEC), "create an event") {
  poller_.watch(finish_event_.get());
  for (int rank = first; rank < first + count; ++rank) {
    for (const bool errors : {false, true}) sinks_of(rank, errors);
  }
}

Relay::Sinks Relay::sinks_of(int rank, bool errors) {
  if (streams_.only_rank >= 0 && rank != streams_.only_rank) return {};
  errors &= !streams_.merged;
  const std::string& pattern = errors ? streams_.error_file : streams_.output_file;
  Sinks sinks;
  if (pattern.empty() || streams_.copied)
    sinks.push_back(errors && !streams_.xml ? error_sink_ : standard_.data());
  if (pattern.empty()) return sinks;
  const std::string path = expand(pattern, {rank, job_size_});
  if (!files_.contains(path)) {
    Descriptor file = create_output_file(path);
    files_.emplace(path, Sink{file.get(), std::move(file)});
  }
  sinks.push_back(&files_.at(path));
  return sinks;
}

Relay::Outlets Relay::add_rank(int rank) {
  const Sinks output = sinks_of(rank, false);
  const Sinks errors = sinks_of(rank, true);
  const bool alike =
      streams_.merged || (errors == output && !streams_.xml && !has_field(prefix_, "s"));
  Outlets outlets;
  outlets.output = add_source(output, {rank, job_size_, "stdout"});
  outlets.errors = alike
                       ? Descriptor(fcntl(outlets.output.get(), F_DUPFD_CLOEXEC, 0), "copy a pipe")
                       : add_source(errors, {rank, job_size_, "stderr"});
  return outlets;
}

Descriptor Relay::add_source(const Sinks& sinks, const Origin& origin) {
  std::array<int, 2> ends{};
  const bool terminal =
      sinks.size() == 1 && !streams_.xml && open_terminal_like(sinks[0]->descriptor, ends);
  if (!terminal && pipe2(ends.data(), O_CLOEXEC) < 0)
    fail_system("create a pipe for a rank's output");
  Descriptor outlet(ends[1]);
  sources_.emplace(ends[0], Source{Descriptor(ends[0]), sinks, origin});
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  poller_.watch(ends[0]);
  return outlet;
}

void Relay::start(const std::vector<pid_t>& processes) {
  for (auto& [pipe, source] : sources_)
    source.origin.process = processes.at(source.origin.rank - first_rank_);
  if (streams_.xml) print("<mpirun>");
  thread_ = std::thread([this] { run(); });
}

void Relay::finish() {
  if (!thread_.joinable()) return;
  eventfd_write(finish_event_.get(), 1);
  thread_.join();
  if (streams_.xml) print("</mpirun>");
}

void Relay::report(std::string_view line) {
  end_line(*error_sink_);
  log_line(line);
}

void Relay::print(std::string_view line) {
  end_line(standard_[0]);
  write_to(standard_[0], text("{}\n", line));
}

void Relay::run() {
  for (bool finishing = false; !finishing && !sources_.empty(); show_overdue()) {
    for (const int ready : poller_.wait(timers_.empty() ? never : timers_.front().first)) {
      finishing |= ready == finish_event_.get();
      read_from(ready);
    }
  }
  while (!sources_.empty()) {
    const int pipe = sources_.begin()->first;
    if (read_from(pipe) || !sources_.contains(pipe)) continue;
    show(sources_.at(pipe), sources_.at(pipe).unfinished.size());
    sources_.erase(pipe);
  }
}

bool Relay::read_from(int pipe) {
  const auto found = sources_.find(pipe);
  if (found == sources_.end()) return false;
  Source& source = found->second;
  std::array<char, pipe_capacity> buffer;  // NOLINT(*-member-init): read fills it
  const ssize_t size = TEMP_FAILURE_RETRY(::read(pipe, buffer.data(), buffer.size()));
  if (size < 0 && errno == EAGAIN) return false;
  // Once nobody reads, the rank finds its pipe closed, as it would without weftrun.
  if (size <= 0 || (!source.sinks.empty() && std::ranges::all_of(source.sinks, &Sink::closed))) {
    show(source, source.unfinished.size());
    sources_.erase(found);
    return false;
  }
  const std::string_view fresh(buffer.data(), size);
  const std::size_t last_end = fresh.rfind('\n');
  source.unfinished += fresh;
  source.binary = prefix_.empty() && !streams_.xml && (source.binary || is_binary(fresh));
  if (source.binary || streams_.raw) {
    show(source, source.unfinished.size());
    return true;
  }
  if (last_end != std::string_view::npos) {
    show(source, source.unfinished.size() - (fresh.size() - last_end - 1));
    // This line was cut by a full buffer, not flushed; its end comes with the next block.
    if (fresh.size() % stream_block == 0) return true;
  }
  if (source.unfinished.size() >= max_line) show(source, source.unfinished.size());
  if (!source.unfinished.empty() && source.due == never) {
    source.due = Clock::now() + patience;
    timers_.emplace_back(source.due, pipe);
  }
  return true;
}

void Relay::show_overdue() {
  while (!timers_.empty() && timers_.front().first <= Clock::now()) {
    const auto [due, pipe] = timers_.front();
    timers_.pop_front();
    const auto waiting = [&, due = due, pipe = pipe] {
      return sources_.contains(pipe) && sources_.at(pipe).due == due;
    };
    // The end of the line may have come while a slow reader held this thread up.
    if (waiting()) read_from(pipe);
    if (waiting()) show(sources_.at(pipe), sources_.at(pipe).unfinished.size());
  }
}

void Relay::show(Source& source, std::size_t size) {
  if (size == 0) return;
  const std::string_view bytes(source.unfinished.data(), size);
  source.origin.seconds = (Clock::now() - began_) / std::chrono::seconds(1);
  const std::string tag = expand(prefix_, source.origin);
  for (Sink* sink : source.sinks) {
    if (streams_.xml) {
      write_to(*sink, as_xml(bytes, source.origin));
      continue;
    }
    const bool in_line = sink->open_line == source.pipe.get();
    if (!in_line && !streams_.raw && !source.binary) end_line(*sink);
    write_to(*sink, tag.empty() ? bytes : with_tags(bytes, tag, in_line));
    sink->open_line = bytes.ends_with('\n') || source.binary ? -1 : source.pipe.get();
  }
  source.unfinished.erase(0, size);
  source.due = never;
}

void Relay::write_to(Sink& sink, std::string_view bytes) {
  if (sink.closed || write_all(sink.descriptor, bytes)) return;
  sink.closed = errno == EPIPE;
  if (!sink.closed && !std::exchange(lost_, true))
    log("cannot write the job's output: {}", std::strerror(errno));
}

void Relay::end_line(Sink& sink) {
  if (std::exchange(sink.open_line, -1) >= 0) write_to(sink, "\n");
}

}  // namespace weft::weftrun
