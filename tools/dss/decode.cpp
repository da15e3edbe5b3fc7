// From unpacked values to the JSON notation. Values are unpacked a few at a time, and their text is
// written at once: either would take many times the buffer's size.
#include <boost/locale/utf.hpp>

#include "datatypes/dss/piecewise.hpp"
#include "tools/dss/json.hpp"
#include "tools/dss/notation.hpp"
#include "tools/dss/streams.hpp"

namespace weft::dss {
namespace {

bool is_utf8(std::string_view words) {
  namespace utf = boost::locale::utf;
  for (const char* at = words.begin(); at != words.end();)
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, words.end()))) return false;
  return true;
}

class Decoder {
 public:
  // With no output it only checks the buffer.
  Decoder(Buffer& buffer, StandardOutput* output)
      : buffer_(buffer), dialect_(info_of(buffer).dialect), output_(output) {}

  void all(const std::optional<std::vector<Type>>& types) {
    open('[');
    if (types)
      for (const Type type : *types) item(type);
    else
      while (buffer_.unread() > 0) item(std::nullopt);
    if (buffer_.unread() > 0)
      reject(
          "offset {}: expected the end of the buffer after the last of --types, but it ends at "
          "offset {}",
          offset(), buffer_.bytes().size());
    add("]");
  }

 private:
  size_t offset() const { return info_of(buffer_).cursor; }

  Type tagged_type() const {
    Type type = WEFT_DSS_UNDEF;
    if (weft_dss_peek_type(buffer_.get(), &type) != 0)
      reject("offset {}: expected a type's tag, but the buffer ends", offset());
    if (!is_builtin(type))
      reject("offset {}: expected the tag of a built-in type of this dialect, found 0x{:02x}",
             offset(), std::to_integer<int>(buffer_.bytes()[offset()]));
    return type;
  }

  void item(std::optional<Type> given) {
    if (buffer_.unread() < sizeof(int32_t))
      reject("offset {}: expected an item's count, but the buffer ends at offset {}", offset(),
             buffer_.bytes().size());
    int32_t count = 0;
    buffer_.check(weft_dss_unpack_buffer(buffer_.get(), &count, 1, WEFT_DSS_INT32));
    if (count < 0) reject("offset {}: expected an item's count, found {}", offset() - 4, count);
    const Type type = given ? *given : tagged_type();
    // Every value takes at least a byte.
    if (static_cast<size_t>(count) > buffer_.unread())
      reject("offset {}: expected {} {} of type {}, but the buffer ends at offset {}", offset(),
             count, count == 1 ? "value" : "values", name_of(type), buffer_.bytes().size());
    field(type, count);
  }

  void field(Type type, size_t count) {
    open('[');
    visit(type, [&]<class K>(K) {
      buffer_.check(unpack_piecewise(buffer_.get(), count, type, [&](const void* values, size_t n) {
        if (!output_ && K::id != WEFT_DSS_VALUE) return;
        for (const auto& value : std::span(static_cast<const ElementOf<K>*>(values), n))
          K::id == WEFT_DSS_NULL ? put("null") : write(value);
      }));
    });
    add("]");
  }

  void add(std::string_view more) {
    if (output_) output_->write(more);
    last_ = more.back();
  }
  // Starts a value or a member, after a comma if another comes before it.
  void put(std::string_view start) {
    if (last_ != '[' && last_ != '{' && last_ != ':') add(",");
    add(start);
  }
  void open(char bracket) { put({&bracket, 1}); }
  void key(const char* name) { put(text("\"{}\":", name)); }

  template <class... Parts>
  void tuple(const Parts&... parts) {
    open('[');
    (write(parts), ...);
    add("]");
  }

  void hex(const void* bytes, size_t size) {
    put("\"");
    if (output_) output_->write_hex({static_cast<const char*>(bytes), size});
    add("\"");
  }

  void hex_object(const void* bytes, size_t size) {
    open('{');
    key("hex");
    hex(bytes, size);
    add("}");
  }

  void write(std::integral auto number) { put(std::to_string(number)); }
  void write(char code) { write(static_cast<uint8_t>(code)); }
  void write(bool flag) { put(flag ? "true" : "false"); }
  void write(std::floating_point auto real) { put(text("\"{}\"", real)); }
  void write(const timeval& time) { tuple(time.tv_sec, time.tv_usec); }
  void write(const weft_dss_name& name) { tuple(name.jobid, name.vpid); }
  void write(const weft_dss_envar& envar) { tuple(envar.name, envar.value, envar.separator); }
  void write(const weft_dss_byte_object* object) { hex(object->bytes, object->size); }

  void write(const char* words) {
    if (!words) return put("null");
    std::string_view rest = words;
    if (!is_utf8(rest)) return hex_object(words, rest.size());  // JSON strings hold nothing else
    put("\"");
    while (output_ && !rest.empty()) {
      size_t size = std::min(rest.size(), piece_size);
      while (size < rest.size() && boost::locale::utf::utf_traits<char>::is_trail(rest[size]))
        ++size;
      const std::string quoted = Json(rest.substr(0, size)).dump(-1, ' ', true);
      add(std::string_view(quoted).substr(1, quoted.size() - 2));
      rest.remove_prefix(size);
    }
    add("\"");
  }

  void write(const weft_dss_buffer* inner) {
    weft_dss_buffer_info info{};
    weft_dss_get_info(inner, &info);
    hex_object(info.bytes, info.size);
  }

  void write(const weft_dss_pstat* stat) {
    open('{');
    for_pstat_fields(*stat, [&](const char* name, const auto& field) {
      if (dialect_ == WEFT_DSS_DIALECT_2014 && std::string_view(name) == "pss") return;
      key(name);
      write(field);
    });
    add("}");
  }

  template <Device T>
  void devices(const char* name, const T* list, size_t count) {
    key(name);
    open('[');
    for (const T& device : std::span(list, count)) {
      open('[');
      write(device.name);
      for (const auto counter : counters_of(device)) write(device.*counter);
      add("]");
    }
    add("]");
  }

  void write(const weft_dss_node_stat* stat) {
    open('{');
    key("floats");
    open('[');
    for (const auto real : node_reals) write(stat->*real);
    add("]");
    key("sample_time");
    write(stat->sample_time);
    devices("disks", stat->disks, stat->num_disks);
    devices("nets", stat->nets, stat->num_nets);
    add("}");
  }

  void write(const weft_dss_value* value) {
    open('[');
    write(value->key);
    put(text("\"{}{}\"", name_of(value->type), value->is_array ? "_ARRAY" : ""));
    const auto& data = value->data;
    if (value->type == WEFT_DSS_PTR) put("null");
    if (value->type == WEFT_DSS_BYTE_OBJECT) write(&data.bo);
    const Type carrier = carrier_of(dialect_, value->type);
    if (value->is_array)
      field(carrier, data.array.size);
    else
      visit(carrier, [&]<class K>(K) { write(*reinterpret_cast<const ElementOf<K>*>(&data)); });
    add("]");
  }

  Buffer& buffer_;
  Dialect dialect_;
  StandardOutput* output_;
  char last_ = '[';  // of the text so far
};

}  // namespace

void decode(Buffer& buffer, const std::optional<std::vector<Type>>& types, StandardOutput& output) {
  Decoder(buffer, nullptr).all(types);
  buffer.get()->cursor = 0;
  Decoder(buffer, &output).all(types);
}

}  // namespace weft::dss
