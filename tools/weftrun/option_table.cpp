#include "tools/weftrun/option_table.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include "tools/weftrun/usage_report.hpp"

#include "core/base/words.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "tools/weftrun/rank_setup.hpp"

// After a change here: weftrun --help-markdown > docs/weftrun-options.md
namespace weft::weftrun {
namespace {

using R = OptionReader&;
using V = const std::string&;

// The place of `value` among the blank-separated `keywords`.
int choice(std::string_view option, V value, std::string_view keywords) {
  const auto all = words_of(keywords);
  const auto found = std::ranges::find(all, match_keyword(value, keywords));
  if (found == all.end())
    fail(ErrorClass::arg, "{} {} is not one of: {}", option, shell_line({value}), keywords);
  return static_cast<int>(found - all.begin());
}

void for_hydra(R r, const char* option, V value) {
  r.options.hydra_words.insert(r.options.hydra_words.end(), {option, value});
}

void tolerate_failures(bool on) { setenv("WEFT_FAULT_TOLERANCE", on ? "1" : "0", 1); }

// clang-format off
constexpr OptionRow program_rows[] = {
    {"-n --np -c", "N", "Start N ranks of the program that follows (default: 1, or every slot)",
     [](R r, V v) { r.current().ranks = parse_amount("-n", v, "ranks"); }},
    {"--configfile --app", "FILE", "Read options and programs from FILE, one program on each line",
     [](R r, V v) { r.read_configuration(v); }},
    {"--wdir --wd", "FOLDER", "Run in FOLDER",
     [](R r, V v) { r.first_or_current().folder = v; }},
    {"--path", "FOLDER:...", "Look for the program in these folders first",
     [](R r, V v) { r.first_or_current().path = v; }},
    {"--exec-agent", "COMMAND", "Put COMMAND before each program",
     [](R r, V v) { const auto w = words_of(v); r.options.agent = Command(w.begin(), w.end()); }},
    {"--usize", "N", "The value of MPI_UNIVERSE_SIZE; SYSTEM and INFINITE give the default",
     [](R r, V v) {
       const bool named = !match_keyword(v, "system infinite").empty();
       r.options.universe_size = named ? 0 : parse_amount("--usize", v, "ranks");
     }},
    {"--timeout", "SECONDS", "Say what each rank waits for and end the job, after this time",
     [](R r, V v) { r.options.timeout = parse_timeout("--timeout", v); }},
    {"--with-ft", "ulfm|mpi|no", "Have the job outlive ranks that die: sets WEFT_FAULT_TOLERANCE",
     [](R, V v) { tolerate_failures(choice("--with-ft", v, "no none false ulfm mpi yes true") > 2); }},
    {"--enable-recovery --recoverable --notifyerrors --disable-auto-cleanup", "", "As --with-ft ulfm",
     [](R, V) { tolerate_failures(true); }},
    {"--disable-recovery --enable-auto-cleanup", "", "As --with-ft no, which is the default",
     [](R, V) { tolerate_failures(false); }},
    {"--initial-errhandler", "NAME",
     "The first error handler: mpi_errors_are_fatal (the default), mpi_errors_abort or mpi_errors_return",
     [](R, V v) {
       constexpr std::array names{"mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"};
       const int chosen = choice("--initial-errhandler", v, "mpi_errors_are_fatal mpi_errors_abort mpi_errors_return fatal abort return");
       setenv("WEFT_INITIAL_ERRHANDLER", names.at(chosen % names.size()), 1);
     }},
    {"--runtime-options --rtos", "LIST",
     "Open MPI 5's form of several options, as in timeout=1:30,error-nonzero-status=false",
     [](R r, V v) { r.read_runtime_options(v); }},
};

constexpr OptionRow host_rows[] = {
    {"-H --host --hosts --hostlist", "HOST[:SLOTS],...",
     "Run on these hosts, through an installed launcher; each program may have its own",
     [](R r, V v) { r.current().host_list += v + ','; }},
    {"-f --hostfile --machinefile --machine --machines --machinelist", "FILE",
     "Read the hosts from FILE, one on each line",
     [](R r, V v) { add_hosts(r.current().hosts, read_host_file(v)); }},
    {"--default-hostfile", "FILE", "The same, unless hosts are given or allocated",
     [](R r, V v) { r.add_mca("default_hostfile=" + v, true); }},
    {"--add-host", "HOST[:SLOTS],...", "Also run on these hosts",
     [](R r, V v) { add_hosts(r.options.added_hosts, parse_host_list(v)); }},
    {"--add-hostfile", "FILE", "Also run on the hosts in FILE",
     [](R r, V v) { add_hosts(r.options.added_hosts, read_host_file(v)); }},
    {"--nolocal --skip-launch-node", "", "Put no rank on this host",
     [](R r, V) { r.options.layout.skips_this_host = true; }},
    {"--order-nodes", "ascending|descending", "Sort the hosts by their slots",
     [](R r, V v) { r.options.host_order = 1 - (2 * choice("-order-nodes", v, "ascending descending")); }},
    {"--max-vm-size", "N", "Use only the first N hosts",
     [](R r, V v) { r.options.max_hosts = parse_amount("--max-vm-size", v, "hosts"); }},
    {"--nooversubscribe", "", "Refuse a job with more ranks than slots",
     [](R r, V) { r.options.layout.within_slots = true; }},
    {"--oversubscribe", "", "Allow more ranks than slots (the default)",
     [](R r, V) { r.options.layout.within_slots = false; }},
    {"--iface", "NAME", "Use this network interface: sets WEFT_INTERFACE, and tells MPICH's launcher",
     [](R r, V v) { setenv("WEFT_INTERFACE", v.c_str(), 1); for_hydra(r, "-iface", v); }},
    {"--launcher --bootstrap", "NAME", "How MPICH's launcher reaches other hosts, if it gets the job",
     [](R r, V v) { for_hydra(r, "-launcher", v); }},
    {"--launcher-exec --bootstrap-exec", "PROGRAM", "The remote shell of MPICH's launcher",
     [](R r, V v) { for_hydra(r, "-launcher-exec", v); }},
    {"--rmk", "NAME", "The batch system that MPICH's launcher asks",
     [](R r, V v) { for_hydra(r, "-rmk", v); }},
    {"--localhost", "NAME", "The name by which other hosts reach MPICH's launcher",
     [](R r, V v) { for_hydra(r, "-localhost", v); }},
    {"--enable-x", "", "Have MPICH's launcher forward X11",
     [](R r, V) { r.options.hydra_words.emplace_back("-enable-x"); }},
    {"--launch-agent", "COMMAND", "The daemon that Open MPI's launcher starts on other hosts",
     [](R r, V v) { for (const char* p : {"orte", "prte"}) r.add_mca(text("{}_launch_agent={}", p, v), true); }},
};

constexpr OptionRow placement_rows[] = {
    {"-N --ppn --npernode", "N", "Put N ranks on each host",
     [](R r, V v) { r.options.layout.ranks_per_host = parse_amount("-N", v, "ranks"); }},
    {"--pernode", "", "As -N 1",
     [](R r, V) { r.options.layout.ranks_per_host = 1; }},
    {"--map-by --mapby", "LEVEL[:PE=N]",
     "Deal ranks round each node, socket, ...; or ppr:N:LEVEL, seq, rankfile:file=FILE, pe-list=LIST",
     [](R r, V v) { r.options.layout.read_mapping(v); }},
    {"--ppr", "N:LEVEL", "As --map-by ppr:N:LEVEL",
     [](R r, V v) { r.options.layout.read_mapping("ppr:" + v); }},
    {"--npersocket", "N", "As --map-by ppr:N:socket",
     [](R r, V v) { r.options.layout.read_mapping(text("ppr:{}:socket", v)); }},
    {"--bynode", "", "As --map-by node", [](R r, V) { r.options.layout.read_mapping("node"); }},
    {"--bycore", "", "As --map-by core", [](R r, V) { r.options.layout.read_mapping("core"); }},
    {"--byslot", "", "As --map-by slot", [](R r, V) { r.options.layout.read_mapping("slot"); }},
    {"--rank-by --rankby", "ORDER", "Number the placed ranks by slot, node, fill, span or a level",
     [](R r, V v) { r.options.layout.read_ranking(v); }},
    {"--rankfile --rf", "FILE", "Take each rank's host and cores from lines of: rank 0=HOST slot=0-3",
     [](R r, V v) { r.options.layout.use_rank_file(v); }},
    {"--rankmap", "LIST", "The number of each rank's host, as in 1,1,0 or (FIRST,HOSTS,RANKS)",
     [](R r, V v) { r.options.rank_map = v; }},
    {"--bind-to --bindto --binding", "LEVEL|none",
     "Give each rank one core, socket, ...; or rr, user:0+2,1+3 (default: an equal share)",
     [](R r, V v) { r.options.layout.read_binding(v); }},
    {"--bind-to-core", "", "As --bind-to core",
     [](R r, V) { r.options.layout.read_binding("core"); }},
    {"--bind-to-socket", "", "As --bind-to socket",
     [](R r, V) { r.options.layout.read_binding("socket"); }},
    {"--cpus-per-proc --cpus-per-rank", "N", "Give each rank N cores",
     [](R r, V v) { r.options.layout.cores_each = parse_amount("--cpus-per-proc", v, "cores"); }},
    {"--cpu-list --cpu-set", "LIST",
     "Keep to these cores; with --bind-to cpu-list:ordered, each rank takes the next",
     [](R r, V v) { r.options.layout.read_cpu_list(v); }},
    {"--use-hwthread-cpus", "", "Count hardware threads as cores",
     [](R r, V) { r.options.layout.threads_are_cores = true; }},
    {"--membind", "POLICY", "Take memory by none, firsttouch, bind:NODES or interleave:NODES",
     [](R r, V v) { r.options.memory_policy = checked_memory_policy(v); }},
    {"--gpus-per-proc", "N", "Give each rank of a host the next N devices in CUDA_VISIBLE_DEVICES",
     [](R r, V v) {
       r.options.gpus_each = !match_keyword(v, "auto").empty() ? -1
                             : v == "0" ? 0 : parse_amount("-gpus-per-proc", v, "devices");
     }},
};

constexpr OptionRow variable_rows[] = {
    {"-x --set-env", "NAME[=VALUE]", "Set a variable, or pass it on to other hosts; NAME* passes all that begin so",
     [](R r, V v) { r.add_variable(r.first_or_current(), v); }},
    {"--genv", "NAME VALUE", "Set a variable for every program",
     [](R r, V v) { r.add_variable(r.shared, v); }},
    {"--env", "NAME VALUE", "Set a variable for the program that follows",
     [](R r, V v) { r.add_variable(r.current(), v); }},
    {"--genvlist --envlist", "NAME,...", "Pass these variables on, to other hosts and past --genvnone",
     [](R r, V v) { for (const auto name : split(v, ',')) r.add_variable(r.shared, name); }},
    {"--genvnone", "", "Pass on only PATH, HOME, USER, LOGNAME, SHELL, the settings and what is named",
     [](R r, V) { r.shared.inherits = false; }},
    {"--envnone", "", "The same, for the program that follows",
     [](R r, V) { r.current().inherits = false; }},
    {"--unset-env", "NAME", "Remove a variable; NAME* removes all that begin so",
     [](R r, V v) { std::ranges::move(variables_called(v), std::back_inserter(r.first_or_current().unset)); }},
    {"--prepend-env", "NAME[:] VALUE", "Put VALUE at the front of a list with that separator",
     [](R r, V v) { r.extend_variable(v, true); }},
    {"--append-env", "NAME[:] VALUE", "Put VALUE at its end",
     [](R r, V v) { r.extend_variable(v, false); }},
    {"--mca --omca", "NAME VALUE",
     "Set one of Open MPI's parameters; those for placement, variables and output have effect",
     [](R r, V v) { r.add_mca(v, false); }},
    {"--gmca --gomca --prtemca --pmixmca --gpmixmca", "NAME VALUE", "The same, for every program",
     [](R r, V v) { r.add_mca(v, true); }},
    {"--tune --am --amca", "FILE,...", "Read -x and --mca options, or lines of NAME = VALUE, from files",
     [](R r, V v) { r.read_tuning_files(v); }},
};

constexpr OptionRow stream_rows[] = {
    {"--stdin", "RANKS|all|none", "Who reads standard input (default: rank 0)",
     [](R r, V v) { r.options.streams.read_input(v); }},
    {"-l --prepend-rank", "", "Start each line with its rank",
     [](R r, V) { r.options.streams.tags = Tags::rank; }},
    {"--tag-output", "", "Start each line with its rank and stream",
     [](R r, V) { r.options.streams.tags = Tags::rank_and_stream; }},
    {"--timestamp-output", "", "Start each line with the date and time",
     [](R r, V) { r.options.streams.timestamps = true; }},
    {"--prepend-pattern", "PATTERN", "Start each line so: %r is the rank, %h the host, %t the job's seconds",
     [](R r, V v) { r.options.streams.prefix = checked_pattern("-prepend-pattern", v); }},
    {"--outfile-pattern --outfile", "PATTERN", "Send output to the files so named",
     [](R r, V v) { r.options.streams.output_file = absolute_pattern(checked_pattern("-outfile-pattern", v)); }},
    {"--errfile-pattern --errfile", "PATTERN", "Send errors to the files so named",
     [](R r, V v) { r.options.streams.error_file = absolute_pattern(checked_pattern("-errfile-pattern", v)); }},
    {"--output-filename --output-directory", "FOLDER[:nocopy,nojobid]",
     "Also keep each rank's streams in FOLDER/1/rank.N/stdout and stderr",
     [](R r, V v) { r.options.streams.read_folder(v); }},
    {"--merge-stderr-to-stdout", "", "Send each rank's errors where its output goes",
     [](R r, V) { r.options.streams.merged = true; }},
    {"--output-from", "RANK", "Show only what this rank prints",
     [](R r, V v) { r.options.streams.only_rank = v == "0" ? 0 : parse_amount("-output-from", v, "ranks"); }},
    {"--xml", "", "Print each line as an XML element",
     [](R r, V) { r.options.streams.xml = true; }},
    {"--xml-file", "FILE", "The same, to FILE",
     [](R r, V v) { r.options.streams.xml = true; r.options.streams.xml_file = v; }},
    {"--output", "LIST",
     "Open MPI 5's form: tag, tag-detailed, rank, timestamp, xml, merge, raw, dir=FOLDER, file=NAME, nocopy",
     [](R r, V v) { r.options.streams.read_directives(v); }},
    {"--stream-buffering", "0|1|2", "Have ranks write their output at once, by lines (the default) or by blocks",
     [](R r, V v) {
       choice("--stream-buffering", v, "0 1 2");
       r.add_variable(r.shared, text("{}={}", buffering_variable, v));
       if (v == "2") r.shared.unset.emplace_back("PYTHONUNBUFFERED");
     }},
};

constexpr OptionRow report_rows[] = {
    {"--report-bindings", "", "Say where each rank is bound",
     [](R r, V) { r.options.reports.bindings = true; }},
    {"--display-map --display-devel-map --display-diffable-map", "", "Print each rank's host, CPUs and program",
     [](R r, V) { r.options.reports.map = true; }},
    {"--display-allocation --display-devel-allocation", "", "Print the hosts and their slots",
     [](R r, V) { r.options.reports.allocation = true; }},
    {"--display", "LIST", "Open MPI 5's form of those: bindings, map, allocation",
     [](R r, V v) { r.read_displays(v); }},
    {"--do-not-launch --donotlaunch", "", "Place the ranks and print those reports, but run no program",
     [](R r, V) { r.options.launches = false; }},
    {"--output-proctable", "", "Print each rank's host and process",
     [](R r, V) { r.options.reports.processes = true; }},
    {"--report-pid", "FILE|-|+", "Write weftrun's process number to FILE, its output or its errors",
     [](R r, V v) { r.options.reports.pid_file = v; }},
    {"--print-all-exitcodes", "", "At the end, print each rank's wait status",
     [](R r, V) { r.options.reports.exit_codes = true; }},
    {"--check", "", "Look for the program's mistakes, and end with status 123 if it has errors",
     [](R, V) { setenv("WEFT_CHECK", "1", 1); }},
    {"--check-suppress", "LIST", "Leave out the findings KIND or KIND:LIBRARY, joined by commas",
     [](R, V v) {
       const std::string_view before = environment("WEFT_CHECK_SUPPRESS");
       setenv("WEFT_CHECK_SUPPRESS", (before.empty() ? v : text("{},{}", before, v)).c_str(), 1);
     }},
    {"--stats", "", "At the end, print where the time went, who waited for whom, and the traffic",
     [](R, V) { setenv("WEFT_STATS", "1", 1); }},
    {"--trace", "FILE", "Write a timeline that Perfetto opens and weft-report draws",
     [](R, V v) { ask_for_trace(std::string(v)); }},
    {"-v --verbose --display-comm --display-comm-finalize", "",
     "Have each rank report its ABI, binding and transports: sets WEFT_VERBOSE",
     [](R, V) { setenv("WEFT_VERBOSE", "1", 1); }},
    {"-h --help", "", "Print this help",
     [](R r, V) { r.request = OptionReader::Request::help; }},
    {"--help-markdown", "", "Print it as a page of the manual",
     [](R r, V) { r.request = OptionReader::Request::manual; }},
    {"-V --version --info", "", "Print the version",
     [](R r, V) { r.request = OptionReader::Request::version; }},
};

constexpr OptionRow idle_rows[] = {
    {"--allow-run-as-root --disable-x -q --quiet "
     "--report-child-jobs-separately --do-not-resolve", "", "This is what weftrun does in any case"},
    {"--genvall --envall --fwd-environment", "", "Every variable is always passed on to other hosts"},
    {"--get-stack-traces --report-state-on-timeout", "", "A timeout always shows each rank's call and line"},
    {"--nameserver --ompi-server", "ADDRESS", "Weft publishes names in WEFT_NAMES_DIR, with no server"},
    {"--memory-alloc-kinds --gpu-support", "VALUE", "Weft supports the host's memory, and says so"},
    {"--prefix --pmix-prefix --app-pmix-prefix --tmpdir --personality --demux --topolib "
     "--spawn-timeout --cf --cartofile", "VALUE", "These tune another launcher"},
    {"--noprefix --no-app-prefix --novm --use-regexp --fwd-mpirun-port --enable-instant-on-support "
     "--hetero-nodes --hybrid-hosts --pmi-port --enable-hostname-propagation "
     "--disable-hostname-propagation --set-sid --no-ready-msg --no-aggregate-help --show-progress", "",
     "So do these"},
    {"-d --debug-devel --debug-daemons --debug-daemons-file --leave-session-attached --profile", "",
     "These debug another launcher"},
};

constexpr OptionRow refused_rows[] = {
    {"--debug --debugger --tv --stop-on-exec --stop-in-init --stop-in-app", "",
     "weftrun has no interface for debuggers; put the debugger before the program"},
    {"--xterm", "", "weftrun opens no windows; put xterm -e before the program"},
    {"--continuous --max-restarts --autorestart", "", "weftrun does not restart ranks"},
    {"--dvm --hnp --system-server --singleton --keepalive --report-uri --report-events", "",
     "weftrun has no daemon that other tools could reach"},
    {"-s --preload-binary --preload-files", "",
     "weftrun copies no files; the program must be at the same path on every host"},
    {"--set-cwd-to-session-dir", "", "a job has no session folder; use --wdir"},
    {"--index-argv-by-rank", "", "a program keeps its name; its rank is in WEFTRUN_RANK"},
    {"--forward-signals", "", "weftrun always passes on SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2"},
    {"--display-topo", "", "hwloc's lstopo shows the hardware"},
    {"--gpu-subdevs-per-proc", "", "weftrun does not look for devices; use --gpus-per-proc"},
    {"--pset", "", "a job has only the process sets that MPI defines; MPI_APPNUM tells programs apart"},
    {"--soft --arch --file", "", "weftrun starts exactly the ranks of -n, on the hosts of -H"},
};
// clang-format on

constexpr OptionSection option_sections[] = {
    {"Programs", program_rows},
    {"Hosts", host_rows},
    {"Mapping and binding", placement_rows},
    {"Variables", variable_rows},
    {"Input and output", stream_rows},
    {"Reports", report_rows},
    {"Accepted with no effect", idle_rows},
    {"Refused", refused_rows, true},
};

}  // namespace

std::span<const OptionSection> option_table() { return option_sections; }

}  // namespace weft::weftrun
