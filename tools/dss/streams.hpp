// Standard input and output, and hex text, a piece at a time. Failures throw std::runtime_error.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "datatypes/dss/buffer.hpp"

namespace weft::dss {

inline constexpr size_t piece_size = 65536;
inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// For a message.
std::string name_of_byte(unsigned char byte);

// Appends up to `piece_size` bytes. Returns false once the file has ended.
bool read_more(std::FILE* file, std::string& text);

// A buffer serves as a list of bytes here, since realloc grows a large one without a second copy.
void append_bytes(weft_dss_buffer& bytes, std::string_view more);

// Turns hex text into bytes. It takes digits of either case, with white space anywhere.
class HexReader {
 public:
  explicit HexReader(weft_dss_buffer& bytes) : bytes_(bytes) {}

  void add(std::string_view piece);
  // Whether the text so far is one "-", with which the vector files say that there are no bytes.
  bool is_dash() const { return strays_ == 1 && stray_ == '-' && digits_ + marked_ == 0; }
  // What is wrong with the text, if it ends here.
  std::optional<std::string> fault() const;

 private:
  weft_dss_buffer& bytes_;
  size_t offset_ = 0;
  size_t digits_ = 0;
  size_t marked_ = 0;  // bytes of a byte order mark
  size_t strays_ = 0;
  unsigned char stray_ = 0;  // the first
  size_t stray_offset_ = 0;
};

class StandardOutput {
 public:
  void write(std::string_view bytes);
  void write_hex(std::string_view bytes);
  void flush();

 private:
  std::string held_;
};

}  // namespace weft::dss
