#pragma once

#include <bit>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/files/byte_input.h"
#include "server/sources/source.h"

namespace mjpegd {

/// Asks for a source's bytes, as often as it is told to. Its errors don't name the source. They
/// have the code `forbidden` if going on would not be safe.
class Fetcher : NoCopy {
 public:
  struct Ask {
    std::string url;  ///< Of a playlist's entry. It is empty for the source itself.
    std::uint64_t offset = 0;
    std::optional<std::uint64_t> end;
    std::chrono::seconds patience = kSourcePatience;  ///< For the answer, and for each read of it.
  };

  /// A server that takes ranges need not say so.
  enum class Ranges { ignored, unknown, taken };

  struct Answer {
    std::unique_ptr<ByteInput> body;
    std::string content_type;  ///< In lower case.
    /// Where it came from in the end, without a login. It is empty if no playlist can be followed
    /// from there.
    std::string url;
    std::uint64_t offset = 0;  ///< Where the body starts. That may be before what was asked for.
    std::optional<std::uint64_t> end;
    Ranges ranges = Ranges::ignored;
    /// From now on, the body ends if it is silent for so long; or with nothing, it no longer does.
    /// Only HTTP has this, and only while the body lives.
    std::function<void(std::optional<std::chrono::milliseconds>)> end_at_silence;
  };

  virtual ~Fetcher() = default;

  virtual Result<Answer> fetch(const Ask& ask) = 0;
};

/// Cameras claim the largest length that they can think of, for a stream that has no end.
inline bool is_endless(std::uint64_t length) {
  const std::string digits = std::to_string(length);
  const bool all_nines = digits.find_first_not_of('9') == std::string::npos;
  return length >= 99'999'999 && (all_nines || std::has_single_bit(length + 1));
}

/// HTTP and HTTPS, with logins and redirections.
Result<std::shared_ptr<Fetcher>> make_http_fetcher(const SourceRequest& request);

/// A bare socket: tcp://, tls:// or unix:.
Result<std::shared_ptr<Fetcher>> make_socket_fetcher(const SourceRequest& request);

/// Whether a bare socket's URL has a query, whose options only FFmpeg knows.
bool has_ffmpeg_options(const Locator& socket);

}  // namespace mjpegd
