#include "proto/format_names.h"

#include <algorithm>
#include <span>

namespace mjpegd {
namespace {

struct FormatSignature {
  std::string_view name;
  std::string_view bytes;  ///< A question mark stands for any byte.
};

using std::string_view_literals::operator""sv;

constexpr FormatSignature kPictureSignatures[] = {
    {"PNG", "\x89PNG"},
    {"GIF", "GIF8?a"},
    {"WebP", "RIFF????WEBP"},
    {"Canon CR2", "II*\0????CR"sv},
    {"TIFF", "II*\0"sv},
    {"TIFF", "MM\0*"sv},
    {"BigTIFF", "II+\0"sv},
    {"BigTIFF", "MM\0+"sv},
    {"BMP", "BM????\0\0\0\0"sv},
    {"AVIF", "????ftypavif"},
    {"AVIF", "????ftypavis"},
    {"HEIC", "????ftyphei?"},
    {"HEIC", "????ftyphev?"},
    {"HEIF", "????ftypmif?"},
    {"HEIF", "????ftypmsf1"},
    {"Canon CR3", "????ftypcrx "},
    {"Fujifilm RAF", "FUJIFILMCCD"},
    {"Olympus ORF", "IIRO\b\0"sv},
    {"Panasonic RW2", "IIU\0\x18\0"sv},
    {"JPEG XL", "\0\0\0\fJXL "sv},
    {"JPEG XL", "\xff\n"},
    {"JPEG XR", "II\xbc\1"},
    {"JPEG 2000", "\0\0\0\fjP  "sv},
    {"JPEG 2000", "\xff\x4f\xff\x51"},
    {"OpenEXR", "v/1\1"},
    {"Photoshop PSD", "8BPS"},
    {"GIMP XCF", "gimp xcf"},
    {"QOI", "qoif"},
    {"Netpbm", "P5\n"},
    {"Netpbm", "P6\n"},
    {"SVG", "<svg"},
    {"PDF", "%PDF-"},
    {"PostScript", "%!PS"},
};

constexpr FormatSignature kOtherSignatures[] = {
    {"MP4 or MOV", "????ftyp"},
    {"Matroska or WebM", "\x1a\x45\xdf\xa3"},
    {"AVI", "RIFF????AVI "},
    {"FLV", "FLV\1"},
    {"Ogg", "OggS"},
    {"MPEG-PS", "\0\0\1\xba"sv},
    {"MPEG-TS", "G@\0"sv},
    {"MPEG-TS", "G@\x11"},
    {"NUT", "nut/multi"},
    {"ZIP", "PK\3\4"},
    {"gzip", "\x1f\x8b\b"},
};

std::string_view name_among(std::span<const FormatSignature> known, std::string_view start) {
  const auto fits = [](char wanted, char got) { return wanted == '?' || wanted == got; };
  for (const auto& [name, bytes] : known) {
    if (std::ranges::equal(bytes, start.substr(0, bytes.size()), fits)) return name;
  }
  return {};
}

}  // namespace

std::string_view picture_format_name(std::string_view start) {
  return name_among(kPictureSignatures, start);
}

std::string_view file_format_name(std::string_view start) {
  const std::string_view picture = picture_format_name(start);
  return picture.empty() ? name_among(kOtherSignatures, start) : picture;
}

}  // namespace mjpegd
