#include "core/profile/trace_writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/watch/report_writer.hpp"
#include "datatypes/text.hpp"

namespace weft::profile {
namespace {

// Bytes that are no UTF-8 become U+FFFD.
std::string json_string(const std::string& words) {
  return nlohmann::json(words).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// "[1,2]", from what `write` makes of each item.
std::string json_array(const auto& items, const auto& write) {
  std::string list;
  for (const auto& item : items) list += (list.empty() ? "" : ",") + write(item);
  return '[' + list + ']';
}

std::string in_microseconds(Nanos time) { return text("{}.{:03}", time / 1000, time % 1000); }

Descriptor open_trace_file(const std::string& path) {
  return {open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666),
          text("write the trace to {}", path)};
}

class TraceWriter {
 public:
  TraceWriter(const JobProfile& job, const std::string& path)
      : job_(job), path_(path), file_(open_trace_file(path)) {
    // Several ranks may abort at once. Neither call means anything for a pipe.
    flock(file_.get(), LOCK_EX);
    if (ftruncate(file_.get(), 0) < 0 && errno != EINVAL) refuse();
    for (const RankProfile& rank : job.ranks) origin_ = std::min(origin_, rank.aligned(0));
  }

  void write(const std::vector<std::string>& summary, const std::vector<std::string>& omissions) {
    text_ = R"({"traceEvents":[)";
    for (const RankProfile& rank : job_.ranks) write_rank(rank);
    write_arrows();
    text_ += "\n],\n\"displayTimeUnit\":\"ns\",\n";
    write_totals(summary, omissions);
    flush();
  }

 private:
  static constexpr std::size_t buffer_size = 1 << 20;

  struct MessageEnd {
    const RankProfile* rank;
    const TraceEvent* event;
  };
  struct Messages {
    std::map<std::uint32_t, MessageEnd> sends;  // by number
    std::vector<MessageEnd> receives;
  };

  [[noreturn]] void refuse() const { fail_system(text("write the trace to {}", path_)); }
  void flush() {
    if (!write_all(file_.get(), text_)) refuse();
    text_.clear();
  }

  Nanos time_of(const RankProfile& rank, Nanos time) const { return rank.aligned(time) - origin_; }

  void add(char phase, const RankProfile& rank, int thread, Nanos time, std::string_view rest) {
    text_ += text(R"({}{{"ph":"{}","pid":{},"tid":{},"ts":{},{}}})", std::exchange(comma_, ",\n"),
                  phase, rank.header.rank, thread, in_microseconds(time_of(rank, time)), rest);
    if (text_.size() >= buffer_size) flush();
  }

  void add_slice(const RankProfile& rank, const TraceEvent& event, std::string_view rest) {
    const Nanos duration = time_of(rank, event.end) - time_of(rank, event.start);
    add('X', rank, event.thread, event.start,
        text(R"("dur":{},{})", in_microseconds(duration), rest));
  }

  // A slice could cross those of other threads' calls, so these get tracks of their own.
  void add_span(const RankProfile& rank, const TraceEvent& event, std::string_view category,
                std::string_view name, std::string_view arguments = "") {
    const std::string common =
        text(R"("cat":"{}","name":"{}","id":{})", category, name, ++last_id_);
    add('b', rank, event.thread, event.start, text(R"({},"args":{{{}}})", common, arguments));
    add('e', rank, event.thread, event.end, common);
  }

  void write_rank(const RankProfile& rank) {
    const RankProfile::Header& header = rank.header;
    add('M', rank, 0, 0,
        text(R"("name":"process_name","args":{{"name":{}}})",
             json_string(text("rank {} on {}", header.rank, rank.host))));
    add('M', rank, 0, 0,
        text(R"("name":"process_sort_index","args":{{"sort_index":{}}})", header.rank));
    std::vector<std::string> places;
    for (SiteId site = 0; site < rank.sites.size(); ++site)
      places.push_back(R"("site":)" + json_string(job_.site_of(rank, site).where()));
    std::vector<std::string> names;
    for (const std::string& name : rank.names)
      names.push_back(name.empty() ? "" : R"(,"on":)" + json_string(name));

    for (const TraceEvent& event : rank.events) {
      switch (event.kind) {
        case TraceEvent::Kind::call:
          write_call(rank, event, places.at(event.site) + names.at(event.name));
          break;
        case TraceEvent::Kind::request:
          add_span(rank, event, "request", job_.site_of(rank, event.site).call,
                   places.at(event.site));
          break;
        case TraceEvent::Kind::pause:
          add_span(rank, event, "gap", "paused by MPI_Pcontrol");
          break;
        default:
          note_message(rank, event);
      }
    }
    if (header.dropped_events > 0)
      add_span(rank, {.start = header.first_drop, .end = header.end}, "gap", "the trace is full");
  }

  void write_call(const RankProfile& rank, const TraceEvent& event, std::string arguments) {
    if (event.waiting > 0) arguments += R"(,"waiting_us":)" + in_microseconds(event.waiting);
    if (event.waiting > 0 && event.peer >= 0) arguments += text(R"(,"waits_for":{})", event.peer);
    if (event.amount > 1) arguments += text(R"(,"polls":{})", event.amount);
    add_slice(rank, event,
              text(R"("cat":"call","name":"{}","args":{{{}}})", job_.site_of(rank, event.site).call,
                   arguments));
  }

  void note_message(const RankProfile& rank, const TraceEvent& event) {
    if (event.number == TraceEvent::unnumbered) return;
    const int own = rank.header.rank;
    if (event.kind == TraceEvent::Kind::send) {
      // The send after a cancelled one has its number.
      messages_[{own, event.peer, event.context, event.tag}].sends[event.number] = {&rank, &event};
    } else {
      messages_[{event.peer, own, event.context, event.tag}].receives.push_back({&rank, &event});
    }
  }

  void write_arrows() {
    for (auto& [envelope, messages] : messages_) {
      // Receives were numbered as they completed, but match in the order in which they were posted.
      std::vector<std::uint32_t> numbers;
      for (const MessageEnd& receive : messages.receives) numbers.push_back(receive.event->number);
      std::ranges::stable_sort(messages.receives, {},
                               [](const MessageEnd& receive) { return receive.event->start; });
      for (std::size_t index = 0; index < numbers.size(); ++index) {
        const auto send = messages.sends.find(numbers[index]);
        if (send != messages.sends.end()) write_arrow(send->second, messages.receives[index]);
      }
    }
  }

  void write_arrow(MessageEnd from, MessageEnd to) {
    const std::string common = text(R"("cat":"message","name":"message","id":{})", ++last_id_);
    add('s', *from.rank, from.event->thread, from.event->end,
        text(R"({},"args":{{"tag":{},"bytes":{}}})", common, from.event->tag, from.event->amount));
    add('f', *to.rank, to.event->thread, to.event->end,
        text(R"({},"bp":"e","args":{{"bytes":{}}})", common, to.event->amount));
  }

  std::string totals_of(const RankProfile& rank) const {
    const RankProfile::Header& header = rank.header;
    const SiteTotals total = rank.total();
    const auto write_pair = [](const SentTotals& to) {
      return text("[{},{},{}]", to.rank, to.messages, to.bytes);
    };
    return text(
        "\n"
        R"({{"rank":{},"host":{},"start_us":{},"end_us":{},"computing":{:.9f},)"
        R"("waiting":{:.9f},"transfer":{:.9f},"dropped_events":{},"sent":{}}})",
        header.rank, json_string(rank.host), in_microseconds(time_of(rank, 0)),
        in_microseconds(time_of(rank, header.end)),
        in_seconds(std::max<Nanos>(header.measured - total.time, 0)), in_seconds(total.waiting),
        in_seconds(total.transfer()), header.dropped_events, json_array(rank.sent, write_pair));
  }

  void write_totals(const std::vector<std::string>& summary,
                    const std::vector<std::string>& omissions) {
    RankProfile::SizeHistogram sizes{};
    for (const RankProfile& rank : job_.ranks)
      std::ranges::transform(sizes, rank.header.sizes, sizes.begin(), std::plus());
    text_ +=
        text(R"("otherData":{{"weft_trace":1,"job_size":{},"summary":{},"omissions":{},)"
             R"("message_sizes":{},"ranks":{}}}}})"
             "\n",
             job_.job_size(), json_array(summary, json_string), json_array(omissions, json_string),
             json_array(sizes, [](std::int64_t count) { return std::to_string(count); }),
             json_array(job_.ranks, [&](const RankProfile& rank) { return totals_of(rank); }));
  }

  const JobProfile& job_;
  const std::string& path_;
  Descriptor file_;
  Nanos origin_ = std::numeric_limits<Nanos>::max();
  std::string text_;
  std::string_view comma_ = "\n";
  std::uint64_t last_id_ = 0;
  // By sender, receiver, context and tag.
  std::map<std::tuple<int, int, std::uint64_t, int>, Messages> messages_;
};

std::vector<std::string> describe_omissions(const JobProfile& job) {
  std::vector<int> full;
  std::int64_t events = 0;
  std::int64_t pairs = 0;
  Nanos first = std::numeric_limits<Nanos>::max();
  for (const RankProfile& rank : job.ranks) {
    pairs += rank.header.dropped_pairs;
    if (rank.header.dropped_events == 0) continue;
    full.push_back(rank.header.rank);
    events += rank.header.dropped_events;
    first = std::min(first, rank.header.first_drop);
  }
  std::vector<std::string> sentences;
  if (events > 0) {
    sentences.push_back(
        text("The trace is full from {:.3f} s on, and lacks {} events of {}; raise "
             "WEFT_TRACE_EVENTS, or choose a part with MPI_Pcontrol.",
             in_seconds(first), events, list_ranks(full)));
  }
  if (pairs > 0)
    sentences.push_back(text("The trace's traffic matrix lacks {} of the lighter pairs.", pairs));
  return sentences;
}

}  // namespace

void check_trace_file(const std::string& path) {
  // To open a pipe and close it would end its reader.
  if (std::filesystem::is_fifo(path)) return;
  open_trace_file(path);
}

std::vector<std::string> write_trace(const JobProfile& job, const std::vector<std::string>& summary,
                                     const std::string& path) {
  std::vector<std::string> omissions = describe_omissions(job);
  TraceWriter(job, path).write(summary, omissions);
  return omissions;
}

}  // namespace weft::profile
