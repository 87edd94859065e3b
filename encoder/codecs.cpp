#include "encoder/codecs.h"

#include <algorithm>
#include <array>

#include "encoder/j2k/job.h"
#include "encoder/j2k/markers.h"

namespace mjpegd {
namespace {

const char* find_jpeg_fault(const Settings& settings) {
  if (settings.lossless) return "baseline JPEG can't be lossless: give codec=j2k too";
  if (settings.klt) return "klt is for the bands of JPEG 2000: give codec=j2k too";
  return nullptr;
}

const char* find_j2k_fault(const Settings& settings) {
  if (settings.lossless && (settings.max_bytes > 0 || settings.bitrate > 0))
    return "a lossless frame takes what it takes: leave out lossless, or max_bytes and bitrate";
  if (settings.lossless && settings.klt)
    return "klt rounds its results, so it can't be lossless: leave one of them out";
  if (settings.sampling != Sampling::source)
    return "JPEG 2000 keeps the samples as they came: give sampling=source, or codec=jpeg";
  if (settings.coding != Coding::standard || settings.restart != 0)
    return "coding and restart are for JPEG only: leave them out, or give codec=jpeg";
  return nullptr;
}

template <class Job>
std::unique_ptr<SteppedJob> make_job(std::shared_ptr<const Frame> frame, const Settings& settings,
                                     BufferPool& packets, Priority priority) {
  return std::make_unique<Job>(std::move(frame), settings, packets, priority);
}

constexpr std::array<std::string_view, 4> kJpegExtensions = {".jpg", ".mjpeg", ".mjpg", ".jpeg"};
constexpr std::array<std::string_view, 3> kJ2kExtensions = {".j2k", ".jp2", ".j2c"};

constexpr std::array kCodecTable = {
    CodecInfo{.codec = Codec::jpeg,
              .name = "jpeg",
              .title = "JPEG",
              .ffmpeg_name = "mjpeg",
              .frame_type = "image/jpeg",
              .sequence_type = "video/x-motion-jpeg",
              .file_type = "image/jpeg",
              .extensions = kJpegExtensions,
              .file_header = [](const Packet&) { return std::string(); },
              .keeps_samples = false,
              .shown_by_browsers = true,
              .find_fault = find_jpeg_fault,
              .make_job = nullptr},
    CodecInfo{.codec = Codec::j2k,
              .name = "j2k",
              .title = "JPEG 2000",
              .ffmpeg_name = "jpeg2000",
              .frame_type = "image/j2c",
              .sequence_type = "application/octet-stream",
              .file_type = "image/jp2",
              .extensions = kJ2kExtensions,
              .boxed_extension = ".jp2",
              .file_header = j2k::jp2_prefix,
              .keeps_samples = true,
              .shown_by_browsers = false,
              .find_fault = find_j2k_fault,
              .make_job = make_job<j2k::Job>},
};

}  // namespace

std::span<const CodecInfo> codec_table() { return kCodecTable; }

const CodecInfo& codec_info(Codec codec) {
  return *std::ranges::find(kCodecTable, codec, &CodecInfo::codec);
}

const CodecInfo* find_codec(std::string_view name) {
  const auto* found = std::ranges::find(kCodecTable, name, &CodecInfo::name);
  return found == kCodecTable.end() ? nullptr : found;
}

}  // namespace mjpegd
