#include "tools/weftrun/backtrace.hpp"

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <span>

#include "core/watch/source_lines.hpp"
#include "datatypes/text.hpp"

namespace weft::weftrun {
namespace {

std::string_view call_in(const StackFrame& frame) {
  return frame.in_mpi_library != 0 ? mpi_call_named(frame.symbol.data()) : "";
}

// Without debugging information, addr2line gives a library's nearest exported name, however far.
std::string name_frame(const StackFrame& frame, const SourceLine& line) {
  if (!line.place.empty()) return text("{} at {}", line.function, line.place);
  const std::string_view file = frame.file.data();
  std::string function = boost::core::demangle(frame.symbol.data());
  if (function.empty() && file.find(".so") == std::string_view::npos) function = line.function;
  return text("{}{}+{:#x}", function.empty() ? "" : function + " in ", file, frame.offset);
}

// For each frame, a name for each function that was inlined into it and then its own. Ends at main.
std::vector<std::vector<std::string>> name_frames(std::span<const StackFrame> frames) {
  std::map<std::string, std::set<std::uint64_t>> offsets;
  for (const StackFrame& frame : frames) {
    if (frame.in_mpi_library == 0) offsets[frame.file.data()].insert(frame.offset);
  }
  std::map<std::string, std::map<std::uint64_t, std::vector<SourceLine>>> sources;
  std::vector<std::vector<std::string>> names;
  for (const StackFrame& frame : frames) {
    names.emplace_back();
    // Reading the library's own lines would take seconds.
    if (frame.in_mpi_library != 0) {
      names.back().push_back(call_in(frame).empty() ? name_frame(frame, {})
                                                    : std::string(call_in(frame)));
      continue;
    }
    const std::string file = frame.file.data();
    if (!sources.contains(file)) sources[file] = find_source_lines(file, offsets[file]);
    const std::vector<SourceLine>& lines = sources[file][frame.offset];
    for (const SourceLine& line : lines) names.back().push_back(name_frame(frame, line));
    if (lines.back().function == "main") break;
  }
  return names;
}

// Keeps only the MPI calls of Weft's own frames, and the place of a crash.
void drop_inner_frames(std::vector<StackFrame>& frames, bool aborted) {
  std::vector<StackFrame> kept;
  for (std::size_t next = 0; next < frames.size(); ++next) {
    const StackFrame& frame = frames[next];
    const bool inner = frame.in_mpi_library != 0 && call_in(frame).empty() &&
                       next + 1 < frames.size() && frames[next + 1].in_mpi_library != 0;
    if (!inner || (next == 0 && !aborted)) kept.push_back(frame);
  }
  frames = std::move(kept);
}

}  // namespace

std::vector<std::string> describe_backtrace(int rank, std::vector<StackFrame> frames,
                                            std::string_view abort_reason) {
  for (StackFrame& frame : frames) frame.symbol.back() = frame.file.back() = '\0';
  drop_inner_frames(frames, !abort_reason.empty());
  if (frames.empty()) return {};
  // A compiler moves the code for errors out of its function's symbol, but the reason has the name.
  const std::string_view named =
      mpi_call_named(abort_reason.substr(0, abort_reason.find_first_of(": ")));
  if (!named.empty() && frames[0].in_mpi_library != 0) {
    frames[0].symbol = {};
    named.copy(frames[0].symbol.data(), frames[0].symbol.size() - 1);
  }
  const auto is_call = [](const StackFrame& frame) { return !call_in(frame).empty(); };
  const auto names = name_frames(frames);

  auto call = std::ranges::find_if(frames, is_call);
  if (call == frames.end()) call = std::ranges::find(frames, 1U, &StackFrame::in_mpi_library);
  const auto caller = std::ranges::find(call, frames.end(), 0U, &StackFrame::in_mpi_library);
  std::vector<std::string> lines{text("rank {} was in {}", rank,
                                      call == frames.end() ? "no MPI call"
                                      : is_call(*call)     ? call_in(*call)
                                                           : "MPI")};
  if (caller - frames.begin() < std::ssize(names))
    lines[0] += ", called from " + names[caller - frames.begin()].front();

  int number = 0;
  for (auto frame = names.begin(); frame != names.end();) {
    for (const std::string& name : *frame) lines.push_back(text("  #{} {}", number++, name));
    const auto other = std::find_if(frame, names.end(), [&](auto& each) { return each != *frame; });
    if (other - frame > 1) lines.back() += text(" ({} times)", other - frame);
    frame = other;
  }
  return lines;
}

}  // namespace weft::weftrun
