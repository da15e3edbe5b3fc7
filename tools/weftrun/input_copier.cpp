#include "tools/weftrun/input_copier.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <thread>

#include "core/base/error.hpp"

namespace weft::weftrun {
namespace {

void copy_input(std::vector<Descriptor> pipes) {
  std::string kept;
  std::vector<std::size_t> sent(pipes.size());  // of what is kept
  for (bool at_end = false;;) {
    std::vector<pollfd> waits;
    std::size_t sent_to_all = kept.size();
    bool wanted = false;
    for (std::size_t reader = 0; reader < pipes.size(); ++reader) {
      Descriptor& pipe = pipes[reader];
      if (pipe && sent[reader] < kept.size()) {
        const ssize_t size = write(pipe.get(), &kept[sent[reader]], kept.size() - sent[reader]);
        if (size < 0 && errno != EAGAIN && errno != EINTR) pipe = Descriptor();
        sent[reader] += std::max<ssize_t>(size, 0);
      }
      if (at_end && sent[reader] == kept.size()) pipe = Descriptor();
      if (!pipe) continue;
      sent_to_all = std::min(sent_to_all, sent[reader]);
      wanted |= sent[reader] == kept.size();
      if (sent[reader] < kept.size()) waits.push_back({pipe.get(), POLLOUT, 0});
    }
    if (sent_to_all > kept.size() / 2) {
      kept.erase(0, sent_to_all);
      for (std::size_t& each : sent) each -= std::min(each, sent_to_all);
    }
    if (wanted) waits.push_back({STDIN_FILENO, POLLIN, 0});
    if (waits.empty()) return;
    if (poll(waits.data(), waits.size(), -1) <= 0 || !wanted || waits.back().revents == 0) continue;
    std::array<char, 65536> buffer;  // NOLINT(*-member-init): read fills it
    const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size > 0) kept.append(buffer.data(), size);
    at_end = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
  }
}

}  // namespace

Descriptor InputCopier::add_reader() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) fail_system("create a pipe for a rank's input");
  fcntl(pipes_.emplace_back(ends[1]).get(), F_SETFL, O_NONBLOCK);
  return Descriptor(ends[0]);
}

void InputCopier::start() {
  if (!pipes_.empty()) std::thread(copy_input, std::move(pipes_)).detach();
}

}  // namespace weft::weftrun
