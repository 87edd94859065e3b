#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/files/file.h"
#include "server/files/number_pattern.h"
#include "server/files/packet_writer.h"
#include "server/files/replacement.h"

namespace mjpegd {

/// The OUT of `encode` and `send`: frames back to back, numbered files, or a container. A new file
/// is written in place. Files that exist stay as they are until settle(). Nothing is created before
/// the first packet.
class Destination final : public PacketWriter {
 public:
  /// Whether the path says what to write, is no part of the input, and may be written.
  static Result<> check(const std::string& input, const std::string& path, bool overwrite);

  Destination(std::string path, bool overwrite);

  /// Whether it is a pipe or a device, which has no end to complete.
  [[nodiscard]] bool is_stream() const { return is_stream_; }

  Result<> write(const Packet& packet) override;
  Result<> finish() override;

  /// After finish(), it replaces the old files if the run has succeeded, or if a signal has ended
  /// it. Otherwise the new frames are kept beside them, unless the input can be read again. It
  /// gives the outcome of the command.
  Result<> settle(const Result<>& run, bool input_can_be_read_again);

 private:
  Result<> write_numbered(const Packet& packet);
  Result<> write_single(const Packet& packet);
  Result<> open_single();
  Result<> begin_replacement(const std::filesystem::path& file);
  Result<> refuse_second_picture();
  [[nodiscard]] Result<> replace() const;

  const std::string path_;
  const bool overwrite_;
  const bool is_stream_;
  const std::optional<NumberPattern> pattern_;

  std::optional<Replacement> replacement_;
  std::vector<std::uint64_t> old_numbers_;
  std::filesystem::path created_;  ///< The single file, or its draft.
  std::unique_ptr<OutputFile> file_;
  std::unique_ptr<PacketWriter> container_;
  std::uint64_t frames_ = 0;
  std::optional<Error> failure_;  ///< The first of its own.
};

}  // namespace mjpegd
