#pragma once

#include <optional>
#include <span>

#include "core/base/settings.hpp"

// The tool information interface, MPI_T. Everything in this folder needs the engine lock.
namespace weft::mpit {

// The value of each item is its position.
struct Enumeration {
  std::string_view name;
  std::vector<std::string_view> items;
};

// A setting, as a tool sees it.
class ControlVariable {
 public:
  enum class Form : std::uint8_t { logical, choice, count, text };
  // For a text that is written, with its null.
  static constexpr int text_capacity = 1024;

  explicit ControlVariable(const Setting& setting);

  const Setting& setting() const { return setting_; }
  std::string_view name() const { return setting_.name; }
  Form form() const { return form_; }
  // Null unless the form is `choice`.
  const Enumeration* choices() const { return form_ == Form::choice ? &choices_ : nullptr; }

  // For every form but `text`. A bad value throws.
  std::int64_t number() const;
  void write(std::int64_t number);

 private:
  const Setting& setting_;
  Form form_ = Form::text;
  Enumeration choices_;
  std::optional<std::int64_t> written_;  // any number but 0 is true, and reads back as it was given
};

}  // namespace weft::mpit
