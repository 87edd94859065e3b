#include "engine/keys/recipe_patch.h"

#include "tests/support/failure.h"

namespace mjpegd {
namespace {

Result<Options> options_of(std::string_view words) {
  const Result<RecipePatch> patch = RecipePatch::parse(split_fields(words));
  if (!patch) return patch.error();
  return patch->options();
}

InputFormat resolved(std::string_view words, const InputOptions& tags = {}) {
  return *resolve_input(options_of(words)->input, tags);
}

TEST(Options, ReadsBackWhatItShows) {
  const std::string input =
      " size=1920x1080 format=nv12 stride=2048 plane_height=1088 bands=3 rate=30000/1001 "
      "pixel_aspect=4/3 range=limited matrix=2020 markers=on orientation=ignore tonemap=off "
      "swap_rgb=on";
  const std::string output =
      " quality=7 coding=compact bitrate=800000 max_bytes=1500 sampling=444 restart=9 fps=1/60 "
      "idle_fps=1/2 hold=on "
      "crop=64x32+8+0 width=10 height=20 fit=cover square_pixels=on rotate=270 flip=hv clock=on "
      "caption=A%20b%25 "
      "mask=1x2+3+4,5x6+7+8 denoise=2.5 denoiser=wavelet "
      "stabilize=on deinterlace=on levels=5-900 passthrough=on codec=j2k lossless=on klt=on";
  const Options options = *options_of(input + output);
  EXPECT_EQ(join_fields(show_options(options.input)), input);
  EXPECT_EQ(join_fields(show_options(options.output)), output);
  EXPECT_EQ(split_fields(input + output +
                         " adapt=on meta=on delta=on stale=on playback_rate=5"
                         " when=motion before=2 after=1")
                .size(),
            option_table().size());
}

TEST(Options, TakesEverySpelling) {
  const Options options =
      *options_of("max-bytes=150K bitrate=2.5m coding=COMPACT format=YUY2 size=4X2");
  EXPECT_EQ(options.output.settings.max_bytes, 150'000);
  EXPECT_EQ(options.output.settings.bitrate, 2'500'000);
  EXPECT_EQ(options.output.settings.coding, Coding::compact);
  EXPECT_EQ(options.input.pixels->name, "yuyv");
  EXPECT_EQ(options_of("rate=29.97")->input.rate, (Ratio{30000, 1001}));
  EXPECT_EQ(options_of("rate=12.5")->input.rate, (Ratio{25, 2}));
}

TEST(Options, OffClearsAKey) {
  const Options options =
      *options_of("bitrate=1M size=4x4 range=full bitrate=off size=off range=auto");
  EXPECT_EQ(options.output, Recipe{});
  EXPECT_EQ(join_fields(show_options(options.input)), "");
}

TEST(Options, RefusesBadValuesAndNamesTheGoodOnes) {
  for (const Field& field : split_fields(
           "quality=0 quality=101 quality=off quality=9x quality= size=0x0 size=16 size=16x16x16 "
           "size=4294967312x16 size=16385x1 format=png stride=-1 rate=0 rate=1/0 rate=nan "
           "rate=inf "
           "rate=-5 range=tv matrix=240 bitrate=k bitrate=1e3 bitrate=-1M bitrate=2000G "
           "sampling=411 restart=65280 pixel_aspect=0:0 fps=0 crop=4x4 crop=4x4+-1+0 "
           "width=0 height=16385 rotate=45 flip=x clock=2 levels=9-9 levels=5 orientation=90 "
           "tonemap=on")) {
    EXPECT_TRUE(fails_with(RecipePatch::parse({field}), Error::Code::bad_option,
                           find_option(field.key)->values))
        << field.key << "=" << field.value;
  }
}

TEST(Options, OnlyAViewerCanGiveAViewersKey) {
  EXPECT_TRUE(fails_with(options_of("adapt=on"), Error::Code::bad_option, "belongs to a viewer"));
  EXPECT_TRUE(read_options_of(Option::Side::viewer, split_fields("t=1 quality=5 adapt=ON"))->adapt);
  EXPECT_TRUE(fails_with(read_options_of(Option::Side::viewer, {{"adapt", "2"}}),
                         Error::Code::bad_option, "on or off"));
}

TEST(Options, HintsAtAMisspeltKey) {
  EXPECT_TRUE(fails_with(options_of("qualty=3"), Error::Code::bad_option, "did you mean quality?"));
  EXPECT_TRUE(fails_with(options_of("elephant=3"), Error::Code::bad_option, "one of size format"));
}

TEST(Options, EqualChangesAreSpeltAlike) {
  const auto spelt = [](std::string_view words) {
    return join_fields(RecipePatch::parse_change(split_fields(words))->fields());
  };
  EXPECT_EQ(spelt("clock max-bytes=1K quality=3 quality=09"), " quality=9 max_bytes=1000 clock=on");
  EXPECT_EQ(spelt("height=5"), " width=off height=5");
  EXPECT_TRUE(fails_with(RecipePatch::parse_change({{"range", "full"}}), Error::Code::bad_option,
                         "producer"));
}

TEST(RecipePatch, ANewCodecClearsOnlyTheKeysOfTheOldOne) {
  const Recipe jpeg = options_of("quality=5 coding=compact restart=2 width=8")->output;
  RecipePatch patch;
  EXPECT_EQ(patch.set(&Settings::codec, Codec::jpeg).over(jpeg), jpeg);
  EXPECT_EQ(patch.set(&Settings::codec, Codec::j2k).over(jpeg),
            options_of("codec=j2k quality=5 width=8")->output);
}

TEST(RecipePatch, AutoTakesAKeyBackAndErasingLeavesItToOthers) {
  const Recipe given = options_of("quality=5")->output;
  RecipePatch patch = *RecipePatch::parse(split_fields("quality=7 quality=auto"));
  EXPECT_EQ(patch.over(given), Recipe());
  EXPECT_EQ(join_fields(patch.fields()), " quality=auto");
  patch.erase(&Settings::quality);
  EXPECT_EQ(patch, RecipePatch());
  EXPECT_EQ(patch.over(given), given);
}

TEST(Reshaping, KeepsTheShapeAndTheChromaGrid) {
  const auto plan = [](std::string_view words) {
    return geometry_of(options_of(words)->output.reshaping, resolved("size=1920x1080").format);
  };
  EXPECT_EQ(plan("width=640")->output, (Size{640, 360}));
  EXPECT_EQ(plan("height=540 rotate=90")->output, (Size{540, 960}));
  EXPECT_EQ(plan("width=1")->output, (Size{1, 1}));
  EXPECT_EQ(plan("crop=101x51+3+5")->window, (Rectangle{{101, 51}, 2, 4}));
  EXPECT_TRUE(fails_with(plan("crop=1920x10+1+0"), Error::Code::bad_option, "within 1920x1080"));
  EXPECT_TRUE(fails_with(plan("height=16384"), Error::Code::bad_size, "16384"));
}

TEST(Reshaping, GivesSquarePixelsUnlessBothSidesAreStretched) {
  const auto plan = [](const std::string& words) {
    return *geometry_of(options_of(words + " square_pixels")->output.reshaping,
                        resolved("size=720x576 pixel_aspect=64/45").format);
  };
  for (const auto& [words, size] : {std::pair("", Size{1024, 576}),
                                    {"width=320", {320, 180}},
                                    {"height=90 rotate=90", {90, 160}},
                                    {"width=320 height=320 fit=contain", {320, 180}},
                                    {"width=320 height=320 fit=cover", {320, 320}}}) {
    EXPECT_EQ(plan(words).output, size) << words;
    EXPECT_EQ(plan(words).pixel_aspect, Ratio{}) << words;
  }
  EXPECT_EQ(plan("width=320 height=320 fit=cover").window.size, (Size{405, 576}));
  EXPECT_EQ(plan("width=320 height=320").pixel_aspect, (Ratio{16, 9}));
  EXPECT_FALSE(plan("width=1024").enlarges());
  EXPECT_TRUE(plan("width=1025").enlarges());
}

TEST(Options, AHintListsOnlyKeysThatAreTaken) {
  const std::string hint = options_of("zzzzzz=1").error().message;
  EXPECT_NE(hint.find("quality"), std::string::npos);
  EXPECT_EQ(hint.find("playback_rate"), std::string::npos);
}

TEST(InputFormat, GuessesWhatNobodySaid) {
  const auto colours = [](std::string_view words) {
    const InputFormat input = resolved(words);
    const std::string line = describe(input.format, input.guessed);
    return line.substr(line.find("range="));
  };
  EXPECT_EQ(colours("size=1280x720"), "range=limited matrix=709 (range and matrix guessed)");
  EXPECT_EQ(colours("size=1280x719"), "range=limited matrix=601 (range and matrix guessed)");
  EXPECT_EQ(colours("size=1280x720 range=full"), "range=full matrix=601 (matrix guessed)");
  EXPECT_EQ(colours("size=1280x720 format=yuvj420p"), "range=full matrix=601 (matrix guessed)");
  EXPECT_EQ(colours("size=1280x720 format=gray"), "range=full matrix=601 (range guessed)");
  EXPECT_EQ(colours("size=8x8 range=limited matrix=2020"), "range=limited matrix=2020");
}

TEST(InputFormat, TheUserOverridesTagsButNotTheShape) {
  const InputOptions tags = options_of("size=8x8 format=i444 rate=50 range=full matrix=709")->input;
  const FrameFormat format = resolved("format=nv12 rate=25 range=limited", tags).format;
  EXPECT_EQ(format.pixels->name, "i444");
  EXPECT_EQ(format.rate, (Ratio{25, 1}));
  EXPECT_EQ(format.range, Range::limited);
  EXPECT_EQ(format.matrix, Matrix::bt709);
}

}  // namespace
}  // namespace mjpegd
