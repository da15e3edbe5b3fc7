#include "core/base/command.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>

#include "core/base/error.hpp"

namespace weft {
namespace {

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("_-+=/.,:@%", letter) != nullptr;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  // CMake understands double quotes only, and only after the option's name.
  std::size_t start = 0;
  for (const std::string_view option : {"-I", "-L", "-Wl,"}) {
    if (word.starts_with(option)) start = option.size();
  }
  std::string quoted = word.substr(0, start) + '"';
  for (const char letter : word.substr(start)) {
    if (std::strchr("\"$`\\", letter) != nullptr) quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace

std::string shell_line(const Command& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

std::string output_of(const Command& command) {
  // NOLINTNEXTLINE(cert-env33-c): every word is quoted.
  FILE* pipe = popen((shell_line(command) + " 2>&1").c_str(), "re");
  if (pipe == nullptr) fail_system("start a process");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  pclose(pipe);
  return output;
}

}  // namespace weft
