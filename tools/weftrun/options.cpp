#include "tools/weftrun/options.hpp"

#include <unistd.h>
#include <boost/algorithm/string/join.hpp>

namespace weft::weftrun {

Command through_weft_exec(const Application& application, const Command& command) {
  Command whole{program_folder() / "weft-exec"};
  if (!application.unset.empty())
    whole.push_back(text("--unset={}", boost::join(application.unset, ",")));
  for (const std::string& variable : application.variables) whole.push_back("--env=" + variable);
  if (!application.folder.empty()) whole.push_back("--wdir=" + application.folder);
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

Command variables_called(std::string_view name) {
  if (!name.ends_with('*')) return {std::string(name)};
  name.remove_suffix(1);
  Command names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with(name)) names.emplace_back(variable.substr(0, variable.find('=')));
  }
  return names;
}

}  // namespace weft::weftrun
