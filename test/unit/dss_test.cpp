// The operations of DSS and their codes. test/dss checks the bytes of each type.
#include "datatypes/dss/dss.hpp"

#include <bit>
#include <boost/algorithm/hex.hpp>
#include <catch2/catch.hpp>
#include <cstring>
#include <string>

#include "core/base/error.hpp"
#include "core/runtime/modex.hpp"

using namespace weft;
using dss::Buffer;

namespace {

constexpr auto described = WEFT_DSS_DESCRIBED;
constexpr auto plain = WEFT_DSS_NONDESCRIBED;
constexpr auto v2014 = WEFT_DSS_DIALECT_2014;
constexpr auto v41 = WEFT_DSS_DIALECT_4_1;

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Buffer from_hex(std::string hex, weft_dss_mode mode = plain, weft_dss_dialect dialect = v41) {
  std::erase(hex, ' ');
  return Buffer(bytes_of(boost::algorithm::unhex(hex)), mode, dialect);
}

std::string hex_of(const Buffer& buffer) {
  return boost::algorithm::hex_lower(text_of(buffer.bytes()));
}

weft_dss_buffer_info info_of(const weft_dss_buffer* buffer) {
  weft_dss_buffer_info info{};
  REQUIRE(weft_dss_get_info(buffer, &info) == 0);
  return info;
}

using Outcome = std::pair<int, int32_t>;

Outcome unpack(const Buffer& buffer, void* values, int32_t count, weft_dss_type type) {
  const int code = weft_dss_unpack(buffer.get(), values, &count, type);
  return {code, count};
}

std::string print(const void* value, weft_dss_type type, weft_dss_dialect dialect = v41,
                  const char* prefix = "P") {
  char* text = nullptr;
  REQUIRE(weft_dss_print(dialect, &text, prefix, value, type) == 0);
  return std::unique_ptr<char, dss::Free>(text).get();
}

// A user type whose one value is a number n, written as n levels of itself.
int pack_chain(weft_dss_buffer* buffer, const void* values, int32_t, weft_dss_type type) {
  const int rest = *static_cast<const int*>(values) - 1;
  const bool more = rest > 0;
  const int code = weft_dss_pack_buffer(buffer, &more, 1, WEFT_DSS_BOOL);
  return code == 0 && more ? weft_dss_pack_buffer(buffer, &rest, 1, type) : code;
}

int unpack_chain(weft_dss_buffer* buffer, void* values, int32_t, weft_dss_type type) {
  bool more = false;
  int rest = 0;
  int code = weft_dss_unpack_buffer(buffer, &more, 1, WEFT_DSS_BOOL);
  if (code == 0 && more) code = weft_dss_unpack_buffer(buffer, &rest, 1, type);
  *static_cast<int*>(values) = rest + 1;
  return code;
}

weft_dss_user_type chain_type(const char* name, weft_dss_type id) {
  return {name,
          id,
          true,
          pack_chain,
          unpack_chain,
          [](void** copy, const void* value, weft_dss_type) {
            return weft_dss_copy(copy, value, WEFT_DSS_INT);
          },
          [](const void* a, const void* b, weft_dss_type) {
            return weft_dss_compare(v41, a, b, WEFT_DSS_INT);
          },
          [](char** text, const char*, const void*, weft_dss_type) {
            *text = strdup("a chain");
            return 0;
          },
          [](void* values, int32_t, weft_dss_type) { *static_cast<int*>(values) = 0; },
          nullptr};
}

}  // namespace

TEST_CASE("the typed interface carries numbers, strings and arrays") {
  const auto mode = GENERATE(plain, described);
  const std::vector<uint16_t> ports = {1, 258, 65535};
  Buffer out(mode);
  out.pack(-7L).pack("host").pack(ports).pack(0.25).pack(true).pack(std::vector<std::byte>{});
  Buffer in(out.bytes(), mode);
  CHECK(in.unpack<long>() == -7);
  CHECK(in.unpack<std::string>() == "host");
  CHECK(in.unpack_vector<uint16_t>() == ports);
  CHECK(in.unpack<double>() == 0.25);
  CHECK(in.unpack<bool>());
  CHECK(in.unpack_vector<std::byte>().empty());
  CHECK_THROWS_WITH(in.unpack<int>(), Catch::Contains("the buffer has ended"));

  CHECK_THROWS_AS(out.pack(std::string("a\0b", 3)), dss::Error);
  CHECK_THROWS_WITH(from_hex("00000000").unpack<int>(), Catch::Contains("found 0"));
  CHECK_THROWS_WITH(from_hex("7fffffff00").unpack_vector<int>(), Catch::Contains("2147483647"));
}

TEST_CASE("pack refuses bad arguments and does not roll back") {
  const int one = 1;
  Buffer buffer(described);
  CHECK(weft_dss_pack(nullptr, &one, 1, WEFT_DSS_INT) == -5);
  CHECK(weft_dss_pack(buffer.get(), nullptr, 1, WEFT_DSS_INT) == -5);
  CHECK(weft_dss_pack(buffer.get(), &one, -1, WEFT_DSS_INT) == -5);
  CHECK(weft_dss_pack(buffer.get(), &one, 1, WEFT_DSS_PTR) == -23);
  CHECK(hex_of(buffer) == "09000000011c");
  CHECK(weft_dss_pack(Buffer(plain, v2014).get(), &one, 1, WEFT_DSS_STATUS) == -23);

  weft_dss_value value{};
  const weft_dss_value* values[] = {&value, nullptr};
  value.type = WEFT_DSS_TIME;
  CHECK(weft_dss_pack(buffer.get(), values, 1, WEFT_DSS_VALUE) == -1);
  value.type = WEFT_DSS_INT;
  CHECK(weft_dss_pack(buffer.get(), values, 2, WEFT_DSS_VALUE) == -5);
  value.is_array = true;
  CHECK(weft_dss_pack(buffer.get(), values, 1, WEFT_DSS_VALUE) == -1);

  weft_dss_pstat stat{};
  const weft_dss_pstat* stats[] = {&stat};
  std::memset(stat.cmd, 'c', sizeof stat.cmd);
  CHECK(weft_dss_pack(buffer.get(), stats, 1, WEFT_DSS_PSTAT) == -5);
}

TEST_CASE("unpack gives the codes and counts of the format, in its order") {
  int values[2] = {};
  const Buffer three = from_hex("09 00000003 09 00000001 00000002 00000003", described);
  CHECK(unpack(three, nullptr, 2, WEFT_DSS_INT32) == Outcome{-5, 2});
  CHECK(unpack(three, values, 0, WEFT_DSS_INT32) == Outcome{-25, 0});
  CHECK(unpack(three, values, 2, WEFT_DSS_INT32) == Outcome{-25, 2});
  CHECK(values[1] == 2);
  CHECK(three.unread() == 4);

  CHECK(unpack(Buffer(), values, 2, WEFT_DSS_INT) == Outcome{-26, 0});
  CHECK(unpack(from_hex("08 00000001", described), values, 2, WEFT_DSS_INT) == Outcome{-24, 0});
  CHECK(unpack(from_hex("09 00000001 06", described), values, 2, 200) == Outcome{-22, 0});
  CHECK(unpack(from_hex("09 00000001 c8", described), values, 2, 200) == Outcome{-24, 0});
  CHECK(unpack(from_hex("00000001 0b 00"), values, 2, WEFT_DSS_INT) == Outcome{-13, 0});
  CHECK(unpack(from_hex("ffffffff 00"), values, 2, WEFT_DSS_BYTE) == Outcome{-24, 0});
}

TEST_CASE("system-width types are read from every width") {
  const auto [hex, expected] =
      GENERATE(table<std::string, int64_t>({{"07 fe", -2},
                                            {"08 fffe", -2},
                                            {"09 fffffffe", -2},
                                            {"0a ffffffff00000000", -4294967296},
                                            {"0c fe", 254},
                                            {"0d fffe", 65534},
                                            {"0e fffffffe", 4294967294},
                                            {"0f 0000000100000002", 4294967298}}));
  const auto read = [&, hex = hex](auto value, weft_dss_type type) {
    CHECK(unpack(from_hex("00000001" + hex), &value, 1, type) == Outcome{0, 1});
    return value;
  };
  CHECK(read(0, WEFT_DSS_INT) == static_cast<int>(expected));
  CHECK(read(0U, WEFT_DSS_UINT) == static_cast<unsigned>(expected));
  CHECK(read(pid_t{}, WEFT_DSS_PID) == static_cast<pid_t>(expected));
  CHECK(read(size_t{}, WEFT_DSS_SIZE) == static_cast<size_t>(expected));
  CHECK(std::bit_cast<uint8_t>(read(false, WEFT_DSS_BOOL)) == 1);
}

TEST_CASE("damaged values give an error, and a failure keeps nothing allocated") {
  const auto [hex, type, code] = GENERATE(table<std::string, int, int>(
      {{"00000002 00000002 6100 00000002 6162", WEFT_DSS_STRING, -24},
       {"00000002 00000002 6100 7fffffff 00", WEFT_DSS_STRING, -26},
       {"00000001 fffffffe", WEFT_DSS_STRING, -24},
       {"00000001 00000000", WEFT_DSS_DOUBLE, -24},
       {"00000002 00000001 aa ffffffff", WEFT_DSS_BYTE_OBJECT, -24},
       {"00000001 0f ffffffffffffffff", WEFT_DSS_BUFFER, -26},
       {"00000001 00000021" + std::string(64, '6') + "00", WEFT_DSS_PSTAT, -24},
       {"00000001 00000002 6b00 21 7fffffff 00", WEFT_DSS_VALUE, -26},
       {"00000001 00000002 6b00 21 00000002 00000001 00 00", WEFT_DSS_VALUE, -26},
       {"00000001 00000000 2f 00000000", WEFT_DSS_VALUE, -1}}));
  void* values[2] = {};
  CHECK(unpack(from_hex(hex, plain, v2014), values, 2, type) == Outcome{code, 0});
  CHECK((!values[0] && !values[1]));
}

TEST_CASE("reals read as strtod reads them") {
  CHECK(from_hex("00000001 00000002 3700").unpack<double>() == 7);
  CHECK(from_hex("00000001 00000006 203078313000").unpack<double>() == 16);
  CHECK(from_hex("00000001 00000002 7a00").unpack<float>() == 0);
}

TEST_CASE("a short destination gets whole names") {
  Buffer buffer(GENERATE(plain, described));
  buffer.pack(std::vector<weft_dss_name>{{10, 1}, {11, 2}, {12, 3}});
  weft_dss_name names[2] = {};
  CHECK(unpack(buffer, names, 2, WEFT_DSS_NAME) == Outcome{-25, 2});
  CHECK((names[0].jobid == 10 && names[0].vpid == 1 && names[1].jobid == 11 && names[1].vpid == 2));
}

TEST_CASE("peek describes the next item and stays put") {
  const auto peek = [](const Buffer& buffer) {
    weft_dss_type type = 99;
    int32_t count = 99;
    const int code = weft_dss_peek(buffer.get(), &type, &count);
    CHECK(info_of(buffer.get()).cursor == 0);
    return std::vector<int>{code, type, count};
  };
  CHECK(peek(Buffer()) == std::vector<int>{-26, WEFT_DSS_NULL, 0});
  CHECK(peek(from_hex("00")) == std::vector<int>{-29, WEFT_DSS_UNDEF, 0});
  CHECK(peek(from_hex("08", described)) == std::vector<int>{-24, WEFT_DSS_NULL, 0});
  CHECK(peek(from_hex("09 00000002", described)) == std::vector<int>{-26, WEFT_DSS_NULL, 0});
  CHECK(peek(from_hex("09 00000002 32", described, v2014)) ==
        std::vector<int>{0, WEFT_DSS_NAME, 2});

  weft_dss_type type = 0;
  CHECK(weft_dss_peek_type(Buffer().get(), &type) == -29);
  CHECK(weft_dss_peek_type(Buffer(described).get(), &type) == -26);
  CHECK(weft_dss_peek_type(from_hex("03", described).get(), &type) == 0);
  CHECK(type == WEFT_DSS_STRING);
}

TEST_CASE("unload follows the dialect, and the buffer stays usable") {
  const auto unload = [](const Buffer& buffer) {
    void* bytes = &bytes;
    size_t size = 1;
    CHECK(weft_dss_unload(buffer.get(), &bytes, &size) == 0);
    CHECK((bytes == nullptr) == (size == 0));
    std::free(bytes);
    return size;
  };
  const auto dialect = GENERATE(v2014, v41);
  Buffer buffer(plain, dialect);
  CHECK(unload(buffer) == 0);
  CHECK(unload(buffer.pack(1)) == 8);
  CHECK(buffer.bytes().empty());
  buffer.pack(2).pack(3).unpack<int>();
  CHECK(unload(buffer) == (dialect == v41 ? 8 : 16));
  CHECK(buffer.bytes().size() == (dialect == v41 ? 16 : 0));
}

TEST_CASE("load takes the block as it is, and packs append") {
  Buffer buffer(described);
  char* block = strdup("abc");
  CHECK(weft_dss_load(buffer.pack(1).get(), block, 3) == 0);
  CHECK(static_cast<const void*>(buffer.bytes().data()) == block);
  CHECK(hex_of(buffer.pack(uint8_t{7})) == "61626309000000010c07");
  CHECK(weft_dss_load(buffer.get(), nullptr, 3) == 0);
  CHECK(buffer.bytes().empty());
}

TEST_CASE("copy_payload appends unread bytes of the same format") {
  Buffer source(described), destination, other;
  source.pack(1).pack(2).unpack<int>();
  CHECK(weft_dss_copy_payload(destination.get(), source.get()) == 0);
  CHECK(destination.unpack<int>() == 2);
  CHECK(source.unread() == 10);
  CHECK(weft_dss_copy_payload(other.pack(1).get(), source.get()) == -30);
  CHECK(weft_dss_copy_payload(other.get(), Buffer(plain, v2014).get()) == -30);
  CHECK(weft_dss_copy_payload(nullptr, source.get()) == -5);
  for (int i = 0; i < 12; ++i) weft_dss_copy_payload(other.get(), other.get());
  CHECK(hex_of(other).ends_with("0000000100000001"));
  CHECK(other.unread() == 8 << 12);
}

TEST_CASE("a nested buffer is sent whole and loses its mode") {
  Buffer inner(described), outer(described, v2014);
  inner.pack(5).unpack<int>();
  weft_dss_buffer* nested = inner.get();
  REQUIRE(weft_dss_pack(outer.get(), &nested, 1, WEFT_DSS_BUFFER) == 0);
  REQUIRE(unpack(outer, &nested, 1, WEFT_DSS_BUFFER) == Outcome{0, 1});
  const auto info = info_of(nested);
  CHECK((info.mode == plain && info.dialect == v2014 && info.cursor == 0));
  CHECK((info.size == 10 && info.capacity == 10));
  CHECK(weft_dss_release(&nested, 1, WEFT_DSS_BUFFER) == 0);
}

TEST_CASE("growth starts at the initial size and ends in multiples of the threshold") {
  const auto capacity_after = [](Buffer&& buffer, size_t initial, size_t threshold, size_t size) {
    weft_dss_set_growth(buffer.get(), initial, threshold);
    return info_of(buffer.pack(std::vector<char>(size - 4)).get()).capacity;
  };
  CHECK(capacity_after(Buffer(), 0, 0, 5) == 2048);
  CHECK(capacity_after(Buffer(), 0, 0, 9000) == 12288);
  CHECK(capacity_after(Buffer(plain, v2014), 0, 0, 5) == 128);
  CHECK(capacity_after(Buffer(plain, v2014), 0, 0, 3000) == 3072);
  CHECK(capacity_after(Buffer(), 10, 100, 35) == 40);
  CHECK(capacity_after(Buffer(), 10, 100, 201) == 300);
  CHECK_THROWS_WITH(capacity_after(Buffer(), SIZE_MAX, 0, 5), "Out of resource");
}

TEST_CASE("copies are deep and whole") {
  const auto copy = []<class T>(const T& value, weft_dss_type type) {
    void* made = nullptr;
    REQUIRE(weft_dss_copy(&made, std::addressof(value), type) == 0);
    return std::shared_ptr<T>(static_cast<T*>(made), [type](T* it) { weft_dss_free(it, type); });
  };
  CHECK(*copy(1e-300, WEFT_DSS_DOUBLE) == 1e-300);

  char name[] = "sda";
  weft_dss_disk_stat disk{};
  disk.name = name;
  disk.weighted_ms_in_io = 11;
  weft_dss_node_stat node{};
  node.mapped = 64;
  node.num_disks = 1;
  node.disks = &disk;
  const auto node_copy = copy(node, WEFT_DSS_NODE_STAT);

  char* strings[] = {name, nullptr};
  weft_dss_value value{name, WEFT_DSS_STRING, true, {}};
  value.data.array = {2, strings};
  const auto value_copy = copy(value, WEFT_DSS_VALUE);

  name[0] = 'x';
  CHECK((node_copy->mapped == 64 && node_copy->disks[0].weighted_ms_in_io == 11));
  CHECK(node_copy->disks[0].name == std::string("sda"));
  CHECK(
      print(value_copy.get(), WEFT_DSS_VALUE, v2014) ==
      "POPAL_VALUE: Data type: OPAL_STRING_ARRAY\tKey: sda \tSIZE: 2 \tDATA: \nP\tsda\nP\t(null)");

  weft_dss_pstat process{};
  process.percent_cpu = 12.5;
  CHECK(copy(process, WEFT_DSS_PSTAT)->percent_cpu == 12.5);

  Buffer buffer(described);
  buffer.pack(1).pack(2).unpack<int>();
  const auto rest = copy(*buffer.get(), WEFT_DSS_BUFFER);
  CHECK((info_of(rest.get()).size == 10 && info_of(rest.get()).mode == described));

  void* made = &made;
  CHECK(weft_dss_copy(&made, nullptr, WEFT_DSS_INT) == -5);
  CHECK(weft_dss_copy(&made, name, WEFT_DSS_PTR) == -29);
  CHECK((weft_dss_copy(&made, nullptr, WEFT_DSS_STRING) == 0 && made == nullptr));
}

TEST_CASE("compare and print, where the dialects or the reference's defects matter") {
  const time_t times[] = {5, 4};
  CHECK(weft_dss_compare(v41, &times[0], &times[1], WEFT_DSS_TIME) == 1);
  CHECK(weft_dss_compare(v41, times, nullptr, WEFT_DSS_TIME) == -5);
  CHECK(weft_dss_compare(v2014, times, times, WEFT_DSS_STATUS) == -29);

  weft_dss_value low{nullptr, WEFT_DSS_NAME, false, {}}, high = low;
  high.data.name = {1, 2};
  CHECK(weft_dss_compare(v41, &low, &high, WEFT_DSS_VALUE) == -1);
  CHECK(weft_dss_compare(v2014, &low, &high, WEFT_DSS_VALUE) == 0);
  CHECK(print(&low, WEFT_DSS_VALUE, v2014) ==
        "POPAL_VALUE: Data type: UNKNOWN\tKey: (null)\tValue: UNPRINTABLE");

  const unsigned large = 4294967295;
  const uint8_t byte = 10;
  CHECK(print(&large, WEFT_DSS_UINT) == "PData type: OPAL_UINT\tValue: 4294967295");
  CHECK(print(&large, WEFT_DSS_PID) == "PData type: OPAL_PID\tValue: -1");
  CHECK(print(&byte, WEFT_DSS_BYTE, v41, nullptr) == " Data type: OPAL_BYTE\tValue: a");
  CHECK(print(Buffer().pack(1).get(), WEFT_DSS_BUFFER) == "PData type: OPAL_BUFFER\tSize: 8");
  CHECK(print(nullptr, WEFT_DSS_PSTAT) == "PData type: OPAL_PSTATS\tValue: NULL pointer");
  CHECK(print(nullptr, WEFT_DSS_NAME) == "PData type: ORTE_PROCESS_NAME\tData Value: NULL");

  const weft_dss_pstat process{};
  CHECK_THAT(print(&process, WEFT_DSS_PSTAT, v2014), Catch::Contains("cpu:  0.00 VMsize:"));
  const weft_dss_node_stat node{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 110, {1, 2}, 0, nullptr, 0, nullptr};
  CHECK(print(&node, WEFT_DSS_NODE_STAT) ==
        "POPAL_NODE_STATS SAMPLED AT: 1.000002\n"
        "PTotal Mem:  4.00 Free Mem:  5.00 Buffers:  6.00 Cached:  7.00\n"
        "PSwapCached:  8.00 SwapTotal:  9.00 SwapFree: 10.00 Mapped: 110.00\n"
        "P\tla:  1.00\tla5:  2.00\tla15:  3.00\n");

  weft_dss_set_name_printers([](uint32_t) { return "job"; }, nullptr, nullptr);
  CHECK(print(&large, WEFT_DSS_JOBID) == "PData type: OPAL_JOBID\tValue: job");
  weft_dss_set_name_printers(nullptr, nullptr, nullptr);

  char written[64] = {};
  FILE* stream = fmemopen(written, sizeof written, "w");
  CHECK(weft_dss_dump(v41, stream, "hi", WEFT_DSS_STRING) == 0);
  std::fclose(stream);
  CHECK(written == std::string(" Data type: OPAL_STRING\tValue: hi\n"));
}

TEST_CASE("a user type has the id that its author chose, and every operation") {
  const auto enrol = [](const char* name, int id) {
    const weft_dss_user_type type = chain_type(name, id);
    return weft_dss_register(&type);
  };
  const int builtins = weft_dss_list_types(v41, nullptr, 0);
  CHECK((builtins == 31 && weft_dss_list_types(v2014, nullptr, 0) == 29));
  CHECK(enrol(nullptr, 60) == -5);
  CHECK(enrol("CHAIN", 0) == -5);
  CHECK(enrol("CHAIN", 255) == -1);
  CHECK(enrol("CHAIN", WEFT_DSS_INT) == -31);
  CHECK(enrol("OPAL_INT", 60) == -31);
  REQUIRE(enrol("CHAIN", 60) == 0);
  CHECK(enrol("CHAIN", 61) == -31);
  CHECK(enrol("OTHER", 60) == -31);

  weft_dss_type types[32] = {};
  CHECK((weft_dss_list_types(v41, types, 32) == 32 && types[0] == 1 && types[31] == 60));
  CHECK((weft_dss_find_type("CHAIN", types) == 0 && types[0] == 60));
  CHECK(weft_dss_find_type("OTHER", types) == -13);
  CHECK(std::unique_ptr<char, dss::Free>(weft_dss_lookup_data_type(60)).get() ==
        std::string("CHAIN"));
  CHECK(weft_dss_lookup_data_type(WEFT_DSS_PTR) == nullptr);
  CHECK((weft_dss_structured(60) && weft_dss_structured(WEFT_DSS_STRING)));
  CHECK(!weft_dss_structured(WEFT_DSS_ENVAR));

  int links = 2, read = 0;
  Buffer buffer(described);
  CHECK(weft_dss_pack(buffer.get(), &links, 1, 60) == 0);
  CHECK(hex_of(buffer) == "09000000013c020c013c020c00");
  CHECK((unpack(buffer, &read, 1, 60) == Outcome{0, 1} && read == 2));
  CHECK((weft_dss_release(&read, 1, 60) == 0 && read == 0));
  CHECK(weft_dss_compare(v41, &links, &read, 60) == 1);
  CHECK(print(&links, 60) == "a chain");
  void* copy = nullptr;
  CHECK((weft_dss_copy(&copy, &links, 60) == 0 && *static_cast<int*>(copy) == 2));
  CHECK(weft_dss_free(copy, 60) == 0);

  links = WEFT_DSS_MAX_DEPTH;
  CHECK(weft_dss_pack(buffer.get(), &links, 1, 60) == 0);
  CHECK((unpack(buffer, &read, 1, 60) == Outcome{0, 1} && read == links));
  CHECK(weft_dss_pack(buffer.get(), &++links, 1, 60) == -23);
  std::string endless = "00000001";
  for (int i = 0; i < 100000; ++i) endless += "0c01";
  const Buffer deep = from_hex(endless);
  CHECK(unpack(deep, &read, 1, 60) == Outcome{-24, 0});
  CHECK_THAT(info_of(deep.get()).error, Catch::Contains("more than 256 deep"));

  // 2014 has given this id to NAME.
  REQUIRE(enrol("FIFTY", 50) == 0);
  CHECK(weft_dss_pack(Buffer(plain, v2014).get(), &read, 1, 50) == -23);
}

TEST_CASE("the modex keeps spaces apart, and reads a peer's record only when asked") {
  Modex sender, receiver;
  sender.put(Space::runtime, "key", bytes_of("address"));
  sender.put(Space::user, "key", bytes_of("first"));
  sender.put(Space::user, "", {});
  CHECK(!receiver.get(3, Space::user, "key"));

  const std::vector first = sender.snapshot();
  std::vector<PeerId> asked;
  receiver.set_source([&](PeerId peer) {
    asked.push_back(peer);
    return peer == 3 ? Modex::Bytes(first) : Modex::Bytes();
  });
  const Modex::Bytes address = receiver.get(3, Space::runtime, "key").value();
  CHECK(text_of(address) == "address");
  CHECK((address.data() > first.data() && address.data() < &first.back()));  // no copy is kept
  CHECK(!receiver.get(3, Space::runtime, ""));
  asked.clear();
  CHECK(text_of(receiver.get(3, Space::user, "key").value()) == "first");
  CHECK(receiver.get(3, Space::user, "").value().empty());
  CHECK(!receiver.get(3, Space::runtime, ""));
  CHECK(asked == std::vector<PeerId>{3});

  sender.put(Space::user, "key", bytes_of("second"));
  receiver.merge(3, sender.snapshot(Space::user));
  receiver.merge(3, first);
  CHECK(text_of(receiver.get(3, Space::user, "key").value()) == "second");

  receiver.merge(9, sender.snapshot(Space::user));
  CHECK((receiver.get(9, Space::user, "key") && !receiver.get(9, Space::runtime, "key")));
  CHECK_THROWS_AS(receiver.merge(9, std::span(first).first(first.size() - 1)), Error);
  receiver.forget(9);
  CHECK(!receiver.get(9, Space::user, "key"));
}
