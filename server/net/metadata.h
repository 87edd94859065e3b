#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd {

/// Whether the text is JSON that is nested no deeper than a frame's may be.
bool is_metadata(std::string_view json);

/// Checks a frame's JSON, and escapes all that is not printable ASCII, so that it is safe in any
/// header. Numbers and the order of keys stay as they were written.
Result<std::shared_ptr<const std::string>> import_metadata(std::string_view json);

/// Undoes that escaping, so that the metadata is as short again as a producer's must be.
std::string export_metadata(std::string_view ascii);

}  // namespace mjpegd
