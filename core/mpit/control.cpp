#include "core/mpit/control.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/words.hpp"

namespace weft::mpit {

ControlVariable::ControlVariable(const Setting& setting)
    : setting_(setting), choices_{setting.name, split(setting.choices, ',')} {
  if (std::holds_alternative<bool Settings::*>(setting.member)) {
    form_ = Form::logical;
  } else if (std::holds_alternative<std::int64_t Settings::*>(setting.member)) {
    form_ = Form::count;
  } else if (std::holds_alternative<std::string Settings::*>(setting.member) &&
             !choices_.items.empty()) {
    form_ = Form::choice;
  }
}

std::int64_t ControlVariable::number() const {
  if (form_ != Form::choice) return written_.value_or(parse_integer(setting_.value()).value_or(0));
  return std::ranges::find(choices_.items, setting_.value()) - choices_.items.begin();
}

void ControlVariable::write(std::int64_t number) {
  if (form_ != Form::choice) {
    change_setting(setting_, std::to_string(form_ == Form::logical && number != 0 ? 1 : number));
    written_ = number;
  } else if (number >= 0 && number < std::ssize(choices_.items)) {
    change_setting(setting_, std::string(choices_.items[static_cast<std::size_t>(number)]));
  } else {
    fail(ErrorClass::arg, "{} has no choice number {}", name(), number);
  }
}

}  // namespace weft::mpit
