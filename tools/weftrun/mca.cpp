#include "tools/weftrun/mca.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>

#include "core/base/log.hpp"
#include "core/base/words.hpp"
#include "tools/weftrun/allocation.hpp"

namespace weft::weftrun {
namespace {

struct Parameter {
  std::string origin;  // as the user wrote it
  std::string name;    // as Open MPI 4 has it
  std::string value;
  std::string variable;  // empty if it is from the command line
  int application = -1;
  char delimiter = ';';
};

// What a parameter decides. The first to speak on a topic has the say.
enum class Topic : std::uint8_t { none, binding, mapping, hosts };

using Given = const Parameter&;

struct Rule {
  std::string_view names;
  Topic topic;
  void (*apply)(Options&, Given);
  bool is_switch = false;  // applies only if its value is true
};

bool is_true(Given given) {
  const std::string word = boost::to_lower_copy(given.value);
  if (const auto number = parse_integer(word)) return *number != 0;
  if (std::ranges::count(words_of("true t yes y enabled"), word) > 0) return true;
  if (std::ranges::count(words_of("false f no n disabled"), word) > 0) return false;
  fail(ErrorClass::arg, "it is neither true nor false");
}

[[noreturn]] void refuse_parameter(Options& /*options*/, Given /*given*/) {
  fail(ErrorClass::arg, "weftrun has nothing like it; --bind-to and --map-by place ranks");
}

void map_by(Options& options, const std::string& policy) {
  const int cores_given = options.layout.cores_each;
  options.layout.read_mapping(policy);
  if (cores_given > 0) options.layout.cores_each = cores_given;
}

// weftrun numbers the ranks in the order in which it places them.
void rank_by(Options& options, Given given) {
  const Layout& layout = options.layout;
  std::string policy = boost::to_lower_copy(given.value);
  if (policy == "package") policy = "socket";
  const bool in_order =
      layout.map_by.empty() || layout.map_by == "core" || layout.ranks_in_turn > 0;
  const bool agrees = layout.hosts_in_turn ? policy == "node"
                      : in_order ? policy == "slot" || policy == "core" || policy == "fill"
                                 : policy == layout.map_by;
  if (!agrees) fail(ErrorClass::arg, "weftrun numbers ranks in the order that --map-by gives");
}

void export_variable(Options& options, std::string_view name) {
  if (!name.ends_with('*')) {
    options.exported.emplace_back(name);
    return;
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with(name.substr(0, name.size() - 1)))
      options.exported.emplace_back(variable.substr(0, variable.find('=')));
  }
}

// What has been set already comes later in the list, and so counts.
void set_listed_variables(Options& options, Given given) {
  Command variables;
  for (const std::string_view entry : split(given.value, given.delimiter)) {
    if (entry.starts_with('=')) fail(ErrorClass::arg, "{} names no variable", entry);
    if (entry.find('=') != std::string_view::npos) {
      variables.emplace_back(entry);
    } else if (!entry.empty()) {
      export_variable(options, entry);
    }
  }
  for (int index = 0; index < std::ssize(options.applications); ++index) {
    Command& own = options.applications[index].variables;
    if (given.application < 0 || given.application == index)
      own.insert(own.begin(), variables.begin(), variables.end());
  }
}

// In the order in which they are applied.
constexpr Rule mca_rules[] = {
    {"default_hostfile", Topic::hosts,
     [](Options& o, Given g) {
       if (g.value != "none") o.hosts = read_host_file(g.value);
     }},
    {"default_dash_host", Topic::hosts,
     [](Options& o, Given g) {
       if (g.value != "none") o.hosts = parse_host_list(g.value);
     }},
    {"hwloc_base_use_hwthreads_as_cpus", Topic::none,
     [](Options& o, Given) { o.layout.threads_are_cores = true; }, true},
    {"hwloc_base_binding_policy", Topic::binding,
     [](Options& o, Given g) { o.layout.read_binding(g.value); }},
    {"hwloc_base_bind_to_core", Topic::binding,
     [](Options& o, Given) { o.layout.read_binding("core"); }, true},
    {"hwloc_base_bind_to_socket", Topic::binding,
     [](Options& o, Given) { o.layout.read_binding("socket"); }, true},
    {"rmaps_base_mapping_policy rmaps_base_schedule_policy", Topic::mapping,
     [](Options& o, Given g) { map_by(o, g.value); }},
    {"rmaps_base_pattern rmaps_ppr_pattern", Topic::mapping,
     [](Options& o, Given g) { map_by(o, "ppr:" + g.value); }},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", Topic::mapping,
     [](Options& o, Given g) {
       if (g.value != "0") map_by(o, text("ppr:{}:node", g.value));
     }},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", Topic::mapping,
     [](Options& o, Given g) {
       if (g.value != "0") map_by(o, text("ppr:{}:socket", g.value));
     }},
    {"rmaps_base_pernode rmaps_ppr_pernode", Topic::mapping,
     [](Options& o, Given) { map_by(o, "ppr:1:node"); }, true},
    {"rmaps_base_bynode", Topic::mapping, [](Options& o, Given) { map_by(o, "node"); }, true},
    {"rmaps_base_bycore", Topic::mapping, [](Options& o, Given) { map_by(o, "core"); }, true},
    {"rmaps_base_byslot", Topic::mapping, [](Options& o, Given) { map_by(o, "slot"); }, true},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", Topic::none,
     [](Options& o, Given g) {
       if (o.layout.cores_each == 0 && g.value != "0")
         o.layout.cores_each = parse_amount("its value", g.value, "cores");
     }},
    {"rmaps_base_ranking_policy", Topic::none, rank_by},
    {"mca_base_env_list", Topic::none, set_listed_variables},
    {"hwloc_base_mem_alloc_policy", Topic::none,
     [](Options& o, Given g) {
       if (g.value != "none") refuse_parameter(o, g);
     }},
    {"rmaps_base_no_schedule_local rmaps_base_no_oversubscribe", Topic::none, refuse_parameter,
     true},
    {"mca_base_param_files mca_param_files mca_base_param_file_prefix mca_base_envar_file_prefix",
     Topic::none,
     [](Options&, Given g) {
       if (g.value != "none") fail(ErrorClass::arg, "weftrun reads no files of parameters");
     }},
    // Also for whatever else belongs to rmaps or hwloc.
    {"rmaps rankfile set_default_slots fork_agent exec_agent xterm", Topic::none, refuse_parameter},
};

// Null if the parameter moves no rank.
const Rule* rule_for(std::string_view name) {
  for (const Rule& rule : mca_rules) {
    if (std::ranges::count(words_of(rule.names), name) > 0) return &rule;
  }
  if (!name.starts_with("rmaps_") && !name.starts_with("hwloc_")) return nullptr;
  for (const char* part : {"_verbose", "_priority", "_display_", "_report_", "_oversubscribe",
                           "_inherit", "_action"}) {
    if (name.find(part) != std::string_view::npos) return nullptr;
  }
  return std::end(mca_rules) - 1;
}

// Release 5 has prte for orte, and "default" for "base". A name may start with its project's.
std::string name_in_release_4(std::string name) {
  for (const std::string_view project : {"orte_", "prte_", "opal_"}) {
    if (name.starts_with(project)) name.erase(0, project.size());
  }
  for (const std::string_view start : {"rmaps_default_", "hwloc_default_"}) {
    if (name.starts_with(start)) name.replace(start.find('_'), 9, "_base_");
  }
  return name;
}

// Of two variables for one parameter, PRRTE's own comes first, as it does there.
std::vector<Parameter> inherited_parameters() {
  std::vector<Parameter> parameters;
  for (const std::string_view start : {"PRTE_MCA_", "OMPI_MCA_"}) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string whole = *entry;
      const std::size_t sign = whole.find('=');
      if (!whole.starts_with(start) || sign == std::string::npos) continue;
      const std::string variable = whole.substr(0, sign);
      parameters.push_back({shell_line({whole}), name_in_release_4(variable.substr(start.size())),
                            whole.substr(sign + 1), variable});
    }
  }
  return parameters;
}

// The last comes first, since it is the one that counts.
std::vector<Parameter> given_parameters(const Options& options) {
  std::vector<Parameter> parameters;
  for (auto each = options.mca.rbegin(); each != options.mca.rend(); ++each) {
    parameters.push_back({shell_line({"--mca", each->name, each->value}),
                          name_in_release_4(each->name), each->value, "", each->application});
  }
  return parameters;
}

bool is_settled(Topic topic, const Options& options) {
  if (topic == Topic::binding) return !options.layout.bind_to.empty();
  if (topic == Topic::mapping) return options.layout.mapped || options.layout.ranks_per_host > 0;
  return topic == Topic::hosts && (!options.hosts.empty() || in_slurm_allocation());
}

void apply_parameter(Options& options, const Rule& rule, Given given) {
  if (given.value.empty() || is_settled(rule.topic, options)) return;
  if (!rule.is_switch || is_true(given)) rule.apply(options, given);
}

}  // namespace

void apply_mca_parameters(Options& options, const std::function<void(const Options&)>& try_out) {
  std::vector<Parameter> all = given_parameters(options);
  std::ranges::move(inherited_parameters(), std::back_inserter(all));
  const auto delimiter = std::ranges::find(all, "mca_base_env_list_delimiter", &Parameter::name);
  const char separator =
      delimiter != all.end() && delimiter->value.size() == 1 ? delimiter->value[0] : ';';

  std::vector<Parameter> chosen;
  for (Parameter& parameter : all) {
    // Lists of variables add up, and a policy such as ":oversubscribe" leaves the level open.
    const bool overridden =
        parameter.name != "mca_base_env_list" && std::ranges::any_of(chosen, [&](Given earlier) {
          return earlier.name == parameter.name && !earlier.value.starts_with(':');
        });
    parameter.delimiter = separator;
    if (!overridden && rule_for(parameter.name) != nullptr) chosen.push_back(parameter);
  }
  std::ranges::stable_sort(chosen, {}, [](Given given) {
    return std::pair(!given.variable.empty(), rule_for(given.name));
  });

  for (Given given : chosen) {
    const Rule& rule = *rule_for(given.name);
    const bool inherited = !given.variable.empty();
    Options changed = options;
    try {
      apply_parameter(changed, rule, given);
      if (inherited) try_out(changed);
      options = std::move(changed);
      // A rank's own weftrun stays on that rank's host.
      if (inherited && rule.topic == Topic::hosts) unsetenv(given.variable.c_str());
    } catch (const Error& error) {
      if (!inherited)
        fail(ErrorClass::arg, "{} cannot be honoured: {}", given.origin, std::string(error.what()));
      try_out(options);  // the fault may not be the variable's
      log("{} cannot be honoured, and is ignored: {}", given.origin, error.what());
      unsetenv(given.variable.c_str());
    }
  }
}

void hide_mca_variables() {
  for (Given given : inherited_parameters()) {
    if (rule_for(given.name) != nullptr) unsetenv(given.variable.c_str());
  }
}

}  // namespace weft::weftrun
