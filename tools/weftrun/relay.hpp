#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/base/descriptor.hpp"
#include "tools/weftrun/streams.hpp"
#include "transports/net/poller.hpp"

namespace weft::weftrun {

using net::Clock, net::never;

// Copies the ranks' output to weftrun's own, or to files, so that no line holds text of two ranks.
// It has a thread to itself, because a slow reader must not delay signals or the end of a failed
// job.
class Relay {
 public:
  // The ends that a rank writes to.
  struct Outlets {
    Descriptor output;
    Descriptor errors;
  };

  // Serves `count` of the job's ranks, from `first` on, and creates their files.
  Relay(const Streams& streams, int job_size, int first, int count);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { finish(); }

  // All calls come before `start`, which takes each rank's process.
  Outlets add_rank(int rank);
  void start(const std::vector<pid_t>& processes);
  // Copies what is still in the pipes, without waiting for more.
  void finish();

  // After `finish`: writes a line of weftrun's own, and tells whether any output was lost.
  void report(std::string_view line);
  void print(std::string_view line);
  bool lost_output() const { return lost_; }

 private:
  struct Sink {
    int descriptor;
    Descriptor file{};
    int open_line = -1;   // the pipe whose unfinished line was the last thing written
    bool closed = false;  // by its reader
  };
  using Sinks = std::vector<Sink*>;
  struct Source {
    Descriptor pipe;  // or a pseudo-terminal
    Sinks sinks;
    Origin origin;
    std::string unfinished{};
    Clock::time_point due = never;  // when `unfinished` is shown as it is
    bool binary = false;            // and so has no lines
  };

  Sinks sinks_of(int rank, bool errors);
  Descriptor add_source(const Sinks& sinks, const Origin& origin);
  void run();
  // False if the pipe had nothing, or has been removed.
  bool read_from(int pipe);
  void show_overdue();
  void show(Source& source, std::size_t size);
  void write_to(Sink& sink, std::string_view bytes);
  void end_line(Sink& sink);

  const Streams& streams_;
  const std::string prefix_ = streams_.line_prefix();
  const Clock::time_point began_ = Clock::now();
  int job_size_;
  int first_rank_;
  std::array<Sink, 2> standard_;
  Sink* error_sink_;  // the output's own if both lead to one file, which keeps their order
  std::map<std::string, Sink> files_;
  std::map<int, Source> sources_;
  std::deque<std::pair<Clock::time_point, int>> timers_;
  bool lost_ = false;
  net::Poller poller_;
  Descriptor finish_event_;
  std::thread thread_;
};

}  // namespace weft::weftrun
