// Any file is a configuration, or is refused in one line that names the file.

#include "server/config/toml_file.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  const Result<Layer> layer = toml_layer(test::as_text(data, size), "a.toml");
  const Result<Config> config = layer ? make_config({&*layer, 1}) : layer.error();
  if (!test::succeeded(config)) test::require(config.error().message.starts_with("a.toml"));
  return 0;
}
