// The choice of adapter, and the providers' variables, on made-up hosts.

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/base/words.hpp"
#include "datatypes/text.hpp"
#include "transports/ofi/choice.hpp"

namespace weft::ofi {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr const char* verbs = "verbs;ofi_rxm";

// Three NUMA nodes, of which 0 and 10 are near each other. Node N has CPU N.
class Host {
 public:
  Host() {
    std::string name = fs::temp_directory_path() / "sysfs-XXXXXX";
    sysfs_ = mkdtemp(name.data());
    for (const auto& [node, distances] :
         {std::pair{0, "10 32 12"}, {2, "32 10 32"}, {10, "12 32 10"}}) {
      write(text("devices/system/node/node{}/distance", node), distances);
      write(text("devices/system/node/node{0}/cpu{0}", node), "");
    }
  }
  ~Host() { fs::remove_all(sysfs_); }

  void add_cxi(const std::string& name, int node) {
    write("class/cxi/" + name + "/device/numa_node", std::to_string(node));
    offers_.push_back({.provider = "cxi", .device = name, .address = {}, .largest = 1 << 20});
  }

  void add(const std::string& name, const std::string& driver, const char* layer, const char* rate,
           const char* subnet, int node = -1) {
    const std::string device = "class/infiniband/" + name;
    write(device + "/device/numa_node", std::to_string(node));
    if (!driver.empty()) fs::create_symlink("../" + driver, sysfs_ / device / "device/driver");
    write(device + "/ports/1/state", "4: ACTIVE");
    write(device + "/ports/1/link_layer", layer);
    write(device + "/ports/1/rate", rate);
    write(device + "/ports/2/state", "1: DOWN");
    write(device + "/ports/2/link_layer", "InfiniBand");
    write(device + "/ports/2/rate", "800 Gb/sec");
    interfaces_.push_back({"if_" + name, *net::Subnet::parse(subnet)});
    offers_.push_back({.provider = verbs,
                       .device = name,
                       .address = interfaces_.back().subnet.address,
                       .largest = 1 << 20});
  }

  std::vector<Adapter> adapters(const Cpus& cpus = {0}) const {
    return find_adapters(cpus, sysfs_);
  }

  // The devices of the host's first ranks, if all may run on `cpus`.
  Names choices(std::size_t ranks, const Cpus& cpus = {0}, std::string_view interface = "") const {
    Wishes wishes{.adapters = adapters(cpus),
                  .interfaces = interfaces_,
                  .addresses = net::select_addresses(interfaces_, interface)};
    Names names;
    for (; wishes.local_rank < ranks; ++wishes.local_rank) {
      const Verdict verdict = judge(offers_, wishes).at(0);
      names.push_back(verdict.offer != nullptr ? verdict.offer->device : "none");
    }
    return names;
  }

 private:
  void write(const std::string& path, std::string_view line) const {
    fs::create_directories((sysfs_ / path).parent_path());
    std::ofstream(sysfs_ / path) << line << '\n';
  }

  fs::path sysfs_;
  std::vector<net::Interface> interfaces_{{"eth0", *net::Subnet::parse("192.168.0.1/24")}};
  std::vector<Offer> offers_;
};

std::string_view universe_of(int ranks, const Host& host) {
  unsetenv("FI_UNIVERSE_SIZE");
  prepare_environment(1, ranks, host.adapters(), true);
  return environment("FI_UNIVERSE_SIZE");
}

TEST_CASE("ranks take turns at the adapters that are nearest") {
  Host host;
  for (const auto& [name, node] : {std::pair{"cxi0", 2}, {"cxi1", 2}, {"cxi2", 10}, {"cxi3", 10}}) {
    host.add_cxi(name, node);
  }
  CHECK(host.choices(3, {2}) == Names{"cxi0", "cxi1", "cxi0"});
  CHECK(host.choices(3, {0}) == Names{"cxi2", "cxi3", "cxi2"});
  CHECK(host.choices(5, {0, 2, 10}) == Names{"cxi0", "cxi1", "cxi2", "cxi3", "cxi0"});
}

TEST_CASE("the better link comes before the nearer adapter") {
  Host host;
  host.add("mlx5_0", "mlx5_core", "Ethernet", "200 Gb/sec (4X HDR)", "10.0.0.1/16", 0);
  host.add("mlx5_1", "mlx5_core", "InfiniBand", "2.5 Gb/sec (1X SDR)", "10.1.0.1/16", 0);
  CHECK(host.choices(2) == Names{"mlx5_1", "mlx5_1"});
  host.add("mlx5_10", "mlx5_core", "InfiniBand", "100 Gb/sec (4X EDR)", "10.1.0.2/16", 2);
  CHECK(host.choices(2) == Names{"mlx5_10", "mlx5_10"});
}

TEST_CASE("ranks keep to one subnet, which WEFT_INTERFACE can choose") {
  Host host;
  host.add("mlx5_0", "mlx5_core", "InfiniBand", "100 Gb/sec", "10.0.0.1/16");
  host.add("mlx5_1", "mlx5_core", "InfiniBand", "100 Gb/sec", "10.1.0.1/16");
  host.add("mlx5_2", "mlx5_core", "InfiniBand", "100 Gb/sec", "10.0.0.2/16");
  host.add("mlx5_3", "mlx5_core", "Ethernet", "25 Gb/sec", "10.3.0.1/16");
  CHECK(host.choices(3) == Names{"mlx5_0", "mlx5_2", "mlx5_0"});
  CHECK(host.choices(2, {0}, "10.1.0.0/16,if_mlx5_0") == Names{"mlx5_1", "mlx5_1"});
  CHECK(host.choices(2, {0}, "if_mlx5_3") == Names{"mlx5_3", "mlx5_3"});
  // That one is for TCP alone.
  CHECK(host.choices(2, {0}, "eth0") == Names{"mlx5_0", "mlx5_2"});
}

TEST_CASE("rxm's queue is sized for the job, within the adapter's limit") {
  Host host;
  host.add("rxe0", "", "Ethernet", "10 Gb/sec", "10.0.0.1/16");
  CHECK(host.choices(1) == Names{"none"});
  CHECK(universe_of(4, host) == "4");
  CHECK(universe_of(5000, host) == "127");
  host.add("mlx5_0", "mlx5_core", "InfiniBand", "100 Gb/sec", "10.1.0.1/16");
  CHECK(universe_of(5000, host) == "5000");
  CHECK(universe_of(100000, host) == "16383");
  host.add("other0", "other", "Ethernet", "10 Gb/sec", "10.2.0.1/16");
  CHECK(universe_of(5000, host) == "1024");
}

}  // namespace
}  // namespace weft::ofi
