#include "server/recordings/track.h"

#include <algorithm>

#include "engine/period.h"
#include "server/files/disk.h"

namespace mjpegd {
namespace {

using Found = std::optional<RecordedFrame>;

/// A still whose name is taken gets the next free millisecond, so it can be older than its name.
constexpr std::chrono::milliseconds kNameLateBy{20};
constexpr std::chrono::seconds kShortestGap{2};
constexpr int kPeriodsInAGap = 2;
constexpr std::size_t kMostStillsInASpan = 1000;

}  // namespace

Result<bool> TrackReader::open(const SegmentName& name) {
  if (!file_ || file_->name() != name) {
    file_.reset();
    file_ = TRY(SegmentFile::open(*track_.recording, name, limits_));
  }
  return file_ != nullptr;
}

Result<Found> TrackReader::find(Seek seek, WallTime time, const Recipe& streams) {
  TRY(track_.recording->refresh());
  if (seek != Seek::after) return last_by(time, seek == Seek::latest, slowest_period(streams));
  if (coming_ && time >= coming_after_ && time < coming_->packet.stamp.arrival) return coming_;
  coming_.reset();
  coming_ = TRY(first_after(time));
  coming_after_ = time;
  return coming_;
}

Result<Found> TrackReader::first_after(WallTime time) {
  const Recording& recording = *track_.recording;
  std::optional<SegmentName> name = recording.last_begun_by(time);
  // The file before may have frames of the same millisecond.
  if (name && time - name->time() < std::chrono::milliseconds(1) &&
      !(file_ && file_->name() == *name))
    name = recording.before(*name);
  if (!name) name = recording.after({});
  while (name) {
    // This is asked first, since a segment may get its last frames while it is being searched.
    std::optional<SegmentName> next = recording.after(*name);
    const bool opened = TRY(open(*name));
    const std::size_t first = opened ? TRY(file_->first_after(time)) : 0;
    for (std::size_t i = first; opened && i < file_->frames(); ++i) {
      Found frame = TRY(file_->read(i));
      if (frame && frame->packet.stamp.arrival > time) return frame;
    }
    name = std::move(next);
  }
  return Found();
}

Result<Found> TrackReader::last_by(WallTime time, bool over_gaps, Duration period) {
  const Recording& recording = *track_.recording;
  const WallTime latest_name = recording.holds_stills() ? time + kNameLateBy : time;
  for (std::optional<SegmentName> name = recording.last_begun_by(latest_name); name;
       name = recording.before(*name)) {
    const bool opened = TRY(open(*name));
    const std::size_t later = opened ? TRY(file_->first_after(time)) : 0;
    for (std::size_t i = later; i > 0; --i) {
      Found frame = TRY(file_->read(i - 1));
      if (!frame) continue;
      const WallTime arrival = frame->packet.stamp.arrival;
      const Duration spacing = i > 1 ? (arrival - name->time()) / std::int64_t(i - 1) : Duration();
      const bool stands =
          i < file_->frames() || time - arrival <= hold_after(*name, std::max(period, spacing));
      return over_gaps || stands ? frame : Found();
    }
    if (!over_gaps && name->time() < time - kShortestGap) break;
  }
  return Found();
}

TrackReader::Duration TrackReader::hold_after(const SegmentName& name, Duration period) const {
  const Recording& recording = *track_.recording;
  // Stills show their pace only by their names. Of two steps, one may have been a gap.
  if (const auto second = recording.holds_stills() ? recording.before(name) : std::nullopt) {
    if (const std::optional<SegmentName> third = recording.before(*second))
      period =
          std::max(period, std::min(name.time() - second->time(), second->time() - third->time()));
  }
  constexpr Duration kLongestPeriod = std::chrono::hours(24);
  return std::max<Duration>(kShortestGap, kPeriodsInAGap * std::min(period, kLongestPeriod));
}

TrackReader::Duration TrackReader::slowest_period(const Recipe& streams) const {
  const Recipe recipe = track_.keys.over(streams);
  const std::optional<Ratio> rate = recipe.idle_fps ? recipe.idle_fps : recipe.fps;
  return rate ? std::chrono::duration_cast<Duration>(period_of(*rate)) : Duration();
}

Result<std::optional<Span>> TrackReader::span_of(const SegmentName& name) {
  Recording& recording = *track_.recording;
  const bool is_final = !recording.growing(name) && !recording.holds_stills();
  const std::uint64_t bytes = link_status(recording.path_of(name)).value_or(FileStatus()).size;
  if (const auto known = is_final ? recording.recall(name, bytes) : std::nullopt) return known;
  const bool opened = TRY(open(name));
  std::optional<Span> span;
  if (opened) span = TRY(file_->span());
  if (span) span->bytes = bytes;
  if (span && is_final) recording.remember(name, *span);
  return span;
}

Result<std::optional<Span>> TrackReader::span_of_stills(SegmentName& name, WallTime to,
                                                        Duration period) {
  const Recording& recording = *track_.recording;
  std::optional<Span> span = TRY(span_of(name));
  while (span && span->frames < kMostStillsInASpan) {
    const std::optional<SegmentName> next = recording.after(name);
    if (!next || next->time() > to || next->time() - name.time() > hold_after(name, period)) break;
    const std::optional<FileStatus> status = link_status(recording.path_of(*next));
    if (!status || !status->regular) break;
    name = *next;
    ++span->frames;
    span->bytes += status->size;
  }
  if (!span || span->frames == 1) return span;
  const std::optional<Span> last = TRY(span_of(name));
  span->to = last ? last->to : name.time();
  return span;
}

Result<SpanPage> TrackReader::list(WallTime from, WallTime to, std::size_t limit,
                                   const Recipe& streams,
                                   std::chrono::steady_clock::time_point deadline) {
  Recording& recording = *track_.recording;
  TRY(recording.refresh());
  const Duration period = slowest_period(streams);
  std::optional<SegmentName> name = recording.last_begun_by(from);
  if (!name) name = recording.after({});
  SpanPage page;
  for (std::size_t begun = 0; name && name->time() <= to; name = recording.after(*name)) {
    // A still that is older must not draw the ones after it into a span that begins too early.
    if (recording.holds_stills() && name->time() + std::chrono::milliseconds(1) <= from) continue;
    if (name->time() > from && (begun >= limit || std::chrono::steady_clock::now() > deadline)) {
      page.next = name->time();
      break;
    }
    const std::optional<Span> span =
        TRY(recording.holds_stills() ? span_of_stills(*name, to, period) : span_of(*name));
    if (!span || span->to < from || span->from > to) continue;
    page.spans.push_back(*span);
    if (span->from >= from) ++begun;
  }
  return page;
}

}  // namespace mjpegd
