// Reads values. Nothing is allocated before the bytes that would fill it are known to be there.
#include <cstring>
#include <span>
#include <string_view>

#include "datatypes/dss/buffer.hpp"
#include "datatypes/dss/memory.hpp"
#include "datatypes/dss/numbers.hpp"
#include "datatypes/dss/piecewise.hpp"
#include "datatypes/dss/registry.hpp"

namespace weft::dss {
namespace {

constexpr int past_end = WEFT_DSS_ERR_UNPACK_READ_PAST_END_OF_BUFFER;
constexpr int damaged = WEFT_DSS_ERR_UNPACK_FAILURE;

class Reader {
 public:
  explicit Reader(weft_dss_buffer& buffer) : buffer_(buffer) {}

  [[gnu::always_inline]] int32_t item_count() {
    tag(WEFT_DSS_INT32, damaged);
    return length("an item's count");
  }

  // Reads the first `count` of the `stored` values of a field.
  [[gnu::always_inline]] int any_field(void* values, int32_t count, int32_t stored, Type type) {
    const auto builtin = [&]<class K>(K) {
      tag(K::id);
      if constexpr (K::id == WEFT_DSS_NAME)
        name_columns(count, stored)
            .take({static_cast<weft_dss_name*>(values), static_cast<size_t>(count)});
      else
        body<K::id>(static_cast<ElementOf<K>*>(values), count);
    };
    if (has_id(buffer_.dialect, type) && visit(type, builtin)) return 0;
    return user_field(values, count, type);
  }

  // Bytes that run out are reported as they are for a whole field.
  template <Type type, class T>
  void field_piecewise(size_t count, const UseValues& use) {
    tag(type);
    if constexpr (wrapped<type> != WEFT_DSS_UNDEF) {
      field_piecewise<wrapped<type>, T>(count, use);
    } else if constexpr (native_width<type> != WEFT_DSS_UNDEF) {
      const auto width = integer<uint8_t>("a width byte");
      foreign_integers<T>(nullptr, 0, width);
      need(count << (width - (width < WEFT_DSS_UINT8 ? WEFT_DSS_INT8 : WEFT_DSS_UINT8)),
           "integers");
      in_batches<T>(count, use, [&](T* values, size_t n) { foreign_integers(values, n, width); });
    } else if constexpr (type == WEFT_DSS_NAME) {
      NameColumns columns = name_columns(count, count);
      in_batches<T>(count, use, [&](T* values, size_t n) { columns.take({values, n}); });
    } else if constexpr (std::is_integral_v<T>) {
      need(count * (type == WEFT_DSS_TIME ? sizeof(int64_t) : sizeof(T)), "integers");
      in_batches<T>(count, use, [&](T* values, size_t n) { body<type>(values, n); });
    } else {
      leaves_arrays_ = true;
      for (size_t i = 0; i < count; ++i) {
        Owned<T> element;
        read(*element);
        use(&*element, 1);
      }
    }
  }

 private:
  struct NameColumns {
    void take(std::span<weft_dss_name> values) {
      for (weft_dss_name& name : values) {
        name = {load_big<uint32_t>(jobids), load_big<uint32_t>(vpids)};
        jobids += 4;
        vpids += 4;
      }
    }

    const uint8_t* jobids;
    const uint8_t* vpids;
  };

  template <class T>
  static void in_batches(size_t count, const UseValues& use, auto fill) {
    std::array<T, 256> batch;
    for (size_t done = 0; done < count; done += batch.size()) {
      const size_t n = std::min(batch.size(), count - done);
      fill(batch.data(), n);
      use(batch.data(), n);
    }
  }

  [[gnu::noinline]] int user_field(void* values, int32_t count, Type type) {
    tag(type);
    if (!is_registered(buffer_.dialect, type))
      fail(damaged, "offset {}: {} cannot be unpacked in this dialect", buffer_.cursor,
           name_of(type));
    const Nesting nesting(damaged);
    buffer_.error.clear();
    return user_type(type)->unpack(&buffer_, values, count, type);
  }

  [[gnu::always_inline]] void need(uint64_t size, const char* what) const {
    if (size > buffer_.unread()) [[unlikely]]
      fail(past_end, "offset {}: expected {} ({} {}), but the buffer ends at offset {}",
           buffer_.cursor, what, size, size == 1 ? "byte" : "bytes", buffer_.size);
  }

  [[gnu::always_inline]] const uint8_t* take(uint64_t size, const char* what) {
    need(size, what);
    buffer_.cursor += size;
    return buffer_.bytes + (buffer_.cursor - size);
  }

  template <class T>
  [[gnu::always_inline]] T integer(const char* what) {
    return load_big<T>(take(sizeof(T), what));
  }

  [[gnu::always_inline]] int32_t length(const char* what) {
    const auto value = integer<int32_t>(what);
    if (value < 0) [[unlikely]]
      fail(damaged, "offset {}: expected {}, found the negative number {}", buffer_.cursor - 4,
           what, value);
    return value;
  }

  [[noreturn, gnu::cold, gnu::noinline]] void wrong_tag(Type type, uint8_t id, int code) const {
    fail(code, "offset {}: expected the tag of {} (0x{:02x}), found 0x{:02x}", buffer_.cursor - 1,
         name_of(type), wire_id(buffer_.dialect, type), id);
  }

  [[gnu::always_inline]] void tag(Type type, int code = WEFT_DSS_ERR_PACK_MISMATCH) {
    if (!buffer_.described()) return;
    const auto id = integer<uint8_t>("a type's tag");
    if (id != wire_id(buffer_.dialect, type)) [[unlikely]]
      wrong_tag(type, id, code);
  }

  template <Type type, class T>
  void field(T& value) {
    tag(type);
    body<type>(&value, 1);
  }

  template <Type type, class T>
  [[gnu::always_inline]] void body(T* values, size_t count) {
    if constexpr (wrapped<type> != WEFT_DSS_UNDEF) {
      tag(wrapped<type>);
      body<wrapped<type>>(values, count);
    } else if constexpr (native_width<type> != WEFT_DSS_UNDEF) {
      const auto width = integer<uint8_t>("a width byte");
      if (width != native_width<type> || type == WEFT_DSS_BOOL)
        foreign_integers(values, count, width);
      else if constexpr (type != WEFT_DSS_BOOL)
        integers(values, count);
    } else if constexpr (type == WEFT_DSS_TIME) {
      cast_integers<int64_t>(values, count);
    } else if constexpr (std::is_integral_v<T>) {
      integers(values, count);
    } else {
      elements(values, count);
    }
  }

  template <class T>
  [[gnu::always_inline]] void integers(T* values, size_t count) {
    convert<T>(values, take(uint64_t{count} * sizeof(T), "integers"), count);
  }

  template <class Wire, class T>
  void cast_integers(T* values, size_t count) {
    const uint8_t* place = take(uint64_t{count} * sizeof(Wire), "integers");
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): INT8 is a number, and its sign extends
    for (size_t i = 0; i < count; ++i) values[i] = load_big<Wire>(place + i * sizeof(Wire));
  }

  template <class T>
  [[gnu::noinline]] void foreign_integers(T* values, size_t count, uint8_t width) {
    if (width < WEFT_DSS_INT8 || width > WEFT_DSS_UINT64 || width == WEFT_DSS_UINT)
      fail(WEFT_DSS_ERR_NOT_FOUND,
           "offset {}: expected a width byte (the id of a fixed-width integer), found 0x{:02x}",
           buffer_.cursor - 1, width);
    visit(width, [&]<class K>(K) {
      if constexpr (K::id >= WEFT_DSS_INT8 && K::id <= WEFT_DSS_UINT64)
        cast_integers<ElementOf<K>>(values, count);
    });
  }

  NameColumns name_columns(size_t count, size_t stored) {
    tag(WEFT_DSS_UINT32);
    const uint8_t* jobids = take(uint64_t{stored} * 4, "jobids");
    tag(WEFT_DSS_UINT32);
    return {jobids, take(uint64_t{count} * 4, "vpids")};
  }

  // An element is stored only once it is whole, and a failure releases those before it.
  template <class T>
  [[gnu::always_inline]] void elements(T* values, size_t count) {
    size_t done = 0;
    try {
      for (; done < count; ++done) {
        Owned<T> element;
        read(*element);
        values[done] = element.keep();
      }
    } catch (...) {
      for (T& value : std::span(values, done)) release(value);
      throw;
    }
  }

  // The bytes of a string with its closing zero; none for a null string.
  [[gnu::always_inline]] std::span<const char> str() {
    const size_t size = length("a string's length");
    const auto* text = reinterpret_cast<const char*>(take(size, "a string"));
    if (size > 0 && text[size - 1] != '\0') [[unlikely]]
      fail(damaged, "offset {}: expected the zero byte that ends a string", buffer_.cursor - 1);
    return {text, size};
  }

  [[gnu::always_inline]] void read(char*& text) {
    const std::span bytes = str();
    text = duplicate(bytes.data(), bytes.size());
  }

  template <std::floating_point T>
  void read(T& real) {
    const std::span text = str();
    if (text.empty())
      fail(damaged, "offset {}: expected a number's text, found a null string", buffer_.cursor - 4);
    real = parse_real<T>(text.data());
  }

  void read(timeval& time) {
    time.tv_sec = integer<int64_t>("seconds");
    time.tv_usec = integer<int64_t>("microseconds");
  }

  void read(weft_dss_envar& envar) {
    read(envar.name);
    read(envar.value);
    envar.separator = static_cast<char>(integer<uint8_t>("a separator"));
  }

  void read(weft_dss_byte_object& object) {
    object.size = length("a byte object's size");
    object.bytes = duplicate(take(object.size, "a byte object"), object.size);
  }

  void read(weft_dss_buffer*& inner) {
    size_t size = 0;
    body<WEFT_DSS_SIZE>(&size, 1);
    const uint8_t* bytes = take(size, "a nested buffer");
    inner = new weft_dss_buffer;
    inner->dialect = buffer_.dialect;
    inner->adopt(duplicate(bytes, size), size);
  }

  template <class T>
  void read(T*& record) {
    record = allocate_zeroed<T>();
    read(*record);
  }

  void short_text(std::span<char> room) {
    tag(WEFT_DSS_STRING);
    const size_t start = buffer_.cursor;
    const std::span text = str();
    if (text.size() > room.size())
      fail(damaged, "offset {}: expected at most {} characters, found {}", start, room.size() - 1,
           text.size() - 1);
    std::copy(text.begin(), text.end(), room.begin());
  }

  [[gnu::noinline]] void read(weft_dss_pstat& stat) {
    short_text(stat.node);
    field<WEFT_DSS_INT32>(stat.rank);
    field<WEFT_DSS_PID>(stat.pid);
    short_text(stat.cmd);
    field<WEFT_DSS_BYTE>(reinterpret_cast<uint8_t&>(stat.state));
    field<WEFT_DSS_TIMEVAL>(stat.time);
    field<WEFT_DSS_INT32>(stat.priority);
    field<WEFT_DSS_INT16>(stat.num_threads);
    if (buffer_.dialect == WEFT_DSS_DIALECT_4_1) read(stat.pss);
    for (float* real : {&stat.vsize, &stat.rss, &stat.peak_vsize}) read(*real);
    field<WEFT_DSS_INT16>(stat.processor);
    field<WEFT_DSS_TIMEVAL>(stat.sample_time);
  }

  // The length of a list whose entries each take at least `entry_size` bytes.
  int32_t list_length(size_t entry_size) {
    tag(WEFT_DSS_INT32);
    const int32_t count = length("a list's length");
    need(static_cast<uint64_t>(count) * entry_size, "a list");
    return count;
  }

  template <Device T>
  void devices(T*& list, int32_t& count) {
    count = list_length(4 + 8 * counters_of(T{}).size());
    list = allocate_zeroed<T>(count);
    for (T& device : std::span(list, count)) {
      field<WEFT_DSS_STRING>(device.name);
      for (const auto counter : counters_of(device)) field<WEFT_DSS_UINT64>(device.*counter);
    }
  }

  [[gnu::noinline]] void read(weft_dss_node_stat& stat) {
    for (const auto real : node_reals) read(stat.*real);
    field<WEFT_DSS_TIMEVAL>(stat.sample_time);
    devices(stat.disks, stat.num_disks);
    devices(stat.nets, stat.num_nets);
  }

  [[gnu::noinline]] void allocate_array(weft_dss_array& array, Type element) {
    const int32_t size = list_length(1);
    visit(element, [&]<class K>(K) { array = {size, allocate_zeroed<ElementOf<K>>(size)}; });
  }

  [[gnu::noinline]] void read(weft_dss_value& value) {
    read(value.key);
    tag(WEFT_DSS_UINT8);
    const auto id = integer<uint8_t>("the type that a VALUE holds");
    const size_t array = id - first_array_id;
    value.is_array = buffer_.dialect == WEFT_DSS_DIALECT_2014 && array < array_elements.size();
    value.type = value.is_array ? array_elements[array] : type_with_id(buffer_.dialect, id);

    if (const Type carrier = carrier_of(buffer_.dialect, value.type); carrier != WEFT_DSS_UNDEF) {
      if (value.is_array && leaves_arrays_) {
        value.data.array.size = list_length(1);
        return;
      }
      if (value.is_array) allocate_array(value.data.array, carrier);
      const int32_t count = value.is_array ? value.data.array.size : 1;
      any_field(value.is_array ? value.data.array.elements : &value.data, count, count, carrier);
    } else if (value.type == WEFT_DSS_BYTE_OBJECT) {
      read(value.data.bo);
    } else if (value.type != WEFT_DSS_PTR) {
      fail(WEFT_DSS_ERROR, "offset {}: expected a type that a VALUE can hold, found 0x{:02x}",
           buffer_.cursor - 1, id);
    }
  }

  weft_dss_buffer& buffer_;
  bool leaves_arrays_ = false;
};

}  // namespace

int unpack_piecewise(weft_dss_buffer* buffer, size_t count, Type type, const UseValues& use) {
  return guarded(buffer, [&] {
    visit(type,
          [&]<class K>(K) { Reader(*buffer).field_piecewise<K::id, ElementOf<K>>(count, use); });
    return 0;
  });
}

}  // namespace weft::dss

using namespace weft::dss;

int weft_dss_unpack(weft_dss_buffer* buffer, void* values, int32_t* count, weft_dss_type type) {
  if (!buffer || !values || !count || *count < 0) [[unlikely]]
    return refuse(buffer, WEFT_DSS_ERR_BAD_PARAM, "a pointer is null or the count is negative");
  const int32_t room = *count;
  if (room == 0) [[unlikely]]
    return refuse(buffer, WEFT_DSS_ERR_UNPACK_INADEQUATE_SPACE, "there is no room for a value");
  *count = 0;
  // Programs unpack until the end, so that case is spared the cost of an exception.
  if (buffer->unread() == 0) [[unlikely]]
    return refuse(buffer, past_end, "expected an item, but the buffer has ended");
  return guarded(buffer, [&] {
    Reader reader(*buffer);
    const int32_t stored = reader.item_count();
    const int32_t taken = std::min(stored, room);
    if (const int code = reader.any_field(values, taken, stored, type)) return code;
    *count = taken;
    if (stored > room) [[unlikely]]
      return refuse(buffer, WEFT_DSS_ERR_UNPACK_INADEQUATE_SPACE,
                    "the item has more values than there is room for");
    return 0;
  });
}

int weft_dss_unpack_buffer(weft_dss_buffer* buffer, void* values, int32_t count,
                           weft_dss_type type) {
  if (!buffer || count < 0 || (!values && count > 0))
    return refuse(buffer, WEFT_DSS_ERR_BAD_PARAM, "the values are null or their count is negative");
  return guarded(buffer, [&] { return Reader(*buffer).any_field(values, count, count, type); });
}

int weft_dss_peek(const weft_dss_buffer* buffer, weft_dss_type* type, int32_t* count) {
  if (!buffer || !type || !count) return WEFT_DSS_ERR_BAD_PARAM;
  *type = WEFT_DSS_NULL;
  *count = 0;
  if (buffer->unread() == 0) return past_end;
  if (!buffer->described()) {
    *type = WEFT_DSS_UNDEF;
    return WEFT_DSS_ERR_UNKNOWN_DATA_TYPE;
  }
  const uint8_t* header = buffer->bytes + buffer->cursor;  // tag, count, tag
  if (header[0] != WEFT_DSS_INT32) return damaged;
  if (buffer->unread() < 6) return past_end;
  const auto stored = load_big<int32_t>(header + 1);
  if (stored < 0) return damaged;
  *type = type_with_id(buffer->dialect, header[5]);
  *count = stored;
  return 0;
}

int weft_dss_peek_type(const weft_dss_buffer* buffer, weft_dss_type* type) {
  if (!buffer || !type) return WEFT_DSS_ERR_BAD_PARAM;
  *type = WEFT_DSS_UNDEF;
  if (!buffer->described()) return WEFT_DSS_ERR_UNKNOWN_DATA_TYPE;
  if (buffer->unread() == 0) return past_end;
  *type = type_with_id(buffer->dialect, buffer->bytes[buffer->cursor]);
  return 0;
}
