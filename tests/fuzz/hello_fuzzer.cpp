// Any hello is refused in one line, or reads back the same and resolves without a fault.

#include "engine/plan.h"
#include "proto/hello.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  const Result<Hello> hello = parse_hello(concat(kHelloMagic, " ", test::as_text(data, size)));
  if (!test::succeeded(hello)) return 0;

  const Options options = hello->keys.options();
  const RecipePatch keys = hello->keys.only(Option::Side::output);
  test::require(*RecipePatch::parse(keys.fields()) == keys);
  if (const Result<InputFormat> input = resolve_input(options.input); test::succeeded(input)) {
    test::succeeded(plan(options.output, input->format).checked());
  }
  return 0;
}
