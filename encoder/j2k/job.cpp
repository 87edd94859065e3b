#include "encoder/j2k/job.h"

#include <bit>

#include "encoder/j2k/markers.h"
#include "encoder/j2k/rate_control.h"

namespace mjpegd::j2k {
namespace {

template <class T>
Transfer sending(const std::vector<T>& from, const T* to) {
  return {const_cast<T*>(to), from.data(), from.size() * sizeof(T)};
}

template <class T>
Transfer fetching(const T* from, std::size_t count, std::vector<T>& to) {
  to.resize(count);
  return {to.data(), from, count * sizeof(T)};
}

}  // namespace

Job::Job(std::shared_ptr<const Frame> frame, const Settings& settings, BufferPool& packets,
         Priority priority)
    : frame_(std::move(frame)),
      settings_(settings),
      packets_(packets),
      priority_(priority),
      layout_(frame_->format, settings),
      most_bytes_(settings.lossless ? std::nullopt : most_bytes(settings, frame_->format.rate)) {}

std::size_t Job::workspace_bytes() const {
  Arena counter;
  std::ignore = Placement(*frame_, layout_, frame_->bytes.data(), counter);
  return counter.used();
}

Round Job::begin(const std::uint8_t* pixels, std::uint8_t* workspace) {
  Arena arena(workspace);
  const Placement& placement = placement_.emplace(*frame_, layout_, pixels, arena);
  if (!layout_.eigen_bands) return transform();
  const std::size_t bands = layout_.components;
  return {.stages = {{placement.sampling}, {placement.summing}},
          .downloads = {fetching(placement.summing.sums, bands * (bands + 1), sums_)}};
}

std::optional<Round> Job::next() {
  if (done_ == Done::sums) {
    matrix_ =
        klt_.emplace(layout_.components, sums_, placement_->sampling.picks.size.width).matrix();
    return transform();
  }
  if (done_ == Done::survey) {
    placement_->coding.skipped_planes = planes_to_skip(layout_, magnitudes_, budget());
    return code();
  }
  return done_ == Done::coding ? choose_passes() : std::nullopt;
}

Round Job::transform() {
  Placement& placement = *placement_;
  placement.coding.measures = most_bytes_.has_value();
  Round round{.uploads = {sending(placement.blocks, placement.coding.blocks),
                          {const_cast<CoderTables*>(placement.coding.tables), &coder_tables(),
                           sizeof(CoderTables)}},
              .stages = placement.transforms};
  if (klt_) round.uploads.push_back(sending(matrix_, placement.matrix));
  if (!most_bytes_) return code(std::move(round));
  done_ = Done::survey;
  round.stages.push_back({placement.survey});
  round.downloads = {fetching(placement.survey.magnitudes, layout_.blocks(), magnitudes_)};
  return round;
}

Round Job::code(Round round) {
  done_ = Done::coding;
  round.stages.push_back({placement_->coding});
  round.downloads = {fetching(placement_->coding.coded, layout_.blocks(), coded_)};
  return round;
}

std::optional<Round> Job::choose_passes() {
  if (std::ranges::count(coded_, CodedBlock::kOverflow, &CodedBlock::passes) > 0) {
    result_ = Error{Error::Code::does_not_fit,
                    "a frame's code is half as large again as its samples: lower the quality"};
    return {};
  }
  if (!most_bytes_) return join(keep_all(coded_));
  if (int& skipped = placement_->coding.skipped_planes;
      skipped > 0 && !coded_enough(coded_, budget())) {
    skipped = std::exchange(recoded_, true) ? 0 : skipped - 1;
    return code();
  }
  return join(keep_best(layout_, coded_, budget()));
}

std::optional<Round> Job::join(const std::vector<Kept>& kept) {
  done_ = Done::joining;
  const PacketHeaders headers(layout_, kept);
  const std::string header = make_header(layout_, klt_, headers.total);
  const std::size_t bytes = header.size() + headers.total + kEndOfCodestream.size();
  if (settings_.max_bytes > 0 && most_bytes_ && std::cmp_greater(bytes, settings_.max_bytes)) {
    result_ = too_large(bytes, settings_);
    return {};
  }
  if (klt_ && most_bytes_ && budget() < headers.total) {
    result_ = Error{
        Error::Code::does_not_fit,
        "klt's matrix takes all of a frame's share of the bitrate: raise that, or leave klt out"};
    return {};
  }
  const auto acquired = packets_.acquire(std::bit_ceil(bytes), bytes, priority_);
  if (!acquired) {
    result_ = acquired.error();
    return {};
  }
  const std::shared_ptr<Buffer>& buffer = *acquired;
  result_ = Packet{frame_->stamp, layout_.quality, {buffer->data(), bytes},
                   buffer,        frame_->format,  Codec::j2k};

  starts_ = {0};
  for (const Kept& block : kept) starts_.push_back(starts_.back() + block.bytes);
  const JoinCodes& joining = placement_->joining;
  Round round{.uploads = {sending(starts_, joining.starts)}, .stages = {{joining}}};
  std::uint8_t* out = std::ranges::copy(header, buffer->data()).out;
  PacketHeaders::End last = {0, 0};
  for (const PacketHeaders::End& end : headers.ends) {
    out = std::copy_n(&headers.bytes[last.byte], end.byte - last.byte, out);
    const std::size_t length = starts_[end.block] - starts_[last.block];
    if (length > 0) round.downloads.push_back({out, joining.out + starts_[last.block], length});
    out += length;
    last = end;
  }
  std::ranges::copy(kEndOfCodestream, out);
  return round;
}

std::int64_t Job::budget() const {
  return *most_bytes_ - std::ssize(make_header(layout_, klt_, 0)) - std::ssize(kEndOfCodestream);
}

}  // namespace mjpegd::j2k
