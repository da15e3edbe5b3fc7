#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::weftrun {

// The forms of a line's start that other launchers can also be asked for.
enum class Tags : std::uint8_t { none, rank, rank_and_stream };

// Where the user wants the ranks' input and output. A pattern is as `expand` takes it.
struct Streams {
  // The values of --stdin, --output and --output-filename.
  void read_input(std::string_view value);
  void read_directives(std::string_view value);
  void read_folder(std::string_view value);

  // Throws if a rank is named that a job of this size lacks.
  void check_ranks(int job_size) const;

  // The pattern for the start of each line.
  std::string line_prefix() const;
  bool reads_input(int rank) const;
  bool copies_input() const { return input_to_all || input_ranks.size() > 1; }
  // Whether output is to be treated in any way but by `tags` and `xml`.
  bool is_rerouted() const {
    return !prefix.empty() || timestamps || merged || !output_file.empty() || !error_file.empty() ||
           only_rank >= 0;
  }

  Tags tags = Tags::none;
  std::string prefix;  // a pattern, in place of the tags
  bool timestamps = false;
  bool merged = false;  // errors go where output goes
  bool raw = false;     // nothing waits for the end of its line
  bool xml = false;
  std::string xml_file;
  std::string output_file;  // patterns, or empty
  std::string error_file;
  bool copied = false;  // what goes to a file is shown too
  int only_rank = -1;   // whose output is kept, if not everyone's

  bool input_to_all = false;
  std::vector<int> input_ranks{0};
};

// Whose output a pattern is expanded for.
struct Origin {
  int rank = 0;
  int job_size = 1;
  const char* stream = "stdout";
  pid_t process = 0;
  std::int64_t seconds = 0;  // since the job began
};

// Replaces MPICH's fields: %r rank, %h host, %t seconds, %g group, %p proxy and %%. For Open MPI's
// forms there are also %R padded rank, %s stream, %P process and %T date.
std::string expand(std::string_view pattern, const Origin& origin);

// Returns the value of `option`, or throws if it has an unknown field.
std::string checked_pattern(std::string_view option, std::string_view pattern);

// A pattern for a file, made independent of the working folder.
std::string absolute_pattern(const std::string& pattern);

// Whether the pattern has one of these fields.
bool has_field(std::string_view pattern, std::string_view letters);

}  // namespace weft::weftrun
