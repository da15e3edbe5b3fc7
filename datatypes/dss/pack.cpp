// Writes values. The function names follow the grammar in docs/dss-format.md.
#include <cstring>
#include <span>
#include <string_view>

#include "datatypes/dss/buffer.hpp"
#include "datatypes/dss/numbers.hpp"
#include "datatypes/dss/piecewise.hpp"
#include "datatypes/dss/registry.hpp"

namespace weft::dss {
namespace {

class Writer {
 public:
  explicit Writer(weft_dss_buffer& buffer) : buffer_(buffer) {}

  // The field of a type that is known only when the program runs.
  [[gnu::always_inline]] int any_field(const void* values, int32_t count, Type type) {
    const auto builtin = [&]<class K>(K) {
      field<K::id>(static_cast<const ElementOf<K>*>(values), count);
    };
    if (has_id(buffer_.dialect, type) && visit(type, builtin)) return 0;
    return user_field(values, count, type);
  }

  void any_body(const void* value, Type type) {
    visit(type, [&]<class K>(K) { body<K::id>(static_cast<const ElementOf<K>*>(value), 1); });
  }

  template <Type type, class T>
  [[gnu::always_inline]] void field(const T* values, size_t count) {
    tag(type);
    body<type>(values, count);
  }

  template <Type type, class T>
  [[gnu::always_inline]] void field(const T& value) {
    field<type>(&value, 1);
  }

 private:
  [[gnu::noinline]] int user_field(const void* values, int32_t count, Type type) {
    tag(type);
    if (!is_registered(buffer_.dialect, type))
      fail(WEFT_DSS_ERR_PACK_FAILURE, "{} cannot be packed in this dialect", name_of(type));
    const Nesting nesting(WEFT_DSS_ERR_PACK_FAILURE);
    buffer_.error.clear();
    return user_type(type)->pack(&buffer_, values, count, type);
  }

  template <class T>
  [[gnu::always_inline]] void integer(T value) {
    store_big(buffer_.extend(sizeof value), value);
  }

  [[gnu::always_inline]] void tag(Type type) {
    if (buffer_.described()) integer(wire_id(buffer_.dialect, type));
  }

  template <Type type, class T>
  [[gnu::always_inline]] void body(const T* values, size_t count) {
    if constexpr (native_width<type> != WEFT_DSS_UNDEF) integer(native_width<type>);

    if constexpr (wrapped<type> != WEFT_DSS_UNDEF) {
      field<wrapped<type>>(values, count);
    } else if constexpr (type == WEFT_DSS_NULL) {
      std::fill_n(buffer_.extend(count), count, 0);
    } else if constexpr (type == WEFT_DSS_NAME) {
      for (const auto part : {&weft_dss_name::jobid, &weft_dss_name::vpid}) {
        tag(WEFT_DSS_UINT32);
        for (const weft_dss_name& name : std::span(values, count)) integer(name.*part);
      }
    } else if constexpr (type == WEFT_DSS_BOOL) {
      convert<uint8_t>(buffer_.extend(count), values, count);
    } else if constexpr (type == WEFT_DSS_TIME) {
      for (const time_t time : std::span(values, count)) integer<int64_t>(time);
    } else if constexpr (std::is_integral_v<T>) {
      convert<T>(buffer_.extend(count * sizeof(T)), values, count);
    } else if constexpr (std::is_pointer_v<T> && type != WEFT_DSS_STRING) {
      for (size_t i = 0; i < count; ++i) {
        if (!values[i])
          fail(WEFT_DSS_ERR_BAD_PARAM, "{} number {} is a null pointer", name_of(type), i);
        write(*values[i]);
      }
    } else {
      for (const T& value : std::span(values, count)) write(value);
    }
  }

  void str(std::string_view text) {
    if (text.size() >= INT32_MAX)
      fail(WEFT_DSS_ERR_BAD_PARAM, "a string of {} bytes is too long to pack", text.size());
    uint8_t* place = buffer_.extend(text.size() + 5);
    store_big<int32_t>(place, static_cast<int32_t>(text.size() + 1));
    place[4 + text.size()] = 0;
    std::memcpy(place + 4, text.data(), text.size());
  }

  void write(const char* text) { text ? str(text) : integer<int32_t>(0); }

  void write(double real) {
    RealText room;
    str(format_real(real, room));
  }

  void write(const timeval& time) {
    integer<int64_t>(time.tv_sec);
    integer<int64_t>(time.tv_usec);
  }

  void write(const weft_dss_byte_object& object) {
    const size_t size = checked_size(object.bytes, object.size);
    integer(object.size);
    body<WEFT_DSS_BYTE>(object.bytes, size);
  }

  void write(const weft_dss_envar& envar) {
    write(envar.name);
    write(envar.value);
    integer<uint8_t>(envar.separator);
  }

  void write(const weft_dss_buffer& inner) {
    const size_t size = inner.size;
    body<WEFT_DSS_SIZE>(&size, 1);
    buffer_.append(inner, 0, size);
  }

  template <size_t room>
  void short_text(const char (&text)[room]) {  // NOLINT(*-avoid-c-arrays): a member of a C struct
    if (strnlen(text, room) == room)
      fail(WEFT_DSS_ERR_BAD_PARAM, "a PSTAT's node or cmd has more than {} characters", room - 1);
    field<WEFT_DSS_STRING, const char*>(text);
  }

  [[gnu::noinline]] void write(const weft_dss_pstat& stat) {
    short_text(stat.node);
    field<WEFT_DSS_INT32>(stat.rank);
    field<WEFT_DSS_PID>(stat.pid);
    short_text(stat.cmd);
    field<WEFT_DSS_BYTE, uint8_t>(stat.state);
    field<WEFT_DSS_TIMEVAL>(stat.time);
    field<WEFT_DSS_INT32>(stat.priority);
    field<WEFT_DSS_INT16>(stat.num_threads);
    if (buffer_.dialect == WEFT_DSS_DIALECT_4_1) write(stat.pss);
    for (const float real : {stat.vsize, stat.rss, stat.peak_vsize}) write(real);
    field<WEFT_DSS_INT16>(stat.processor);
    field<WEFT_DSS_TIMEVAL>(stat.sample_time);
  }

  template <Device T>
  void devices(const T* list, int32_t count) {
    const size_t size = checked_size(list, count);
    field<WEFT_DSS_INT32>(count);
    for (const T& device : std::span(list, size)) {
      field<WEFT_DSS_STRING>(device.name);
      for (const auto counter : counters_of(device)) field<WEFT_DSS_UINT64>(device.*counter);
    }
  }

  [[gnu::noinline]] void write(const weft_dss_node_stat& stat) {
    for (const auto real : node_reals) write(stat.*real);
    field<WEFT_DSS_TIMEVAL>(stat.sample_time);
    devices(stat.disks, stat.num_disks);
    devices(stat.nets, stat.num_nets);
  }

  [[gnu::noinline]] void write(const weft_dss_value& value) {
    write(value.key);
    const void* held = &value.data;
    int32_t count = 1;
    Type carrier = carrier_of(buffer_.dialect, value.type);
    if (value.is_array) {
      if (buffer_.dialect != WEFT_DSS_DIALECT_2014 || array_id(value.type) == 0)
        fail(WEFT_DSS_ERROR, "this dialect has no {}_ARRAY", name_of(value.type));
      held = value.data.array.elements;
      count = static_cast<int32_t>(checked_size(held, value.data.array.size));
      carrier = value.type;
      field<WEFT_DSS_UINT8>(array_id(value.type));
      field<WEFT_DSS_INT32>(count);
    } else {
      field<WEFT_DSS_UINT8>(wire_id(buffer_.dialect, value.type));
    }

    if (carrier != WEFT_DSS_UNDEF)
      any_field(held, count, carrier);
    else if (value.type == WEFT_DSS_BYTE_OBJECT)
      write(value.data.bo);
    else if (value.type != WEFT_DSS_PTR)
      fail(WEFT_DSS_ERROR, "a VALUE cannot hold {} in this dialect", name_of(value.type));
  }

  weft_dss_buffer& buffer_;
};

int pack(weft_dss_buffer* buffer, const void* values, int32_t count, Type type, bool counted) {
  if (!buffer || count < 0 || (!values && count > 0 && type != WEFT_DSS_NULL)) [[unlikely]]
    return refuse(buffer, WEFT_DSS_ERR_BAD_PARAM, "the values are null or their count is negative");
  return guarded(buffer, [&] {
    Writer writer(*buffer);
    if (counted) writer.field<WEFT_DSS_INT32>(count);
    return writer.any_field(values, count, type);
  });
}

}  // namespace

int append_value(weft_dss_buffer* buffer, const void* value, Type type) {
  return guarded(buffer, [&] {
    Writer(*buffer).any_body(value, type);
    return 0;
  });
}

}  // namespace weft::dss

int weft_dss_pack(weft_dss_buffer* buffer, const void* values, int32_t count, weft_dss_type type) {
  return weft::dss::pack(buffer, values, count, type, true);
}

int weft_dss_pack_buffer(weft_dss_buffer* buffer, const void* values, int32_t count,
                         weft_dss_type type) {
  return weft::dss::pack(buffer, values, count, type, false);
}
