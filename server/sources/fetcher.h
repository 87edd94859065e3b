#pragma once

#include <bit>
#include <memory>
#include <string>

#include "server/files/byte_input.h"
#include "server/sources/source.h"

namespace mjpegd {

/// Asks a server for a URL, as often as it is told to. Its errors don't name the URL.
class Fetcher {
 public:
  struct Answer {
    std::unique_ptr<ByteInput> body;  ///< It must be destroyed before the next fetch().
    std::string content_type;         ///< In lower case.
    bool logged_in = false;
  };

  Fetcher() = default;
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  virtual ~Fetcher() = default;

  virtual Result<Answer> fetch() = 0;
};

/// Cameras claim the largest length that they can think of, for a stream that has no end.
inline bool is_endless(std::uint64_t length) {
  const std::string digits = std::to_string(length);
  const bool all_nines = digits.find_first_not_of('9') == std::string::npos;
  return length >= 99'999'999 && (all_nines || std::has_single_bit(length + 1));
}

/// HTTP and HTTPS, with logins and redirections.
Result<std::unique_ptr<Fetcher>> make_http_fetcher(const SourceRequest& request);

/// Through FFmpeg's protocols, for bare sockets and for HTTP through a proxy.
std::unique_ptr<Fetcher> make_ffmpeg_fetcher(const SourceRequest& request);

}  // namespace mjpegd
