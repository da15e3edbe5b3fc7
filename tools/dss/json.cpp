#include "tools/dss/json.hpp"

#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>

#include "tools/dss/notation.hpp"
#include "tools/dss/streams.hpp"

namespace weft::dss {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

constexpr size_t excerpt_size = 60;
constexpr size_t max_members = 100;
// Each nested buffer takes three levels.
constexpr size_t max_levels = 4 * WEFT_DSS_MAX_DEPTH;

bool is_json_space(int letter) {
  return letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r';
}

bool is_digit(int letter) { return letter >= '0' && letter <= '9'; }

// The excerpt of the value with which `head` starts, and which may go on past it.
std::string excerpt_of_text(std::string_view head) {
  std::string compact;
  int depth = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char letter : head) {
    if (!quoted) {
      if (is_json_space(letter)) continue;
      if (depth == 0 && (letter == ',' || letter == ']' || letter == '}')) break;
      depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    }
    if (letter == '"' && !escaped) quoted = !quoted;
    escaped = letter == '\\' && !escaped;
    compact += letter;
  }
  if (const Json whole = Json::parse(compact, nullptr, false); !whole.is_discarded())
    return excerpt(whole);
  compact.resize(std::min(compact.size(), excerpt_size));
  std::ranges::replace_if(
      compact, [](unsigned char letter) { return std::isprint(letter) == 0; }, '?');
  return compact + "...";
}

}  // namespace

std::string excerpt(const Json& value) {
  const std::string whole = value.dump(-1, ' ', true);
  return whole.size() <= excerpt_size ? whole : whole.substr(0, excerpt_size) + "...";
}

void JsonMark::fail(std::string_view cause) const {
  throw WrongValue(text("offset {} of the JSON: {}", offset_, cause));
}

void JsonMark::expected(std::string_view what) const {
  fail(text("expected {}, found {}", what, excerpt_of_text({head_.data(), size_})));
}

std::string_view JsonReader::rest(size_t wanted) {
  if (window_.size() - at_ < wanted && file_ != nullptr) [[unlikely]]
    refill();
  return {window_.data() + at_, window_.size() - at_};
}

void JsonReader::refill() {
  if (copying_) copy_.append(window_, copied_to_, at_ - copied_to_);
  copied_to_ = 0;
  window_.erase(0, at_);
  window_offset_ += std::exchange(at_, 0);
  if (!read_more(file_, window_)) file_ = nullptr;
}

int JsonReader::current() {
  const std::string_view left = rest(1);
  return left.empty() ? EOF : static_cast<unsigned char>(left.front());
}

bool JsonReader::accept(char wanted) {
  if (current() != wanted) return false;
  ++at_;
  return true;
}

void JsonReader::skip_space() {
  if (offset() == 0 && rest(byte_order_mark.size()).starts_with(byte_order_mark))
    at_ += byte_order_mark.size();
  while (is_json_space(current())) ++at_;
}

void JsonReader::invalid(std::string_view wanted) {
  const int letter = current();
  reject("offset {} of the JSON: expected valid JSON; found {} in place of {}", offset(),
         letter == EOF ? "the end" : name_of_byte(static_cast<unsigned char>(letter)), wanted);
}

JsonMark JsonReader::mark() {
  skip_space();
  const std::string_view head = rest(JsonMark::head_size);
  return {offset(), head};
}

char JsonReader::peek() {
  skip_space();
  return static_cast<char>(current());
}

bool JsonReader::open(char bracket) {
  if (peek() != bracket) return false;
  if (levels_.size() == max_levels)
    reject("offset {} of the JSON: expected at most {} levels", offset(), max_levels);
  ++at_;
  levels_.push_back({bracket == '[' ? ']' : '}'});
  value_due_ = false;
  return true;
}

bool JsonReader::next() {
  Level& level = levels_.back();
  skip_space();
  if (accept(level.closer)) {
    levels_.pop_back();
    return false;
  }
  if (!std::exchange(level.empty, false) && !accept(','))
    invalid(text("',' or '{}'", level.closer));
  if (level.closer == '}') read_key();
  return value_due_ = true;
}

void JsonReader::read_key() {
  if (peek() != '"') invalid("a member's name");
  const size_t start = offset();
  key_.clear();
  read_string([&](std::string_view piece) { key_ += piece; });
  std::set<std::string>& keys = levels_.back().keys;
  if (!keys.insert(key_).second || keys.size() > max_members)
    reject("offset {} of the JSON: expected at most {} members, each once; found {}", start,
           max_members, excerpt(key_));
  skip_space();
  if (!accept(':')) invalid("':'");
}

bool JsonReader::string(const Sink& sink) {
  if (peek() != '"') return false;
  read_string(sink);
  value_due_ = false;
  return true;
}

void JsonReader::read_string(const Sink& sink) {
  const auto is_plain = [](unsigned char letter) {
    return letter >= ' ' && letter < 0x80 && letter != '"' && letter != '\\';
  };
  for (++at_; !accept('"');) {
    const std::string_view left = rest(1);
    if (const size_t plain = std::ranges::find_if_not(left, is_plain) - left.begin(); plain > 0) {
      sink(left.substr(0, plain));
      at_ += plain;
    } else if (accept('\\')) {
      read_escape(sink);
    } else if (current() >= 0x80) {
      read_multibyte(sink);
    } else {
      invalid("the rest of a string");
    }
  }
}

void JsonReader::read_escape(const Sink& sink) {
  if (!accept('u')) {
    const size_t which = std::string_view(R"("\/bfnrt)").find(static_cast<char>(current()));
    if (which == std::string_view::npos) invalid("an escape");
    ++at_;
    return sink(std::string_view("\"\\/\b\f\n\r\t").substr(which, 1));
  }
  char32_t code = read_code_unit();
  if (code >> 10 == 0xd800 >> 10 && accept('\\') && accept('u')) {
    const char32_t low = read_code_unit();
    if (low >> 10 == 0xdc00 >> 10) code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
  }
  if (!boost::locale::utf::is_valid_codepoint(code))
    reject("offset {} of the JSON: expected valid JSON; found half of a surrogate pair",
           offset() - 1);
  std::array<char, Utf8::max_width> bytes{};
  sink({bytes.data(), Utf8::encode(code, bytes.data())});
}

char32_t JsonReader::read_code_unit() {
  const std::string_view digits = rest(4).substr(0, 4);
  uint16_t unit = 0;
  const size_t count = std::from_chars(digits.begin(), digits.end(), unit, 16).ptr - digits.begin();
  at_ += count;
  if (count < 4) invalid("a hex digit");
  return unit;
}

void JsonReader::read_multibyte(const Sink& sink) {
  const std::string_view left = rest(Utf8::max_width);
  const char* end = left.begin();
  if (!boost::locale::utf::is_valid_codepoint(Utf8::decode(end, left.end()))) invalid("UTF-8");
  sink({left.begin(), end});
  at_ += end - left.begin();
}

Json JsonReader::scalar() {
  const char first = peek();
  if (first == '"' || first == '[' || first == '{') return Json::value_t::discarded;
  value_due_ = false;
  if (first == '-' || is_digit(first)) return read_number();
  if (first == 'n') {
    read_literal("null");
    return nullptr;
  }
  if (first != 't' && first != 'f') invalid("a value");
  read_literal(first == 't' ? "true" : "false");
  return first == 't';
}

void JsonReader::read_literal(std::string_view word) {
  for (const char letter : word)
    if (!accept(letter)) invalid(text("the rest of {}", word));
}

void JsonReader::read_digits() {
  if (!is_digit(current())) invalid("a digit");
  while (is_digit(current())) number_ += window_[at_++];
}

Json JsonReader::read_number() {
  const auto take = [&](char wanted) {
    if (!accept(wanted)) return false;
    number_ += wanted;
    return true;
  };
  const auto is_whole = [&](auto& integer) {
    const char* end = number_.data() + number_.size();
    return std::from_chars(number_.data(), end, integer) == std::from_chars_result{end, {}};
  };
  number_.clear();
  take('-');
  if (!take('0')) read_digits();
  if (take('.')) read_digits();
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    read_digits();
  }
  if (uint64_t natural = 0; is_whole(natural)) return natural;
  if (int64_t negative = 0; is_whole(negative)) return negative;
  const double real = std::strtod(number_.c_str(), nullptr);
  if (std::isinf(real))
    reject("offset {} of the JSON: expected valid JSON; the number {:.60} overflows", offset() - 1,
           number_);
  return real;
}

void JsonReader::skip_to_level(size_t level) {
  while (value_due_ || levels_.size() > level) {
    if (!value_due_)
      next();
    else if (!open('[') && !open('{') && !string([](std::string_view /*piece*/) {}))
      scalar();
  }
}

void JsonReader::skip() { skip_to_level(levels_.size()); }

std::string JsonReader::copy() {
  skip_space();
  copying_ = true;
  copied_to_ = at_;
  skip();
  copying_ = false;
  copy_.append(window_, copied_to_, at_ - copied_to_);
  return std::exchange(copy_, {});
}

void JsonReader::finish() {
  skip_to_level(0);
  skip_space();
  // A zero byte ends the text too, as it does a C string.
  if (current() != EOF && current() != 0) invalid("the end");
}

}  // namespace weft::dss
