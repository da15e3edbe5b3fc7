#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// An environment variable's value; empty if it is not set.
std::string_view environment(std::string_view name);

// The pieces between separators, empty ones included. Empty text has no pieces.
std::vector<std::string_view> split(std::string_view whole, char separator);

// Without the blanks at either end.
std::string_view trim(std::string_view word);

// The pieces between runs of white space.
std::vector<std::string_view> words_of(std::string_view whole);

// Quoted and escaped if it could break a line or steer a terminal, and else as it is.
std::string printable(std::string_view words);

// Empty unless all of `digits` is one decimal number.
std::optional<std::int64_t> parse_integer(std::string_view digits);

// The candidate that the fewest edits turn `word` into, ignoring case. Empty unless it is close
// enough to be a slip.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace weft
