#include "proto/jpeg_patch.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string>

#include "encoder/base/invariant.h"
#include "encoder/jpeg/markers.h"

namespace mjpegd::jpeg_patch {
namespace {

constexpr std::size_t kNumberBytes = 4;
constexpr std::size_t kRecordHead = 3 * kNumberBytes;

std::size_t common_start(Bytes one, Bytes other) {
  // memcmp is many times faster than mismatch, but does not say where the difference is.
  const std::size_t most = std::min(one.size(), other.size());
  std::size_t same = 0;
  for (const std::size_t step : {1024, 32, 1}) {
    while (same + step <= most && std::memcmp(&one[same], &other[same], step) == 0) same += step;
  }
  return same;
}

/// How many bytes come before the next restart marker, or before the end if there is none.
std::size_t rest_of_interval(Bytes bytes) {
  for (std::size_t at = 0; at + 1 < bytes.size(); ++at) {
    const void* found = std::memchr(&bytes[at], 0xFF, bytes.size() - 1 - at);
    if (found == nullptr) break;
    at = static_cast<const std::uint8_t*>(found) - bytes.data();
    if (bytes[at + 1] >= jpeg::rst0 && bytes[at + 1] <= jpeg::rst7) return at;
  }
  return bytes.size();
}

std::uint8_t* put_number(std::size_t number, std::uint8_t* to) {
  for (std::size_t byte = 0; byte < kNumberBytes; ++byte)
    *to++ = static_cast<std::uint8_t>(number >> (8 * byte));
  return to;
}

std::size_t number_at(Bytes record, std::size_t index) {
  std::size_t number = 0;
  for (std::size_t byte = 0; byte < kNumberBytes; ++byte)
    number |= std::size_t{record[index * kNumberBytes + byte]} << (8 * byte);
  return number;
}

Error bad_patch(const std::string& fault) { return {Error::Code::io, "a patch " + fault}; }

/// Gives `use` the pieces of the new JPEG, in order.
Result<> for_each_piece(Bytes older, Bytes patch, const auto& use) {
  if (!is_patch(patch)) return bad_patch("does not begin with a zero byte");
  for (patch = patch.subspan(sizeof kMark); !patch.empty();) {
    if (patch.size() < kRecordHead || patch.size() - kRecordHead < number_at(patch, 2))
      return bad_patch("is cut short");
    const std::size_t keep = number_at(patch, 0);
    const std::size_t skip = number_at(patch, 1);
    const Bytes add = patch.subspan(kRecordHead, number_at(patch, 2));
    if (keep > older.size() || skip > older.size() - keep)
      return bad_patch("reaches beyond the end of the JPEG before it");
    use(older.first(keep));
    use(add);
    older = older.subspan(keep + skip);
    patch = patch.subspan(kRecordHead + add.size());
  }
  use(older);
  return {};
}

}  // namespace

std::optional<Difference> Difference::between(Bytes older, Bytes newer) {
  if (std::max(older.size(), newer.size()) > std::numeric_limits<std::uint32_t>::max()) return {};
  const std::size_t most = newer.size() - newer.size() / 16;
  Difference difference;
  while (difference.patch_size_ < most) {
    std::size_t keep = common_start(older, newer);
    if (keep == older.size() && keep == newer.size()) return difference;
    // That FF may begin a marker in one of them, and the search for it must not start inside it.
    if (keep > 0 && newer[keep - 1] == 0xFF) --keep;
    older = older.subspan(keep);
    newer = newer.subspan(keep);

    // Both have passed equally many markers, so they are in step again at the next one.
    std::size_t skip = rest_of_interval(older);
    std::size_t add = rest_of_interval(newer);
    if (skip == 0 && add == 0) {
      // The markers themselves differ, or one JPEG has ended where the other has a marker.
      skip = older.empty() ? 0 : 1;
      add = newer.empty() ? 0 : 1;
    }
    difference.append({keep, skip, newer.first(add)});
    older = older.subspan(skip);
    newer = newer.subspan(add);
  }
  return {};
}

void Difference::append(const Record& record) {
  if (records_.empty() || record.keep > kRecordHead) {
    records_.push_back(record);
    patch_size_ += kRecordHead + record.add.size();
    return;
  }
  // To send so few equal bytes again costs less than a new record would.
  Record& last = records_.back();
  last.skip += record.keep + record.skip;
  last.add = {last.add.data(), last.add.size() + record.keep + record.add.size()};
  patch_size_ += record.keep + record.add.size();
}

void Difference::write_patch(std::uint8_t* to) const {
  *to++ = kMark;
  for (const auto& [keep, skip, add] : records_) {
    for (const std::size_t number : {keep, skip, add.size()}) to = put_number(number, to);
    to = std::ranges::copy(add, to).out;
  }
}

Result<std::size_t> patched_size(Bytes older, Bytes patch) {
  std::size_t size = 0;
  TRY(for_each_piece(older, patch, [&](Bytes piece) { size += piece.size(); }));
  return size;
}

void apply(Bytes older, Bytes patch, std::uint8_t* to) {
  const Result<> applied =
      for_each_piece(older, patch, [&](Bytes piece) { to = std::ranges::copy(piece, to).out; });
  invariant(static_cast<bool>(applied), "a patch is checked before it is applied");
}

}  // namespace mjpegd::jpeg_patch
