#include "proto/jpeg_reader.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "encoder/base/text.h"
#include "encoder/jpeg/exif.h"
#include "proto/read_space.h"
#include "tests/support/failure.h"
#include "tests/support/frames.h"

namespace mjpegd {
namespace {

using namespace std::string_literals;
using Jpegs = std::vector<std::string>;

std::string make_jpeg(unsigned seed, Size size = {64, 48}, const Settings& settings = {}) {
  const FrameFormat format = test::format_of("i420", size.width, size.height);
  return std::string(text_of(
      test::reference_outcome(test::make_frame(format, test::Picture::noise, seed), settings)));
}

std::string segment(char marker, const std::string& body) {
  const std::size_t length = body.size() + 2;
  return std::string{'\xFF', marker, static_cast<char>(length >> 8), static_cast<char>(length)} +
         body;
}

std::string with_segment(const std::string& jpeg, const std::string& added) {
  return jpeg.substr(0, 2) + added + jpeg.substr(2);
}

std::string without_huffman_tables(std::string jpeg) {
  for (std::size_t at = 2; jpeg[at + 1] != '\xDA';) {
    const std::size_t length = 2 + 256 * bytes_of(jpeg)[at + 2] + bytes_of(jpeg)[at + 3];
    if (jpeg[at + 1] == '\xC4') {
      jpeg.erase(at, length);
    } else {
      at += length;
    }
  }
  return jpeg;
}

std::string tiff_with_orientation(char value, bool big_endian) {
  return big_endian ? "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + value + "\0\0\0\0\0\0"s
                    : "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + value + "\0\0\0\0\0\0\0"s;
}

struct FoundJpegs {
  Jpegs jpegs;
  std::vector<FrameFormat> formats;
  std::vector<Error> dropped;
  Result<> end;
};

FoundJpegs find_jpegs(std::string_view input, std::size_t piece = SIZE_MAX,
                      const FrameLimits& limits = {}) {
  JpegReader reader({}, limits);
  FoundJpegs found;
  for (bool ended = false;;) {
    const Result<std::shared_ptr<Frame>> frame = reader.next();
    if (!frame && frame.error().one_frame) {
      found.dropped.push_back(frame.error());
    } else if (frame && *frame) {
      found.jpegs.emplace_back(text_of((*frame)->bytes));
      found.formats.push_back((*frame)->format);
    } else if (!frame || ended) {
      if (!frame) found.end = frame.error();
      return found;
    } else {
      const std::size_t count = fill_space({reader.space(), {}}, input.substr(0, piece));
      reader.commit(count);
      input.remove_prefix(count);
      ended = count == 0;
    }
  }
}

TEST(JpegReader, FindsJpegsInAnyWrappingAndPiecesOfAnySize) {
  const Jpegs jpegs = {make_jpeg(1), make_jpeg(2), make_jpeg(3)};
  for (const std::string& between :
       {""s, "\0\0\0\0"s, "\xFF\xFF\xFF"s, "\xFF\xD8\xFF"s, "\r\n--b\r\n--b\r\n\r\n"s,
        "\n--b\nContent-Type: text/plain\nContent-Length: 7\n\n"s}) {
    std::string input;
    for (const std::string& jpeg : jpegs) input.append(between).append(jpeg);
    for (const std::size_t piece : {1, 2, 3, 1000, 1 << 20}) {
      const FoundJpegs found = find_jpegs(input, piece);
      EXPECT_TRUE(found.jpegs == jpegs) << quote(between) << " in pieces of " << piece;
      EXPECT_TRUE(found.dropped.empty() && found.end) << quote(between);
    }
  }
}

TEST(JpegReader, AJpegCutAtAnyByteIsDroppedAndTheRestGoOn) {
  const std::string whole = make_jpeg(1);
  const std::string thumbnail = segment('\xE1', "Exif\0\0"s + make_jpeg(3, {8, 8}));
  const std::string victim = with_segment(make_jpeg(4), thumbnail);
  const std::size_t coded_data = victim.rfind("\xFF\xDA") + 14;
  std::size_t clean = 0;
  for (std::size_t length = 1; length < victim.size() - 2; ++length) {
    const FoundJpegs found = find_jpegs(concat(whole, victim.substr(0, length), whole, whole));
    ASSERT_GE(found.jpegs.size(), 2U) << length;
    EXPECT_TRUE(found.jpegs.back() == whole) << length;
    for (const FrameFormat& format : found.formats) EXPECT_EQ(format.width, 64) << length;
    // By chance, a cut segment may seem to end just where one of the next JPEG's starts.
    const bool costs_only_itself = found.jpegs == Jpegs(3, whole) && found.dropped.size() == 1;
    EXPECT_TRUE(costs_only_itself || length < coded_data) << length;
    if (costs_only_itself && length < coded_data) ++clean;
  }
  EXPECT_GT(clean, coded_data * 9 / 10);
}

const std::string kBoundary = "\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n";

std::string without_end(const std::string& jpeg) { return jpeg.substr(0, jpeg.size() - 2); }

TEST(JpegReader, AJpegWithAllItsBlocksIsMendedWhateverFollowsThem) {
  for (const Settings& settings :
       {Settings{}, Settings{.quality = 100, .restart = 5}, Settings{.coding = Coding::compact},
        Settings{.sampling = Sampling::gray}}) {
    const Jpegs jpegs = {make_jpeg(1, {70, 50}, settings), make_jpeg(2, {70, 50}, settings)};
    for (const std::string& end :
         {""s, "\xFF"s, kBoundary, "\xFF" + kBoundary, std::string(99, 0),
          segment('\xDC', "\0\x32"s) + "\xFF\xD9", segment('\xFE', "a comment") + "\xFF\xD9"}) {
      for (const std::size_t piece : {1, 7, 1 << 20}) {
        const FoundJpegs found =
            find_jpegs(concat(without_end(jpegs[0]), end, without_end(jpegs[1]), end), piece);
        EXPECT_TRUE(found.jpegs == jpegs) << quote(end) << " in pieces of " << piece;
        EXPECT_TRUE(found.dropped.empty());
      }
    }
  }
}

TEST(JpegReader, WhatFollowsACutJpegDoesNotCompleteIt) {
  const std::string whole = make_jpeg(1);
  for (const std::string& after : {kBoundary, kBoundary.substr(2), std::string(999, 0)}) {
    // One byte of anything may end the last two blocks, so a cut within those can't be seen.
    for (std::size_t lost = 120; lost < 400; ++lost) {
      const FoundJpegs found = find_jpegs(
          concat(without_end(whole), after, whole.substr(0, whole.size() - lost), after), 64);
      EXPECT_TRUE(found.jpegs == Jpegs{whole}) << lost << " before " << quote(after);
    }
  }
}

TEST(JpegReader, ACameraWithoutEndMarkersDoesNotWaitForItsNextFrame) {
  JpegReader reader({}, {});
  const std::string jpeg = make_jpeg(1);
  reader.commit(fill_space({reader.space(), {}}, without_end(jpeg) + without_end(jpeg)));
  for (int i = 0; i < 2; ++i) {
    const Result<std::shared_ptr<Frame>> frame = reader.next();
    ASSERT_TRUE(frame && *frame);
    EXPECT_TRUE(text_of((*frame)->bytes) == jpeg);
  }
}

TEST(JpegReader, AMalformedSecondScanDoesNotCompleteTheFirst) {
  const std::string whole = make_jpeg(1);
  const std::string luma_only = segment('\xDA', "\1\1\0\2\x80\3"s) + std::string(200, 0);
  const FoundJpegs found = find_jpegs(whole.substr(0, whole.find("\xFF\xDA")) + luma_only +
                                      segment('\xDA', "\3\2\x11\3\x11\x09\x11\0\x3F\0"s));
  EXPECT_TRUE(found.jpegs.empty());
  EXPECT_EQ(found.dropped.size(), 1U);
}

TEST(JpegReader, QuirksOfTheHeaderAreMended) {
  const std::string whole = make_jpeg(1);
  const auto changed = [&](std::size_t at, std::size_t count, const std::string& with) {
    return std::string(whole).replace(at, count, with);
  };
  const std::size_t tables = whole.find("\xFF\xDB");
  const std::string thumbnail = segment('\xE1', "Exif\0\0"s + make_jpeg(2, {8, 8}));
  for (const std::string& odd :
       {changed(tables, 0, "\xFF\0\xFF\0"s), changed(tables, 0, std::string(5000, 'x')),
        changed(tables, 0, thumbnail + "stray"), changed(11, 1, "\2"), changed(14, 2, "\0\x48"s),
        changed(whole.find("\xFF\xDA") + 12, 1, "\0"s),
        changed(tables, 0, segment('\xEE', "Adobe\0\x64\0\0\0\0\2"s))}) {
    const FoundJpegs found = find_jpegs(odd);
    ASSERT_TRUE(found.jpegs == Jpegs{whole}) << quote(odd);
    EXPECT_EQ(found.formats[0].jpeg, Jpeg::passable);
  }
}

TEST(JpegReader, APhotographsFurtherPicturesAreNoFrames) {
  const std::string index = "MPF\0MM\0*\0\0\0\x08\0\x01\xB0\x01\0\x04\0\0\0\x01\0\0\0\x02\0\0\0\0"s;
  const Jpegs plain = {make_jpeg(1), make_jpeg(2)};
  const std::string photo = with_segment(plain[0], segment('\xE2', index));
  EXPECT_TRUE(find_jpegs(photo + make_jpeg(3) + plain[1]).jpegs == plain);
  // Some cameras announce pictures that they leave out.
  EXPECT_TRUE(find_jpegs(photo + kBoundary + plain[1]).jpegs == plain);
  EXPECT_EQ(find_jpegs(photo + photo + photo).jpegs.size(), 3U);
}

TEST(JpegReader, JoinsFieldsButNotFramesThatAreAllTaggedAsOne) {
  const std::string top = with_segment(make_jpeg(1), segment('\xE0', "AVI1\1"));
  const std::string bottom = with_segment(make_jpeg(2), segment('\xE0', "AVI1\2"));
  const FoundJpegs found = find_jpegs(concat(top, bottom, top, top, bottom), 100);
  ASSERT_EQ(found.formats.size(), 2U);
  EXPECT_EQ(found.dropped.size(), 1U);
  EXPECT_EQ(found.formats[1].height, 96);
  EXPECT_EQ(found.formats[1].interlacing, Interlacing::top_field_first);
  const FoundJpegs torn = find_jpegs(concat(top, bottom.substr(0, 900), top, bottom, bottom));
  ASSERT_EQ(torn.formats.size(), 1U);
  EXPECT_EQ(torn.formats[0].height, 96);
  EXPECT_EQ(torn.dropped.size(), 2U);
  EXPECT_TRUE(find_jpegs(concat(top, top, top)).jpegs == Jpegs(3, make_jpeg(1)));
}

TEST(JpegReader, AddsMissingTablesAndRemovesMetadata) {
  const std::string whole = make_jpeg(1);
  const std::string bare = without_huffman_tables(whole);
  const std::string thumbnail = segment('\xE1', "Exif\0\0"s + make_jpeg(2, {8, 8}));
  const FoundJpegs found =
      find_jpegs(with_segment(whole, thumbnail + segment('\xFE', "a comment")) + bare);
  ASSERT_EQ(found.jpegs.size(), 2U);
  EXPECT_TRUE(found.jpegs[0] == whole);
  EXPECT_TRUE(without_huffman_tables(found.jpegs[1]) == bare);
  JpegScanner scanner;
  ASSERT_EQ(scanner.scan(found.jpegs[1]), JpegScanner::Progress::whole);
  EXPECT_EQ(scanner.info().has_huffman_table, (std::array{true, true, true, true}));
  EXPECT_TRUE(scanner.info().fits_rtp());
}

TEST(JpegReader, RestartMarkersShowALostPart) {
  std::string jpeg = make_jpeg(1, {64, 48}, {.restart = 1});
  EXPECT_EQ(find_jpegs(jpeg).jpegs.size(), 1U);
  const std::size_t from = jpeg.find("\xFF\xD1");
  jpeg.erase(from, jpeg.find("\xFF\xD3") - from);
  const FoundJpegs found = find_jpegs(jpeg);
  ASSERT_EQ(found.dropped.size(), 1U);
  EXPECT_TRUE(fails_with(Result<>(found.dropped[0]), Error::Code::bad_frame, "lost a part"));
}

TEST(JpegReader, DropsWhatHasTooManyPixelsAndGoesOn) {
  const std::string small = make_jpeg(1, {16, 16});
  const FoundJpegs found = find_jpegs(make_jpeg(2) + small, SIZE_MAX, {.max_pixels = 1000});
  EXPECT_TRUE(found.jpegs == Jpegs{small});
  ASSERT_EQ(found.dropped.size(), 1U);
  EXPECT_EQ(found.dropped[0].code, Error::Code::bad_size);
}

TEST(JpegReader, SaysSoIfThereIsNoJpeg) {
  EXPECT_TRUE(fails_with(find_jpegs("--b\r\n\r\ntext").end, Error::Code::bad_header, "no JPEG"));
}

TEST(JpegReader, OnlyAnUprightJpegMayPass) {
  for (char value = 0; value <= 9; ++value) {
    const std::string exif = segment('\xE1', "Exif\0\0"s + tiff_with_orientation(value, true));
    const FoundJpegs found = find_jpegs(with_segment(make_jpeg(1), exif));
    ASSERT_EQ(found.formats.size(), 1U);
    EXPECT_EQ(found.formats[0].jpeg == Jpeg::passable, value < 2 || value > 8) << int{value};
  }
}

TEST(Exif, IsReadInEitherByteOrderAndIgnoredWhenCut) {
  for (const bool big_endian : {false, true}) {
    const std::string tiff = tiff_with_orientation(6, big_endian);
    EXPECT_EQ(exif_orientation(tiff), (Orientation{.degrees = 90}));
    for (std::size_t length = 0; length < 20; ++length)
      EXPECT_EQ(exif_orientation(tiff.substr(0, length)), Orientation{});
  }
}

}  // namespace
}  // namespace mjpegd
