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
enum class Topic : std::uint8_t { none, binding, mapping, ranking, cpus, hosts, files, agent };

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

// What has been set already comes later in the list, and so counts.
void set_listed_variables(Options& options, Given given) {
  Command variables;
  for (const std::string_view entry : split(given.value, given.delimiter)) {
    if (entry.starts_with('=')) fail(ErrorClass::arg, "{} names no variable", entry);
    if (entry.find('=') != std::string_view::npos) {
      variables.emplace_back(entry);
    } else if (!entry.empty()) {
      std::ranges::move(variables_called(entry), std::back_inserter(options.exported));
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
    {"rmaps_rank_file_physical", Topic::none,
     [](Options& o, Given) { o.layout.physical_slots = true; }, true},
    {"rankfile rmaps_rank_file_path", Topic::mapping,
     [](Options& o, Given g) { o.layout.use_rank_file(g.value); }},
    {"rmaps", Topic::mapping,
     [](Options& o, Given g) {
       if (g.value == "seq") return map_by(o, "seq");
       if (g.value != "round_robin" && !g.value.starts_with('^')) refuse_parameter(o, g);
     }},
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
    {"rmaps_base_ranking_policy", Topic::ranking,
     [](Options& o, Given g) { o.layout.read_ranking(g.value); }},
    {"hwloc_base_cpu_list hwloc_base_cpu_set hwloc_base_slot_list", Topic::cpus,
     [](Options& o, Given g) { o.layout.read_cpu_list(g.value); }},
    {"rmaps_base_no_schedule_local", Topic::none,
     [](Options& o, Given) { o.layout.skips_this_host = true; }, true},
    {"rmaps_base_no_oversubscribe", Topic::none,
     [](Options& o, Given) { o.layout.within_slots = true; }, true},
    {"hwloc_base_report_bindings", Topic::none,
     [](Options& o, Given) { o.reports.bindings = true; }, true},
    {"rmaps_base_display_map", Topic::none, [](Options& o, Given) { o.reports.map = true; }, true},
    {"tag_output", Topic::none, [](Options& o, Given) { o.streams.tags = Tags::rank_and_stream; },
     true},
    {"timestamp_output", Topic::none, [](Options& o, Given) { o.streams.timestamps = true; }, true},
    {"output_filename", Topic::files, [](Options& o, Given g) { o.streams.read_folder(g.value); }},
    {"abort_on_non_zero_status", Topic::none,
     [](Options& o, Given g) { o.failure_ends_job = is_true(g); }},
    {"mpi_ft_enable", Topic::none,
     [](Options&, Given g) { setenv("WEFT_FAULT_TOLERANCE", is_true(g) ? "1" : "0", 0); }},
    {"fork_agent exec_agent", Topic::agent,
     [](Options& o, Given g) {
       for (const std::string_view word : words_of(g.value)) o.agent.emplace_back(word);
     }},
    {"mca_base_env_list", Topic::none, set_listed_variables},
    {"hwloc_base_mem_alloc_policy", Topic::none,
     [](Options& o, Given g) {
       if (g.value != "none") refuse_parameter(o, g);
     }},
    {"mca_base_param_files mca_param_files mca_base_param_file_prefix mca_base_envar_file_prefix",
     Topic::none,
     [](Options&, Given g) {
       if (g.value != "none") fail(ErrorClass::arg, "give the files to --tune");
     }},
    // Also for whatever else belongs to rmaps or hwloc.
    {"set_default_slots xterm", Topic::none, refuse_parameter},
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
  if (topic == Topic::ranking) return !options.layout.rank_by.empty();
  if (topic == Topic::cpus) return !options.layout.cpu_list.empty();
  if (topic == Topic::files) return !options.streams.output_file.empty();
  if (topic == Topic::agent) return !options.agent.empty();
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
      // A rank's own weftrun stays on that rank's host and cores, and leaves its files alone.
      const Layout& layout = options.layout;
      const bool for_this_job = rule.topic >= Topic::cpus || layout.by_rank_file ||
                                layout.sequential || layout.skips_this_host;
      if (inherited && for_this_job) unsetenv(given.variable.c_str());
    } catch (const Error& error) {
      if (!inherited)
        fail(ErrorClass::arg, "{} cannot be honoured: {}", given.origin, std::string(error.what()));
      try_out(options);  // the fault may not be the variable's
      log("{} cannot be honoured, and is ignored: {}", given.origin, error.what());
      unsetenv(given.variable.c_str());
    }
  }
}

void hand_on_mca_parameters(const Options& options) {
  for (Given given : inherited_parameters()) {
    if (rule_for(given.name) != nullptr) unsetenv(given.variable.c_str());
  }
  for (const McaOption& option : options.mca) {
    const std::string name = name_in_release_4(option.name);
    const auto begins = [&name](std::string_view start) { return name.starts_with(start); };
    if (std::ranges::none_of(words_of("plm oob routed rsh_agent launch_agent keep_fqdn"), begins))
      continue;
    for (const char* start : {"OMPI_MCA_", "PRTE_MCA_"})
      setenv((start + option.name).c_str(), option.value.c_str(), 1);
  }
}

}  // namespace weft::weftrun
