#include "library/encoding.h"

#include <latch>
#include <utility>

#include "encoder/base/text.h"

using namespace mjpegd;
using namespace std::string_view_literals;

namespace {

Error bad_metadata(std::string message) { return {Error::Code::bad_option, std::move(message)}; }

/// The APP1 segment for a TIFF structure, which may already follow the word that names it as EXIF.
Result<std::string> exif_segment(std::string_view exif) {
  constexpr std::string_view kName = "Exif\0\0"sv;
  constexpr std::size_t kLengthBytes = 2;
  constexpr std::size_t kMostBytes = 0xFFFF - kLengthBytes - kName.size();
  if (exif.empty()) return std::string();
  if (exif.starts_with(kName)) exif.remove_prefix(kName.size());
  if (!exif.starts_with("II*\0"sv) && !exif.starts_with("MM\0*"sv))
    return bad_metadata("exif has no TIFF header: give the contents of a JPEG's EXIF segment");
  if (exif.size() > kMostBytes) {
    return bad_metadata(concat("exif has ", exif.size(), " bytes, and a JPEG holds ", kMostBytes,
                               ": leave its thumbnail out"));
  }
  const std::size_t length = kLengthBytes + kName.size() + exif.size();
  std::string segment = {'\xFF', '\xE1', static_cast<char>(length >> 8), static_cast<char>(length)};
  return segment.append(kName).append(exif);
}

Result<> check_profile(const ColourProfile& profile, Sampling sampling) {
  const bool grey = sampling == Sampling::gray;
  if (profile.empty() || profile.suits(grey ? 1 : 3)) return {};
  return bad_metadata(concat("icc_profile does not suit this JPEG: give ",
                             grey ? "a grey" : "an RGB", " profile of at most ",
                             ColourProfile::kMaxBytes, " bytes, or none"));
}

/// Where the segment that follows the start of a JPEG ends. Ours is JFIF's, which must be first.
std::size_t end_of_first_segment(std::span<const std::uint8_t> jpeg) {
  return 4 + (jpeg[4] << 8 | jpeg[5]);
}

}  // namespace

mjpegd_encoder::mjpegd_encoder(const library::Setup& setup, std::unique_ptr<Backend> backend,
                               const std::shared_ptr<MemoryBudget>& memory)
    : recipe_(setup.recipe),
      options_(setup.options),
      importer_(setup.input, plan(recipe_, setup.input.format).preparation.remember, memory),
      engine_(std::move(backend), {.memory = memory}) {}

Result<> mjpegd_encoder::change_input(const InputOptions& options) {
  const InputFormat input = TRY(resolve_input(options, {.profile = options.profile}));
  const Plan planned = plan(recipe_, input.format);
  TRY(planned.checked());
  // Only these steps tie a pipeline to earlier pictures. A mask is tied to the size of the first.
  if (options.size != options_.size && planned.preparation != Preparation{}) pipeline_.reset();
  options_ = options;
  importer_.expect(input);
  return {};
}

Result<> mjpegd_encoder::resize(Size size) {
  if (options_.size == size) return {};
  InputOptions resized = options_;
  resized.size = size;
  return change_input(resized);
}

Result<> mjpegd_encoder::set_metadata(std::string_view exif, std::string_view profile) {
  const Settings& settings = recipe_.settings;
  if (settings.codec != Codec::jpeg && (!exif.empty() || !profile.empty()))
    return bad_metadata("exif and icc_profile are for JPEG: leave them out, or give codec=jpeg");
  std::string segment = TRY(exif_segment(exif));
  if (settings.max_bytes > 0 && std::ssize(segment) >= settings.max_bytes)
    return bad_metadata("exif alone is over max_bytes: leave it out, or raise max_bytes");
  if (profile != options_.profile.bytes()) {
    InputOptions tagged = options_;
    tagged.profile = ColourProfile(std::string(profile));
    TRY(check_profile(tagged.profile,
                      resolve_sampling(settings.sampling, *importer_.format().pixels)));
    TRY(change_input(tagged));
  }
  if (settings.max_bytes > 0 && segment.size() != exif_segment_.size()) pipeline_.reset();
  exif_segment_ = std::move(segment);
  return {};
}

Result<std::span<const std::uint8_t>> mjpegd_encoder::encode(std::span<const mjpegd_plane> planes) {
  if (!pipeline_) {
    Recipe recipe = recipe_;
    if (recipe.settings.max_bytes > 0) recipe.settings.max_bytes -= std::ssize(exif_segment_);
    pipeline_.emplace(engine_, recipe, Pipeline::Setup{});
  }
  const auto released = std::make_shared<std::latch>(1);
  auto frame = TRY(importer_.frame_of(planes, [released] { released->count_down(); }));
  latest_ = {};  // This frees its buffer for the next picture.
  pipeline_->push(std::move(frame));
  Result<Packet> packet = std::move(pipeline_->pop()->packet);
  // The caller may overwrite or free its planes as soon as this returns.
  released->wait();
  if (!packet) return packet.error();
  latest_ = std::move(*packet);
  if (exif_segment_.empty()) return latest_.bytes;

  const auto split = latest_.bytes.begin() + end_of_first_segment(latest_.bytes);
  with_exif_.assign(latest_.bytes.begin(), split);
  with_exif_.insert(with_exif_.end(), exif_segment_.begin(), exif_segment_.end());
  with_exif_.insert(with_exif_.end(), split, latest_.bytes.end());
  return std::span<const std::uint8_t>(with_exif_);
}

std::size_t mjpegd_encoder::memory_held() const {
  return engine_.limits.memory->used() + with_exif_.capacity() + options_.profile.bytes().size();
}
