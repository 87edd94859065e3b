#include "proto/frame_reader.h"

#include <random>
#include <vector>

#include "encoder/base/text.h"
#include "tests/support/failure.h"

namespace mjpegd {
namespace {

struct Reading {
  std::vector<std::string> pictures;
  std::vector<FrameStamp> stamps;
  FrameFormat format;
  Result<> end;
};

/// The frame as its format lays it out, whatever padding its sender added.
std::string tight_pixels(const Frame& frame) {
  Frame tight = {frame.format, *lay_out(frame.format)};
  std::string pixels(text_of(frame.bytes.first(tight.layout.bytes)));
  tight.bytes = {reinterpret_cast<std::uint8_t*>(pixels.data()), pixels.size()};
  copy_pixels(frame, tight);
  return pixels;
}

/// Gives the reader `input`, at most `step` bytes a read. If the input does not `close`, it stops
/// where the reader would wait.
Reading read_all(FrameReader& reader, std::string_view input, std::size_t step = SIZE_MAX,
                 bool close = true) {
  Reading reading;
  while (true) {
    const Result<std::shared_ptr<Frame>> frame = reader.next();
    if (!frame) {
      reading.end = frame.error();
      return reading;
    }
    if (*frame) {
      reading.pictures.push_back(tight_pixels(**frame));
      reading.stamps.push_back((*frame)->stamp);
      reading.format = (*frame)->format;
      continue;
    }
    if (reader.ended() || (input.empty() && !close)) return reading;
    const std::size_t count = fill_space(reader.space(), input.substr(0, step));
    input.remove_prefix(count);
    reader.commit(count);
  }
}

Reading read_y4m(std::string_view input, std::size_t step = SIZE_MAX) {
  FrameReader reader({});
  return read_all(reader, input, step);
}

std::string noise(std::size_t bytes, unsigned seed) {
  std::mt19937 random(seed);
  std::string text(bytes, 0);
  for (char& byte : text) byte = static_cast<char>(random());
  return text;
}

std::string y4m(std::string_view tags, const std::vector<std::string>& pictures) {
  std::string stream = concat("YUV4MPEG2 ", tags, "\n");
  for (const std::string& picture : pictures) stream += "FRAME\n" + picture;
  return stream;
}

/// Pads an I420 picture as GStreamer does.
std::string gstreamer_padded(std::string_view picture, std::size_t width, std::size_t height) {
  std::string padded;
  const auto plane = [&](std::size_t columns, std::size_t rows, std::size_t padded_rows) {
    const std::size_t stride = (columns + 3) / 4 * 4;
    for (std::size_t y = 0; y < rows; ++y, picture.remove_prefix(columns)) {
      padded += concat(picture.substr(0, columns), std::string(stride - columns, '#'));
    }
    padded.append((padded_rows - rows) * stride, '#');
  };
  plane(width, height, height + height % 2);
  for (int c = 0; c < 2; ++c) plane((width + 1) / 2, (height + 1) / 2, (height + 1) / 2);
  return padded;
}

std::size_t i420_bytes(int width, int height) {
  return width * height + 2 * ((width + 1) / 2) * ((height + 1) / 2);
}

TEST(Markers, GiveRawFramesTheirTimesAndAnEndHoweverTheyAreCut) {
  const std::vector<std::string> pictures = {"END\n12", "FRAME\n"};
  const std::string input =
      concat("FRAME XPTS=7 XMETA={\"XPTS=1\": 2}\n", pictures[0], "FRAME\n", pictures[1], "END\n");
  for (std::size_t step = 1; step <= input.size(); ++step) {
    FrameReader reader({.size = Size{2, 2}, .markers = true});
    const Reading reading = read_all(reader, input, step, false);
    ASSERT_TRUE(reading.end && reader.ended()) << step;
    ASSERT_EQ(reading.pictures, pictures);
    EXPECT_EQ(reading.stamps[0].pts, 7);
    EXPECT_FALSE(reading.stamps[1].pts || reader.meta());
  }
}

TEST(Markers, AMarkerWithoutItsFrameOrItsLengthIsAFault) {
  FrameReader raw({.size = Size{2, 2}, .markers = true});
  EXPECT_TRUE(fails_with(read_all(raw, "FRAME\n").end, Error::Code::cut_frame, "frame 1"));
  FrameReader jpegs({.jpeg = true, .markers = true});
  EXPECT_TRUE(fails_with(read_all(jpegs, "FRAME\n\xFF\xD8").end, Error::Code::bad_frame, "XBYTES"));
}

TEST(FrameReader, RawAndY4mAgreeAtEverySizeHoweverTheBytesArrive) {
  for (int width = 1; width <= 9; ++width) {
    for (int height = 1; height <= 5; ++height) {
      const std::size_t bytes = i420_bytes(width, height);
      const std::vector pictures = {noise(bytes, 1), noise(bytes, 2), noise(bytes, 3)};
      for (const std::size_t step : {1, 7, 1000}) {
        FrameReader raw({.size = Size{width, height}});
        for (const Reading& reading :
             {read_all(raw, pictures[0] + pictures[1] + pictures[2], step),
              read_y4m(y4m(concat("W", width, " H", height), pictures), step)}) {
          EXPECT_TRUE(reading.end);
          EXPECT_EQ(reading.pictures, pictures) << width << "x" << height << " by " << step;
        }
      }
    }
  }
}

TEST(FrameReader, KnowsEveryColourSpace) {
  struct Case {
    std::string_view tag;
    std::string_view format;
    std::size_t bytes;
  };
  for (const Case& c : std::vector<Case>{{"", "i420", 384},
                                         {"C420", "i420", 384},
                                         {"C420jpeg", "i420", 384},
                                         {"C420mpeg2", "i420", 384},
                                         {"C420paldv", "i420", 384},
                                         {"C411", "i411", 384},
                                         {"C422", "i422", 512},
                                         {"C444", "i444", 768},
                                         {"Cmono", "gray", 256},
                                         {"Cmono10", "gray10le", 512},
                                         {"Cmono16", "gray16le", 512},
                                         {"C420p10", "yuv420p10le", 768},
                                         {"C422p12", "yuv422p12le", 1024},
                                         {"C444p16", "yuv444p16le", 1536},
                                         {"XYSCSS=422P10", "yuv422p10le", 1024}}) {
    const std::vector pictures = {noise(c.bytes, 1), noise(c.bytes, 2)};
    const Reading reading = read_y4m(y4m(concat("W16 H16 ", c.tag), pictures));
    EXPECT_EQ(reading.pictures, pictures) << c.tag;
    EXPECT_EQ(reading.format.pixels->name, c.format);
  }
}

TEST(FrameReader, DropsAnAlphaPlane) {
  const std::string picture = noise(48, 1);
  const std::string with_alpha = picture + std::string(16, 'a');
  EXPECT_EQ(read_y4m(y4m("W4 H4 C444alpha", {with_alpha, with_alpha})).pictures,
            std::vector(2, picture));
}

TEST(FrameReader, TakesUnusualHeadersAndMarkers) {
  const std::string picture = noise(384, 1);
  const Reading reading =
      read_y4m(concat("YUV4MPEG2 It A0:0 X", std::string(20000, 'x'), "  H16 F0:1 C420jpeg W16\n",
                      "FRAME Itpp XPTS=1500\n", picture, "FRAME\n", picture));
  ASSERT_EQ(reading.pictures, std::vector(2, picture));
  EXPECT_EQ(reading.format.rate, (Ratio{30, 1}));
  EXPECT_EQ(reading.format.pixel_aspect, (Ratio{1, 1}));
  EXPECT_EQ(reading.format.range, Range::limited) << "420jpeg does not mean full range";
  EXPECT_EQ(reading.stamps[0].pts, 1500);
  EXPECT_EQ(reading.stamps[1].pts, std::nullopt);
}

TEST(FrameReader, CarriesTheHeadersTags) {
  const FrameFormat format =
      read_y4m(y4m("W16 H16 F30000:1001 A32:30 XCOLORRANGE=FULL", {noise(384, 1)})).format;
  EXPECT_EQ(format.rate, (Ratio{30000, 1001}));
  EXPECT_EQ(format.pixel_aspect, (Ratio{16, 15}));
  EXPECT_EQ(format.range, Range::full);
}

TEST(FrameReader, RemovesGStreamersPadding) {
  EXPECT_EQ(gstreamer_padded(noise(614880, 1), 854, 480).size(), 616320U);
  for (const auto [width, height] : {Size{854, 480}, Size{850, 30}, Size{161, 91}, Size{16, 9}}) {
    const std::size_t bytes = i420_bytes(width, height);
    const std::vector pictures = {noise(bytes, 1), noise(bytes, 2)};
    const std::vector padded = {gstreamer_padded(pictures[0], width, height),
                                gstreamer_padded(pictures[1], width, height)};
    const std::string size = concat("W", width, " H", height);
    EXPECT_EQ(read_y4m(y4m("C420 " + size, padded), 1).pictures, pictures) << size;
    EXPECT_EQ(read_y4m(y4m("C420 " + size, {padded[0]})).pictures, std::vector{pictures[0]});
    EXPECT_EQ(read_y4m(y4m(size, padded)).pictures, pictures) << size;
    EXPECT_EQ(read_y4m(y4m("C420 " + size, pictures)).pictures, pictures) << size;
  }
}

TEST(FrameReader, GivesNoShearedPictureForOtherPadding) {
  const Reading reading = read_y4m(y4m("W18 H16", std::vector(3, noise(32 * 24, 1))));
  EXPECT_TRUE(reading.pictures.empty());
  EXPECT_TRUE(fails_with(reading.end, Error::Code::bad_frame, "padding"));
}

TEST(FrameReader, DoesNotHoldAFrameForTheNextMarker) {
  FrameReader reader({});
  EXPECT_EQ(read_all(reader, y4m("W18 H16", {noise(432, 1)}), SIZE_MAX, false).pictures.size(), 1U);
}

TEST(FrameReader, KeepsWholeFramesBeforeAFault) {
  const std::string good = y4m("W16 H16", {noise(384, 1), noise(384, 2)});
  const auto expect = [&](const std::string& rest, Error::Code code, std::string_view words) {
    const Reading reading = read_y4m(good + rest);
    EXPECT_EQ(reading.pictures.size(), 2U);
    EXPECT_TRUE(fails_with(reading.end, code, words));
  };
  expect("FRAMX\n", Error::Code::bad_frame, "frame 3 has no FRAME marker");
  expect("FRAMES\n", Error::Code::bad_frame, "384 bytes");
  expect("FRAME " + std::string(kMaxY4mLine, 'x'), Error::Code::bad_frame, "line feed");
  expect("FRA", Error::Code::cut_frame, "marker");
  expect("FRAME\n", Error::Code::cut_frame, "after 0 of 384");
  expect("FRAME\nabc", Error::Code::cut_frame, "frame 3, after 3 of 384");
}

TEST(FrameReader, NamesWhatIsWrongWithAHeader) {
  using enum Error::Code;
  EXPECT_TRUE(fails_with(read_y4m("").end, bad_header, "empty"));
  EXPECT_TRUE(fails_with(read_y4m("RIFF").end, bad_header, "not Y4M"));
  EXPECT_TRUE(fails_with(read_y4m("YUV4MPEG2 W1").end, bad_header, "ended inside"));
  EXPECT_TRUE(fails_with(read_y4m(y4m("W16", {})).end, bad_header, "no H tag"));
  EXPECT_TRUE(fails_with(read_y4m(y4m("W16 H16 C410", {})).end, bad_header, "'410'"));
  EXPECT_TRUE(fails_with(read_y4m(y4m("W0 H16", {})).end, bad_size, "'W0'"));
  EXPECT_TRUE(fails_with(read_y4m(y4m("W4294967312 H16", {})).end, bad_size, "16384"));
  FrameReader limited({}, {.max_pixels = 255});
  EXPECT_TRUE(fails_with(read_all(limited, y4m("W16 H16", {})).end, bad_size, "limit of 255"));
}

TEST(FrameReader, TakesMemoryAsBytesArriveAndLeavesSomeForRunningStreams) {
  const FrameLimits limits = {.memory = std::make_shared<MemoryBudget>(1000)};
  const InputOptions options = {.size = Size{20, 20}, .pixels = find_pixel_format("gray")};
  const auto feed = [](FrameReader& reader, std::size_t count) {
    reader.commit(fill_space(reader.space(), std::string(count, 'x')));
    return reader.next();
  };
  {
    FrameReader running(options, limits);
    const auto first = feed(running, 400);
    FrameReader newcomer(options, limits);
    ASSERT_TRUE(feed(newcomer, 100));
    EXPECT_EQ(limits.memory->used(), 500U);
    const auto second = feed(running, 400);
    EXPECT_TRUE(*second);
    EXPECT_TRUE(fails_with(feed(newcomer, 1), Error::Code::out_of_memory, "--max-memory"));
  }
  EXPECT_EQ(limits.memory->used(), 0U);
}

TEST(FrameReader, ReadsIntoTheSamePooledFrameAfterARestart) {
  FrameReader reader({.size = Size{640, 480}});
  const auto begin = [&] {
    reader.commit(fill_space(reader.space(), "x"));
    EXPECT_TRUE(reader.next());
    return reader.space()[0];
  };
  const std::span rest = begin();
  EXPECT_EQ(rest.size(), i420_bytes(640, 480) - 1);
  rest[0] = 42;
  reader.commit(rest.size());
  EXPECT_EQ(&(*reader.next())->bytes[1], rest.data());
  reader.restart();
  EXPECT_EQ(begin()[0], 42) << "a new mapping would be zero";
}

}  // namespace
}  // namespace mjpegd
