#include "library/keys.h"

#include <algorithm>
#include <vector>

#include "engine/plan.h"

namespace mjpegd::library {
namespace {

/// The keys to suggest in place of an unknown one. The library would refuse the program's others.
constexpr std::string_view kUsefulKeys =
    "size format range matrix pixel_aspect rate bands quality coding bitrate max_bytes sampling "
    "restart codec lossless klt crop width height fit rotate flip mask denoise denoiser stabilize "
    "levels backend threads";

Error bad_key(std::string message) { return {Error::Code::bad_option, std::move(message)}; }

Result<BackendOptions> take_backend(Fields& fields) {
  BackendOptions backend = {.for_one_pipeline = true};
  backend.name = lower(take_field(fields, "backend").value_or(backend.name));
  if (const auto names = backend_names(); std::ranges::count(names, backend.name) == 0) {
    return bad_key(
        concat("backend can't be ", quote(backend.name), ": ", suggest(backend.name, names)));
  }
  if (const std::optional<std::string> threads = take_field(fields, "threads")) {
    backend.threads = static_cast<int>(parse_integer(*threads, 1, kMaxThreads).value_or(0));
    if (backend.threads == 0)
      return bad_key(concat("threads can't be ", quote(*threads), ": give 1 to ", kMaxThreads));
  }
  return backend;
}

Result<> check_known(const Fields& fields) {
  for (const Field& field : fields) {
    if (find_option(field.key) != nullptr) continue;
    std::vector<std::string> useful;
    for (std::string_view rest = kUsefulKeys; !rest.empty();) useful.emplace_back(take_word(rest));
    return bad_key(concat("unknown key ", quote(field.key), ": ", suggest(field.key, useful)));
  }
  return {};
}

/// Refuses the keys that only the program has, since they need a clock, a font or other libraries.
Result<> check_honoured(const Fields& fields, const Options& options) {
  if (options.input.stride != 0 || options.input.plane_height != 0) {
    return bad_key(
        "stride and plane_height describe frames in a file: leave them out, and give each plane "
        "its own address and stride");
  }
  if (options.input.jpeg)
    return bad_key("the library takes raw frames, and no JPEGs: give another format");
  Options honoured = {.input = options.input,
                      .output = {.mask = options.output.mask,
                                 .reshaping = options.output.reshaping,
                                 .settings = options.output.settings,
                                 .levels = options.output.levels}};
  honoured.output.reshaping.clock = false;
  honoured.output.reshaping.caption.clear();
  for (const Field& field : fields) {
    const Option& option = *find_option(field.key);
    if (option.show(options) == option.show(honoured)) continue;
    return bad_key(concat(option.key,
                          " is not in the library: do that beforehand, or use the mjpegd program"));
  }
  return {};
}

}  // namespace

Result<Setup> parse_keys(std::string_view keys) {
  if (keys.size() > kMaxKeysBytes)
    return bad_key(concat("the keys are too long: give at most ", kMaxKeysBytes, " bytes"));
  Fields fields = split_fields(keys);
  const BackendOptions backend = TRY(take_backend(fields));
  TRY(check_known(fields));
  const RecipePatch patch = TRY(RecipePatch::parse(fields));
  const Options options = patch.options();
  TRY(check_honoured(fields, options));
  if (!options.input.size) return bad_key("the size is missing: give one such as size=1280x720");

  const InputFormat input = TRY(resolve_input(options.input));
  TRY(plan(options.output, input.format).checked());
  return Setup{options.input, input, options.output, backend};
}

}  // namespace mjpegd::library
