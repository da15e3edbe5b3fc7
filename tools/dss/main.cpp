// weft-dss turns JSON values into a DSS buffer, and back.
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cstdio>
#include <map>
#include <sstream>

#include "tools/dss/json.hpp"
#include "tools/dss/notation.hpp"
#include "tools/dss/streams.hpp"

namespace weft::dss {

Type type_named(std::string_view name) {
  static const auto types = [] {
    std::map<std::string, Type, std::less<>> by_name;
    for (Type type = 0; type <= WEFT_DSS_ENVAR; ++type)
      for (const char* prefix : {"", "OPAL_"})
        by_name.emplace(boost::to_upper_copy(prefix + name_of(type)), type);
    return by_name;
  }();
  auto found = types.find(name);
  if (found == types.end())
    found = types.find(boost::to_upper_copy(boost::trim_copy(std::string(name))));
  return found != types.end() ? found->second : Type{WEFT_DSS_INVALID};
}

Type item_type_named(std::string_view name, Dialect dialect) {
  const auto packs = [&](Type type) { return is_builtin(type) && has_id(dialect, type); };
  if (const Type type = type_named(name); packs(type)) return type;
  std::string known;
  for (Type type = 0; type <= WEFT_DSS_ENVAR; ++type)
    if (packs(type)) known += " " + name_of(type);
  reject("\"{}\" is not a type of this dialect; expected one of{}", name, known);
}

namespace {

struct Options {
  std::string dialect = "4.1";
  std::string mode = "nondescribed";
  std::optional<std::string> types;
  std::optional<std::string> input;
  bool hex = false;
};

void add_options(CLI::App& command, Options& options, const char* input_help) {
  // CLI11 reads an empty argument into an optional as no argument, but here it is an empty list.
  const auto into = [](std::optional<std::string>& place) {
    return [&place](const std::string& value) { place = value; };
  };
  command.add_option("--dialect", options.dialect, "The format's dialect")
      ->check(CLI::IsMember({"2014", "4.1"}))
      ->capture_default_str();
  command.add_option("--mode", options.mode, "Whether the bytes carry type tags")
      ->check(CLI::IsMember({"described", "nondescribed"}))
      ->capture_default_str();
  command.add_option_function<std::string>(
      "--types", into(options.types), "The type of each item, such as INT32,STRING; - for none");
  command.add_flag("--hex", options.hex, "The bytes are hex text");
  command.add_option_function<std::string>("INPUT", into(options.input), input_help);
}

// An argument cannot hold a zero byte, so it is always hex.
void read_buffer(const Options& options, weft_dss_buffer& bytes) {
  HexReader hex(bytes);
  if (options.input) hex.add(*options.input);
  std::string piece;
  for (bool more = !options.input; more; piece.clear()) {
    more = read_more(stdin, piece);
    options.hex ? hex.add(piece) : append_bytes(bytes, piece);
  }
  if (const auto fault = hex.fault(); fault && !hex.is_dash()) reject("{}", *fault);
}

// The vector files write "-" for no types.
bool is_nothing(const std::string& words) {
  const std::string trimmed = boost::trim_copy(words);
  return trimmed.empty() || trimmed == "-";
}

void run(bool encoding, const Options& options) {
  const Dialect dialect = options.dialect == "2014" ? WEFT_DSS_DIALECT_2014 : WEFT_DSS_DIALECT_4_1;
  const auto mode = options.mode == "described" ? WEFT_DSS_DESCRIBED : WEFT_DSS_NONDESCRIBED;
  std::optional<std::vector<Type>> types;
  if (options.types) {
    types.emplace();
    std::istringstream names(is_nothing(*options.types) ? "" : *options.types);
    for (std::string name; std::getline(names, name, ',');)
      types->push_back(item_type_named(name, dialect));
  } else if (encoding || mode == WEFT_DSS_NONDESCRIBED) {
    reject("expected --types; only decode --mode described can do without it");
  }

  Buffer buffer(mode, dialect);
  StandardOutput output;
  if (encoding) {
    JsonReader json = options.input ? JsonReader(*options.input) : JsonReader(stdin);
    encode(json, *types, buffer);
    const std::string_view bytes(reinterpret_cast<const char*>(buffer.bytes().data()),
                                 buffer.bytes().size());
    options.hex ? output.write_hex(bytes) : output.write(bytes);
  } else {
    read_buffer(options, *buffer.get());
    decode(buffer, types, output);
  }
  if (options.hex || !encoding) output.write("\n");
  output.flush();
}

const char* cause_of(const std::exception& error) {
  const auto* failure = dynamic_cast<const Error*>(&error);
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
      (failure != nullptr && failure->code() == WEFT_DSS_ERR_OUT_OF_RESOURCE))
    return "out of memory; a buffer needs up to four times its size";
  return error.what();
}

}  // namespace
}  // namespace weft::dss

int main(int argc, char** argv) try {
  CLI::App app("Converts between JSON values and DSS buffers.", "weft-dss");
  app.set_version_flag("--version", "weft-dss " WEFT_VERSION);
  app.footer(R"(Example: weft-dss encode --types INT,STRING --hex '[[42],["a","b"]]')");
  app.require_subcommand(1);
  weft::dss::Options options;
  CLI::App& encode = *app.add_subcommand("encode", "Write the bytes of JSON values");
  CLI::App& decode = *app.add_subcommand("decode", "Write the JSON values of bytes");
  add_options(encode, options, "One JSON array of values for each item; default: standard input");
  add_options(decode, options, "The bytes in hex; default: standard input");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }
  run(encode.parsed(), options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft-dss: %s\n", weft::dss::cause_of(error));
  return 1;
}
