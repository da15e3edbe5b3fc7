// Reads JSON as it arrives. The JSON library cannot: it holds a whole string, twice, and has no way
// to ask for the next value.
#pragma once

#include <array>
#include <cstdio>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft::dss {

using Json = nlohmann::ordered_json;

// The start of a value's text, for a message.
std::string excerpt(const Json& value);

// Valid JSON that is not what the notation asks for.
struct WrongValue : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Where a value starts, and how, for an error that shows only once it has been read.
class JsonMark {
 public:
  static constexpr size_t head_size = 256;

  JsonMark(size_t offset, std::string_view rest)
      : offset_(offset), size_(rest.copy(head_.data(), head_size)) {}

  size_t offset() const { return offset_; }
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void expected(std::string_view what) const;

 private:
  size_t offset_;
  std::array<char, head_size> head_;
  size_t size_;
};

// A value is due at the start, and each time that `next` returns true. The functions that read a
// value of one kind read nothing if it has another. Invalid JSON throws std::runtime_error.
class JsonReader {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit JsonReader(std::FILE* file) : file_(file) {}
  // The text is what a longer one has from `offset` on.
  explicit JsonReader(std::string text, size_t offset = 0)
      : window_(std::move(text)), window_offset_(offset) {}

  JsonMark mark();
  // The first character of the value.
  char peek();

  // Enters an array or an object.
  bool open(char bracket);
  // Goes on to the next element or member, or else leaves the array or object.
  bool next();
  const std::string& key() const { return key_; }

  // Gives a string's bytes in pieces. The sink throws no WrongValue.
  bool string(const Sink& sink);
  // A number, `true`, `false` or `null`; for any other value, a discarded one.
  Json scalar();
  void skip();
  // Skips the value, and returns its text.
  std::string copy();

  // Checks all that is left, from wherever reading has stopped.
  void finish();

 private:
  struct Level {
    char closer;
    bool empty = true;
    std::set<std::string> keys = {};
  };

  size_t offset() const { return window_offset_ + at_; }
  // What is at hand, which is at least `wanted` bytes unless the input ends first.
  std::string_view rest(size_t wanted);
  void refill();
  int current();
  bool accept(char wanted);
  void skip_space();
  [[noreturn]] void invalid(std::string_view wanted);

  void read_key();
  void read_string(const Sink& sink);
  void read_escape(const Sink& sink);
  char32_t read_code_unit();
  void read_multibyte(const Sink& sink);
  void read_literal(std::string_view word);
  void read_digits();
  Json read_number();
  void skip_to_level(size_t level);

  std::FILE* file_ = nullptr;  // null once it has ended
  std::string window_;
  size_t window_offset_ = 0;
  size_t at_ = 0;
  bool value_due_ = true;
  std::vector<Level> levels_;
  std::string key_;
  std::string number_;
  bool copying_ = false;
  size_t copied_to_ = 0;  // in the window
  std::string copy_;
};

}  // namespace weft::dss
