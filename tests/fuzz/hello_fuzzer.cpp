// Any hello is refused in one line, or reads back the same and resolves without a fault.

#include "engine/keys/options.h"
#include "proto/hello.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  const Result<Hello> hello = parse_hello(concat(kHelloMagic, " ", test::as_text(data, size)));
  if (!test::succeeded(hello)) return 0;

  const Options options = *apply_options({}, hello->options);
  Fields shown = show_options(options.output);
  std::erase_if(shown, [](const Field& field) { return field.value.empty(); });
  test::require(apply_options({}, shown)->output == options.output);
  if (const Result<InputFormat> input = resolve_input(options.input); test::succeeded(input)) {
    test::succeeded(plan_reshape(options.output.reshaping, input->format));
  }
  return 0;
}
