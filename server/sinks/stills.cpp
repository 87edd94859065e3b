// Writes each frame to a JPEG file of its own, and deletes the oldest to keep within the limit on
// disk space.

#include <fmt/core.h>

#include "server/files/file.h"
#include "server/media/packet_writer.h"
#include "server/sinks/segments.h"
#include "server/sinks/sink.h"

namespace mjpegd {
namespace {

class Stills final : public Sink {
 public:
  explicit Stills(const SinkRequest& request)
      : max_bytes_(request.limits.max_bytes), files_(request.url) {}

  Result<> write(const Packet& packet, const Settings& settings) override {
    Result<> going = check({.settings = settings});
    if (going && packet.bytes.size() > max_bytes_) going = frame_exceeds_disk(max_bytes_);
    if (going) going = rescan_if_due();
    if (going) going = files_.shrink_to(max_bytes_ - packet.bytes.size(), kMostFiles - 1);
    if (going) going = write_draft(packet);
    if (going) going = files_.add_finished(draft_, packet.stamp.arrival, packet.bytes.size());
    return going;
  }

  Result<> finish() override {
    std::error_code ignored;
    std::filesystem::remove(draft_, ignored);
    rescan_at_ = {};
    return {};
  }

  static Result<> check(const Recipe& recipe) {
    if (recipe.settings.codec == Codec::jpeg) return {};
    return Error{Error::Code::bad_option, "a .jpg file holds JPEG: add #codec=jpeg to its path"};
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Their names are kept in memory.
  static constexpr std::size_t kMostFiles = 500'000;
  static constexpr std::chrono::minutes kRescanEvery{10};

  /// Others may add or remove files, but to list the folder for each frame would take too long.
  Result<> rescan_if_due() {
    std::error_code missing;
    if (Clock::now() < rescan_at_ && std::filesystem::exists(files_.side_file("order"), missing))
      return {};
    rescan_at_ = Clock::now() + kRescanEvery;
    return files_.prepare_folder();
  }

  /// A picture gets its name only once it is whole, so whoever watches the folder never reads half
  /// of one.
  [[nodiscard]] Result<> write_draft(const Packet& packet) const {
    const Result<std::unique_ptr<OutputFile>> file = OutputFile::open(draft_);
    const Result<> written = file ? (*file)->write(packet.bytes) : file.error();
    return written ? (*file)->close() : written;
  }

  const std::uintmax_t max_bytes_;
  Segments files_;
  const Segments::Path draft_ = files_.side_file("draft");
  Clock::time_point rescan_at_;
};

}  // namespace

const SinkKind kStills = {.takes =
                              [](const std::string& path) {
                                return names_one_picture(path) &&
                                       path.find("://") == std::string::npos;
                              },
                          .check = Stills::check,
                          .open = [](const SinkRequest& request) -> std::unique_ptr<Sink> {
                            return std::make_unique<Stills>(request);
                          },
                          .urls = "a .jpg file for stills"};

}  // namespace mjpegd
