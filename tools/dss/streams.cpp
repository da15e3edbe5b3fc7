#include "tools/dss/streams.hpp"

#include <boost/algorithm/hex.hpp>
#include <cerrno>
#include <cstring>

#include "tools/dss/notation.hpp"

namespace weft::dss {

std::string name_of_byte(unsigned char byte) {
  return std::isprint(byte) ? text("'{}'", static_cast<char>(byte))
                            : text("the byte 0x{:02x}", byte);
}

bool read_more(std::FILE* file, std::string& text) {
  const size_t size = text.size();
  text.resize(size + piece_size);
  text.resize(size + std::fread(text.data() + size, 1, piece_size, file));
  if (std::ferror(file)) reject("cannot read standard input: {}", std::strerror(errno));
  return !std::feof(file);
}

void append_bytes(weft_dss_buffer& bytes, std::string_view more) {
  if (!more.empty()) std::memcpy(bytes.extend(more.size()), more.data(), more.size());
}

void HexReader::add(std::string_view piece) {
  for (const unsigned char letter : piece) {
    if (std::isxdigit(letter)) {
      const int value = letter <= '9' ? letter - '0' : (letter | 0x20) - 'a' + 10;
      if (digits_++ % 2 == 0)
        *bytes_.extend(1) = value << 4;
      else
        bytes_.bytes[bytes_.size - 1] |= value;
    } else if (!std::isspace(letter) && strays_++ == 0) {
      stray_ = letter;
      stray_offset_ = offset_;
    }
    if (marked_ == offset_++ && byte_order_mark.substr(marked_).starts_with(letter) &&
        ++marked_ == byte_order_mark.size())
      strays_ = 0;
  }
}

std::optional<std::string> HexReader::fault() const {
  if (strays_ > 0)
    return text("offset {} of the hex text: expected a hex digit, found {}", stray_offset_,
                name_of_byte(stray_));
  if (digits_ % 2 != 0)
    return text(
        "offset {} of the hex text: expected the last byte's second digit, but the text ends",
        offset_);
  return std::nullopt;
}

void StandardOutput::write(std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += piece_size) {
    held_ += bytes.substr(done, piece_size);
    if (held_.size() >= piece_size) flush();
  }
}

void StandardOutput::write_hex(std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += piece_size) {
    boost::algorithm::hex_lower(bytes.substr(done, piece_size), std::back_inserter(held_));
    if (held_.size() >= piece_size) flush();
  }
}

void StandardOutput::flush() {
  std::fwrite(held_.data(), 1, held_.size(), stdout);
  held_.clear();
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    reject("cannot write standard output: {}", std::strerror(errno));
}

}  // namespace weft::dss
