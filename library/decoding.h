#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "encoder/backend.h"
#include "encoder/jpeg/decoder.h"
#include "library/mjpegd.h"

/// Checks what a caller of the C interface gives the decoder.
struct mjpegd_decoder {
  /// `backend` lends its workers, unless it is null.
  explicit mjpegd_decoder(std::unique_ptr<mjpegd::Backend> backend);

  mjpegd::Result<mjpegd_jpeg> open(std::string_view bytes, int shrink);
  mjpegd::Result<> decode(std::string_view format, std::span<const mjpegd_output> outputs);

 private:
  std::unique_ptr<mjpegd::Backend> backend_;
  mjpegd::jpeg::Decoder decoder_;
  std::optional<mjpegd::jpeg::BaselineJpeg> jpeg_;
  int shrink_ = 1;
};
