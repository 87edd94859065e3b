#include "library/client.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "encoder/codecs.h"
#include "engine/keys/input_format.h"
#include "proto/hello.h"
#include "proto/y4m.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxReplyLine = 4096;
constexpr std::int64_t kMaxReturnedBytes = std::int64_t{1} << 32;

/// Whether the cause of an error may go away by itself. Any other would only come again.
bool is_temporary(std::string_view code) {
  return code == "io" || code == "unavailable" || code == "out_of_memory" || code == "bad_frame";
}

/// The last of two equal keys counts, so `keys` can't change how the connection works.
std::string hello_of(std::string_view keys, bool frames_back) {
  std::string line =
      concat(kHelloMagic, " ", keys, " markers=on reply=", frames_back ? "frames" : "status");
  std::ranges::replace(line, '\n', ' ');
  return line + '\n';
}

}  // namespace

ProducerClient::ProducerClient(std::string_view keys, bool frames_back)
    : mjpegd_client{.state = MJPEGD_CLIENT_GREETING, .code = "", .message = ""},
      hello_(hello_of(keys, frames_back)),
      frames_back_(frames_back) {
  hello = hello_.c_str();
}

const char* ProducerClient::end() {
  if (state >= MJPEGD_CLIENT_ENDING) return "";
  state = MJPEGD_CLIENT_ENDING;
  return "END\n";
}

std::vector<Packet> ProducerClient::receive(std::string_view bytes) {
  std::vector<Packet> frames;
  while (!bytes.empty() && !closed()) {
    if (missing_ > 0) {
      const std::size_t count = std::min(missing_, bytes.size());
      std::memcpy(frame_.buffer->data() + frame_.bytes.size() - missing_, bytes.data(), count);
      bytes.remove_prefix(count);
      missing_ -= count;
      if (missing_ == 0) frames.push_back(std::exchange(frame_, {}));
      continue;
    }
    const bool whole = bytes.find('\n') != std::string_view::npos;
    line_ += take_until(bytes, '\n').substr(0, kMaxReplyLine - line_.size());
    if (line_.size() == kMaxReplyLine) {
      refuse_line(line_);
    } else if (whole) {
      read_line(std::exchange(line_, ""));
    }
  }
  if (closed()) wanted = 0;
  return frames;
}

void ProducerClient::read_line(std::string_view line) {
  std::string_view rest = line;
  const std::string_view kind = take_word(rest);
  Fields fields = split_fields(rest);
  if (kind == "OK") {
    state = std::max(state, MJPEGD_CLIENT_READY);
    wanted = 1;
  } else if (kind == "DEMAND") {
    wanted = take_field(fields, "wanted") == "0" ? 0 : 1;
  } else if (kind == "END") {
    state = MJPEGD_CLIENT_ENDED;
  } else if (kind == "ERROR" && rest.starts_with(" code=")) {
    take_until(rest, '=');
    const std::string_view word = take_word(rest);
    fail(word, trimmed(rest));
  } else if (kind != "FRAME" || !frames_back_ || !expect_frame(fields)) {
    refuse_line(line);
  }
}

/// False if the fields give no length.
bool ProducerClient::expect_frame(Fields& fields) {
  const auto length = parse_integer(take_field(fields, "bytes").value_or(""), 1, kMaxReturnedBytes);
  if (!length) return false;
  const Result<std::shared_ptr<Buffer>> buffer = buffers_.acquire(*length);
  if (!buffer) {
    fail("out_of_memory", buffer.error().message);
    return true;
  }
  missing_ = *length;
  const Size size = parse_size(take_field(fields, "size").value_or("")).value_or(Size{});
  const CodecInfo* codec = find_codec(take_field(fields, "codec").value_or(""));
  frame_ = {.bytes = {(*buffer)->data(), missing_},
            .buffer = *buffer,
            .format = {.width = size.width, .height = size.height},
            .codec = codec != nullptr ? codec->codec : Codec::jpeg};
  return true;
}

void ProducerClient::refuse_line(std::string_view line) {
  fail("bad_header", concat("the server answers ", quote(line),
                            ", so this is not mjpegd's TCP port: check the address"));
}

void ProducerClient::fail(std::string_view word, std::string_view text) {
  // A daemon that could still send this line means by `io` that the producer was silent too long.
  const bool timed_out = word == "io" && state != MJPEGD_CLIENT_GREETING;
  state = is_temporary(word) ? MJPEGD_CLIENT_FAILED : MJPEGD_CLIENT_REFUSED;
  if (timed_out) state = MJPEGD_CLIENT_TIMED_OUT;
  code_ = one_line(word);
  message_ = one_line(text);
  code = code_.c_str();
  message = message_.c_str();
}

Result<std::string> frame_marker(std::optional<std::int64_t> pts, std::size_t jpeg_size,
                                 std::string_view meta) {
  if (meta.size() > kMaxMetaBytes) {
    return Error{Error::Code::bad_frame,
                 concat("meta is ", meta.size(), " bytes of JSON: give at most ", kMaxMetaBytes)};
  }
  if (meta.find('\n') != std::string_view::npos)
    return Error{Error::Code::bad_frame, "meta has a line feed: give JSON on one line"};
  return concat(kY4mMarker, pts ? concat(" XPTS=", *pts) : "",
                jpeg_size > 0 ? concat(" XBYTES=", jpeg_size) : "",
                meta.empty() ? "" : " XMETA=", meta, "\n");
}

}  // namespace mjpegd
