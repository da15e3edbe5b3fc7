#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <thread>

#include "core/base/descriptor.hpp"
#include "transports/net/poller.hpp"

namespace weft::weftrun {

using net::Clock, net::never;

// Copies the ranks' output to weftrun's own, so that no line holds text of two ranks. It has a
// thread to itself, because a slow reader must not delay signals or the end of a failed job.
class Relay {
 public:
  // The ends that a rank writes to.
  struct Outlets {
    Descriptor output;
    Descriptor errors;
  };

  Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { finish(); }

  // All calls come before `start`. A tag goes before each line of its stream.
  Outlets add_rank(const std::string& output_tag, const std::string& error_tag);
  void start();
  // Copies what is still in the pipes, without waiting for more.
  void finish();

  // After `finish`: logs a line of weftrun's own, and tells whether any output was lost.
  void report(std::string_view line);
  bool lost_output() const { return sinks_[0].lost || sinks_[1].lost; }

 private:
  struct Sink {
    int descriptor;
    int open_line = -1;   // the pipe whose unfinished line was the last thing written
    bool closed = false;  // by its reader
    bool lost = false;
  };
  struct Source {
    Descriptor pipe;
    Sink* sink;
    std::string tag;
    std::string unfinished;
    Clock::time_point due = never;  // when `unfinished` is shown as it is
  };

  Descriptor add_source(Sink& sink, const std::string& tag);
  void run();
  // False if the pipe had nothing, or has been removed.
  bool read_from(int pipe);
  void show_overdue();
  static void show(Source& source, std::size_t size);

  std::array<Sink, 2> sinks_;
  Sink* error_sink_;  // the output's own if both lead to one file, which keeps their order
  std::map<int, Source> sources_;
  std::deque<std::pair<Clock::time_point, int>> timers_;
  net::Poller poller_;
  Descriptor finish_event_;
  std::thread thread_;
};

}  // namespace weft::weftrun
