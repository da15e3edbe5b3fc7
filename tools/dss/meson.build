# -O1 halves the time that CLI11 and the JSON library take to compile.
weft_dss = executable(
  'weft-dss', 'decode.cpp', 'encode.cpp', 'json.cpp', 'main.cpp', 'streams.cpp',
  dependencies: [dss_dep, datatypes_dep, dependency('nlohmann_json')],
  override_options: get_option('optimization') == '0' ? [] : ['optimization=1'],
  install: true)
programs += {'weft-dss': weft_dss}
