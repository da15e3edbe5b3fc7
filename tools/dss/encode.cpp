// From the JSON notation to values in memory, which the library then packs. Nothing is held that is
// much larger than its bytes in the buffer: an array of plain values, or else one value.
#include <limits>
#include <utility>

#include "datatypes/dss/numbers.hpp"
#include "datatypes/dss/piecewise.hpp"
#include "tools/dss/json.hpp"
#include "tools/dss/notation.hpp"
#include "tools/dss/streams.hpp"

namespace weft::dss {
namespace {

template <class T>
concept OwnsMemory = std::is_pointer_v<T> || std::is_same_v<T, weft_dss_envar>;

using Names = std::vector<std::string_view>;

// Each `read` fills in a zeroed value, which stays fit for `release` if it throws.
class Encoder {
 public:
  Encoder(JsonReader& json, Dialect dialect, int depth = 0)
      : json_(json), dialect_(dialect), depth_(depth) {}

  void items(const std::vector<Type>& types, Buffer& buffer) {
    tuple(types.size(),
          text("an array that holds one array of values for each of the {} types", types.size()),
          [&](size_t i) { item(types[i], buffer); });
  }

 private:
  // Calls `read_next` for each element, and returns their number.
  int32_t array(auto read_next) {
    const JsonMark start = json_.mark();
    if (!json_.open('[')) start.expected("an array of values");
    int32_t count = 0;
    for (; json_.next(); ++count) {
      if (count == INT32_MAX) start.expected("an array of values");
      read_next();
    }
    return count;
  }

  void tuple(size_t size, std::string_view shape, auto read_at) {
    const JsonMark start = json_.mark();
    if (!json_.open('[')) start.expected(shape);
    for (size_t i = 0; i < size; ++i) {
      if (!json_.next()) start.expected(shape);
      read_at(i);
    }
    if (json_.next()) start.expected(shape);
  }

  template <class... Parts>
  void read_tuple(std::string_view shape, Parts&... parts) {
    tuple(sizeof...(parts), shape, [&](size_t wanted) {
      size_t i = 0;
      ((i++ == wanted ? read(parts) : void()), ...);
    });
  }

  // `read_member` takes a name, and returns false if the object may not have it. It may change
  // which names are `required`.
  void object(const Names& required, auto read_member) {
    const JsonMark start = json_.mark();
    std::vector<std::string> seen;
    for (const bool is_object = json_.open('{'); is_object && json_.next();) {
      const std::string name = seen.emplace_back(json_.key());
      if (!read_member(name))
        json_.mark().fail(text("expected no member {} in this object", excerpt(name)));
    }
    for (const std::string_view name : required)
      if (std::ranges::find(seen, name) == seen.end())
        start.expected(text("an object with \"{}\"", name));
  }

  std::string string(std::string_view what) {
    std::string words;
    if (!json_.string([&](std::string_view piece) { words += piece; })) json_.mark().expected(what);
    return words;
  }

  void hex(weft_dss_buffer& bytes) {
    const JsonMark start = json_.mark();
    HexReader reader(bytes);
    if (!json_.string([&](std::string_view piece) { reader.add(piece); }))
      start.expected("a string of hex");
    if (const auto fault = reader.fault()) start.fail(*fault);
  }

  void item(Type type, Buffer& buffer) {
    visit(type, [&]<class K>(K) {
      if constexpr (OwnsMemory<ElementOf<K>>)
        item_by_value<K>(buffer);
      else
        plain_item<K>(buffer);
    });
  }

  template <class K>
  void plain_item(Buffer& buffer) {
    weft_dss_buffer values;
    const int32_t count = array([&] {
      ElementOf<K> value{};
      K::id == WEFT_DSS_NULL ? read_null() : read(value);
      std::memcpy(values.extend(sizeof value), &value, sizeof value);
    });
    buffer.check(weft_dss_pack(buffer.get(), values.bytes, count, K::id));
  }

  template <class K>
  void item_by_value(Buffer& buffer) {
    weft_dss_buffer& bytes = *buffer.get();
    const size_t count_offset = bytes.size + (bytes.described() ? 1 : 0);
    buffer.check(weft_dss_pack(&bytes, nullptr, 0, K::id));
    const int32_t count = array([&] { append<K>(buffer); });
    store_big(bytes.bytes + count_offset, count);
  }

  template <class K>
  void append(Buffer& buffer) {
    if constexpr (K::id == WEFT_DSS_VALUE) {
      append_keyed_value(buffer);
    } else if constexpr (K::id == WEFT_DSS_BUFFER) {
      const Buffer inner = nested();
      const weft_dss_buffer* handle = inner.get();
      buffer.check(append_value(buffer.get(), &handle, K::id));
    } else {
      Owned<ElementOf<K>> value;
      read(*value);
      buffer.check(append_value(buffer.get(), &*value, K::id));
    }
  }

  void read_null() {
    const JsonMark start = json_.mark();
    if (!json_.scalar().is_null()) start.expected("null");
  }

  template <std::integral T>
  void read(T& number) {
    using Limits = std::numeric_limits<T>;
    const JsonMark start = json_.mark();
    const Json json = json_.scalar();
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
    if (!fits) start.expected(text("an integer from {} to {}", Limits::min(), Limits::max()));
    number = json.get<T>();
  }

  void read(char& code) { read(reinterpret_cast<uint8_t&>(code)); }

  void read(bool& flag) {
    const JsonMark start = json_.mark();
    const Json json = json_.scalar();
    if (!json.is_boolean()) start.expected("true or false");
    flag = json.get<bool>();
  }

  template <std::floating_point T>
  void read(T& real) {
    const char* what = R"(a number that fits the type, such as "1.5", "1e-3", "inf" or "nan")";
    const JsonMark start = json_.mark();
    const Json json = json_.scalar();
    if (!json.is_number() && !json.is_discarded()) start.expected(what);
    const std::string words = json.is_number() ? json.dump() : string(what);
    char* end = nullptr;
    errno = 0;
    if constexpr (std::is_same_v<T, float>)
      real = std::strtof(words.c_str(), &end);
    else
      real = std::strtod(words.c_str(), &end);
    if (words.empty() || end != words.c_str() + words.size() || (errno != 0 && std::isinf(real)))
      start.expected(what);
  }

  // Returns a block from malloc.
  char* characters() {
    const JsonMark start = json_.mark();
    weft_dss_buffer bytes;
    bytes.initial_size = 16;
    if (json_.peek() == '{') {
      object({"hex"}, [&](const std::string& name) {
        if (name == "hex") hex(bytes);
        return name == "hex";
      });
    } else if (!json_.string([&](std::string_view piece) { append_bytes(bytes, piece); })) {
      start.expected("a string");
    }
    *bytes.extend(1) = 0;
    if (std::strlen(reinterpret_cast<char*>(bytes.bytes)) != bytes.size - 1)
      start.expected("a string with no zero byte");
    return reinterpret_cast<char*>(std::exchange(bytes.bytes, nullptr));
  }

  void read(char*& words) {
    if (json_.peek() == 'n') return read_null();
    words = characters();
  }

  template <size_t room>
  void read(char (&words)[room]) {
    const JsonMark start = json_.mark();
    const std::unique_ptr<char, Free> block(characters());
    const std::string_view whole = block.get();
    if (whole.size() >= room) start.expected(text("at most {} bytes", room - 1));
    whole.copy(words, room);
  }

  void read(timeval& time) { read_tuple("[seconds,microseconds]", time.tv_sec, time.tv_usec); }

  void read(weft_dss_name& name) { read_tuple("[jobid,vpid]", name.jobid, name.vpid); }

  void read(weft_dss_envar& envar) {
    read_tuple("[name,value,separator code]", envar.name, envar.value, envar.separator);
  }

  void read(weft_dss_byte_object& object) {
    const JsonMark start = json_.mark();
    weft_dss_buffer bytes;
    hex(bytes);
    if (bytes.size > INT32_MAX) start.expected("less than 2 GiB");
    object = {static_cast<int32_t>(bytes.size), std::exchange(bytes.bytes, nullptr)};
  }

  void read(weft_dss_pstat& stat) {
    Names sent;
    for_pstat_fields(stat, [&](std::string_view name, auto& /*field*/) {
      if (name != "pss" || dialect_ != WEFT_DSS_DIALECT_2014) sent.push_back(name);
    });
    object(sent, [&](const std::string& wanted) {
      bool known = false;
      for_pstat_fields(stat, [&](std::string_view name, auto& field) {
        if (name != wanted) return;
        known = true;
        std::ranges::find(sent, name) != sent.end() ? read(field) : json_.skip();
      });
      return known;
    });
  }

  template <Device T>
  void read_devices(T*& devices, int32_t& count) {
    const auto counters = counters_of(T{});
    const std::string shape = text("an array of a name and {} counters", counters.size());
    size_t room = 0;
    array([&] {
      if (std::cmp_equal(count, room)) {
        room += room / 8 + 1;
        void* wider = std::realloc(devices, room * sizeof(T));
        if (!wider) throw std::bad_alloc();
        devices = static_cast<T*>(wider);
      }
      T& device = devices[count++] = {};
      tuple(1 + counters.size(), shape,
            [&](size_t i) { i == 0 ? read(device.name) : read(device.*counters[i - 1]); });
    });
  }

  void read(weft_dss_node_stat& stat) {
    object({"floats", "sample_time", "disks", "nets"}, [&](const std::string& name) {
      if (name == "floats")
        tuple(node_reals.size(), "an array of 11 numbers",
              [&](size_t i) { read(stat.*node_reals[i]); });
      else if (name == "sample_time")
        read(stat.sample_time);
      else if (name == "disks")
        read_devices(stat.disks, stat.num_disks);
      else if (name == "nets")
        read_devices(stat.nets, stat.num_nets);
      else
        return false;
      return true;
    });
  }

  template <class T>
  void read(T*& record) {
    record = allocate_zeroed<T>();
    read(*record);
  }

  void read_held_type(weft_dss_value& value, bool& is_array) {
    const char* what = "the name of a type that a VALUE can hold in this dialect";
    const JsonMark start = json_.mark();
    std::string name = string(what);
    is_array = name.ends_with("_ARRAY") || name.ends_with("_array");
    if (is_array) name.resize(name.size() - 6);
    value.type = type_named(name);
    const bool can_hold = is_array
                              ? dialect_ == WEFT_DSS_DIALECT_2014 && array_id(value.type) != 0
                              : value.type == WEFT_DSS_PTR || value.type == WEFT_DSS_BYTE_OBJECT ||
                                    carrier_of(dialect_, value.type) != WEFT_DSS_UNDEF;
    if (!can_hold) start.expected(what);
  }

  void read_held(weft_dss_value& value) {
    if (value.type == WEFT_DSS_PTR) return read_null();
    if (value.type == WEFT_DSS_BYTE_OBJECT) return read(value.data.bo);
    visit(carrier_of(dialect_, value.type), [&]<class K>(K) {
      if constexpr (!among<K::id, WEFT_DSS_VALUE, WEFT_DSS_BUFFER>)
        read(*reinterpret_cast<ElementOf<K>*>(&value.data));
    });
  }

  // A VALUE that holds an array is its key and the array's id, and then an item.
  void append_keyed_value(Buffer& buffer) {
    Owned<weft_dss_value*> owner;
    weft_dss_value& value = *(*owner = allocate_zeroed<weft_dss_value>());
    bool is_array = false;
    tuple(3, "[key,type,value]", [&](size_t i) {
      if (i == 0) return read(value.key);
      if (i == 1) return read_held_type(value, is_array);
      if (!is_array) {
        read_held(value);
        return buffer.check(append_value(buffer.get(), &*owner, WEFT_DSS_VALUE));
      }
      const uint8_t id = array_id(value.type);
      buffer.check(append_value(buffer.get(), &value.key, WEFT_DSS_STRING));
      buffer.check(weft_dss_pack_buffer(buffer.get(), &id, 1, WEFT_DSS_UINT8));
      item(value.type, buffer);
    });
  }

  weft_dss_mode read_mode() {
    const char* what = R"("described" or "nondescribed")";
    const JsonMark start = json_.mark();
    const std::string mode = string(what);
    if (mode != "described" && mode != "nondescribed") start.expected(what);
    return mode == "described" ? WEFT_DSS_DESCRIBED : WEFT_DSS_NONDESCRIBED;
  }

  std::vector<Type> read_types() {
    std::vector<Type> types;
    array([&] {
      const JsonMark start = json_.mark();
      const std::string name = string("the name of a type");
      try {
        types.push_back(item_type_named(name, dialect_));
      } catch (const std::runtime_error& error) {
        start.fail(error.what());
      }
    });
    return types;
  }

  Buffer nested() {
    const JsonMark start = json_.mark();
    Buffer inner;
    std::optional<weft_dss_mode> mode;
    std::optional<std::vector<Type>> types;
    std::optional<JsonReader> early_values;  // which came before what is needed to read them
    const auto read_values = [&](JsonReader& source) {
      if (depth_ == WEFT_DSS_MAX_DEPTH)
        start.fail(text("expected buffers nested at most {} deep", depth_));
      inner = Buffer(mode.value(), dialect_);
      Encoder(source, dialect_, depth_ + 1).items(types.value(), inner);
    };
    Names required{"mode", "types", "values"};
    bool first = true;
    object(required, [&](const std::string& name) {
      if (std::exchange(first, false) && name == "hex") required = {"hex"};
      if (std::ranges::find(required, name) == required.end()) return false;
      if (name == "hex") {
        hex(*inner.get());
      } else if (name == "mode") {
        mode = read_mode();
      } else if (name == "types") {
        types = read_types();
      } else if (mode && types) {
        read_values(json_);
      } else {
        const size_t offset = json_.mark().offset();
        early_values.emplace(json_.copy(), offset);
      }
      return true;
    });
    if (early_values) read_values(*early_values);
    return inner;
  }

  JsonReader& json_;
  Dialect dialect_;
  int depth_;
};

}  // namespace

void encode(JsonReader& json, const std::vector<Type>& types, Buffer& buffer) {
  try {
    Encoder(json, info_of(buffer).dialect).items(types, buffer);
  } catch (const WrongValue&) {
    json.finish();  // Text that is not JSON at all is reported as that.
    throw;
  }
  json.finish();
}

}  // namespace weft::dss
