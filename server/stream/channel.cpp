#include "server/stream/channel.h"

#include <algorithm>
#include <utility>

#include "encoder/base/invariant.h"

namespace mjpegd {
namespace {

bool is_for(Reader::Kind kind, const Message& message) {
  if (kind == Reader::Kind::output) return message.audience.outputs;
  return kind == Reader::Kind::snapshot ? message.audience.snapshots : message.audience.viewers;
}

bool counts_as_viewer(Reader::Kind kind) {
  return kind == Reader::Kind::viewer || kind == Reader::Kind::snapshot;
}

}  // namespace

Channel::~Channel() { invariant(readers() == 0, "a channel outlives its cursors"); }

void Channel::publish(Message message, Clock::time_point now) {
  invariant(message.packet || !(message.audience.viewers || message.audience.outputs),
            "errors are only for snapshots");
  const std::scoped_lock lock(mutex_);
  invariant(!closed_, "nothing is published in a closed channel");
  entries_.push_back({next_index_, now, std::move(message)});
  ++next_index_;
  // Those that are behind go first, since the ones that were caught up then join that list.
  for (std::list<Cursor*>* list : {&outputs_, &behind_, &caught_up_}) {
    for (auto next = list->begin(); next != list->end();) {
      Cursor& cursor = **next++;
      if (!cursor.may_take(entries_.back())) continue;
      ++cursor.untaken_;
      if (list == &caught_up_) cursor.set_behind_since(now);
    }
  }
  trim_locked(now);
  wake_all();
}

void Channel::expire() {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_)
    entry.message.audience = {.outputs = entry.message.audience.outputs};
  erase_unwanted();
}

void Channel::trim(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  trim_locked(now);
}

void Channel::close() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(closed_, true)) wake_all();
}

void Channel::wake_readers() const {
  const std::scoped_lock lock(mutex_);
  wake_all();
}

void Channel::tell_movement(std::chrono::system_clock::time_point arrival,
                            std::chrono::duration<double> counts_for) const {
  const std::scoped_lock lock(mutex_);
  for (const Cursor* cursor : outputs_) {
    if (cursor->reader_.on_movement) cursor->reader_.on_movement(arrival, counts_for);
  }
}

bool Channel::wants_movement() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      outputs_, [](const Cursor* cursor) { return cursor->reader_.on_movement != nullptr; });
}

Channel::Demand Channel::demand(Clock::time_point now) const {
  const std::scoped_lock lock(mutex_);
  if (!outputs_.empty()) return Demand::outputs;
  const bool reading =
      !caught_up_.empty() || (!behind_.empty() && !behind_.back()->stalled_locked(now));
  return reading ? Demand::viewers : Demand::none;
}

bool Channel::has_picture() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.message.audience.viewers; });
}

std::size_t Channel::readers() const {
  const std::scoped_lock lock(mutex_);
  return outputs_.size() + caught_up_.size() + behind_.size();
}

std::size_t Channel::viewers() const {
  const std::scoped_lock lock(mutex_);
  return viewers_;
}

std::size_t Channel::links() const {
  const std::scoped_lock lock(mutex_);
  return links_;
}

/// Goes from the newest entry to the oldest, and takes each kind of reader out of the audience of
/// those that it has no more use for.
void Channel::trim_locked(Clock::time_point now) {
  std::uint64_t slowest_viewer = next_index_;
  std::uint64_t slowest_output = next_index_;
  for (const Cursor* cursor : outputs_)
    slowest_output = std::min(slowest_output, cursor->next_index_);
  for (const Cursor* cursor : behind_) {
    if (!cursor->stalled_locked(now))
      slowest_viewer = std::min(slowest_viewer, cursor->next_index_);
  }

  std::size_t for_viewers = 0;
  std::size_t for_snapshots = 0;
  std::size_t backlog = 0;
  std::size_t backlog_bytes = 0;
  std::optional<bool> memory_is_short;
  for (std::size_t i = entries_.size(); i-- > 0;) {
    Entry& entry = entries_[i];
    auto& [viewers, snapshots, outputs] = entry.message.audience;
    const Clock::duration age = now - entry.published;
    if (snapshots && ++for_snapshots > 1) snapshots = false;
    if (viewers && ++for_viewers > 1)
      viewers = for_viewers <= kMostRecent && age <= kFreshFor && entry.index >= slowest_viewer;
    if (entry.index < slowest_output) outputs = false;
    if (!outputs) continue;
    backlog_bytes += entry.message.packet->bytes.size();
    if (++backlog == 1) continue;
    if (age > kLongestBacklogWhenShort && !memory_is_short)
      memory_is_short = budget_ && !budget_->has_room(0, Priority::stream);
    outputs = backlog <= kMostBacklogPackets && backlog_bytes <= kMostBacklogBytes &&
              !memory_is_short.value_or(false);
  }
  erase_unwanted();
}

void Channel::erase_unwanted() {
  std::erase_if(entries_,
                [](const Entry& entry) { return entry.message.audience == Message::Audience{}; });
}

void Channel::wake_all() const {
  for (const std::list<Cursor*>* list : {&outputs_, &behind_, &caught_up_}) {
    for (const Cursor* cursor : *list) cursor->reader_.wake();
  }
}

Cursor::Cursor(Channel& channel, Reader reader) : channel_(channel), reader_(std::move(reader)) {
  const std::scoped_lock lock(channel_.mutex_);
  const bool output = reader_.kind == Reader::Kind::output;
  const Channel::Entry* first = output ? nullptr : newest(reader_.kind);
  next_index_ = first != nullptr ? first->index : channel_.next_index_;
  untaken_ = waiting_locked();
  registration_ = list().insert(list().end(), this);
  if (counts_as_viewer(reader_.kind)) ++channel_.viewers_;
  if (reader_.by_link) ++channel_.links_;
}

Cursor::~Cursor() {
  const std::scoped_lock lock(channel_.mutex_);
  list().erase(registration_);
  if (counts_as_viewer(reader_.kind)) --channel_.viewers_;
  if (reader_.by_link) --channel_.links_;
}

std::optional<Message> Cursor::take(Clock::time_point now) {
  const std::scoped_lock lock(channel_.mutex_);
  set_behind_since(std::nullopt);
  const bool output = reader_.kind == Reader::Kind::output;
  const Channel::Entry* chosen = nullptr;
  for (const Channel::Entry& entry : channel_.entries_) {
    if (!may_take(entry)) continue;
    chosen = &entry;
    if (output || now - entry.published <= Channel::kFreshFor) break;
  }
  if (chosen == nullptr) return {};

  Message message = chosen->message;
  next_index_ = chosen->index + 1;
  invariant(untaken_ > 0, "a message is counted before it is taken");
  --untaken_;
  if (output) channel_.trim_locked(now);
  if (waiting_locked() > 0) {
    set_behind_since(now);
    reader_.wake();
  }
  return message;
}

void Cursor::skip_to_newest() {
  const std::scoped_lock lock(channel_.mutex_);
  if (const Channel::Entry* entry = newest(reader_.kind))
    next_index_ = std::max(next_index_, entry->index);
}

std::optional<Message> Cursor::peek_newest(Reader::Kind kind) const {
  const std::scoped_lock lock(channel_.mutex_);
  const Channel::Entry* entry = newest(kind);
  return entry != nullptr ? std::optional(entry->message) : std::nullopt;
}

bool Cursor::stalled(Clock::time_point now) const {
  const std::scoped_lock lock(channel_.mutex_);
  return stalled_locked(now);
}

std::uint64_t Cursor::dropped() const {
  const std::scoped_lock lock(channel_.mutex_);
  return untaken_ - waiting_locked();
}

std::size_t Cursor::waiting() const {
  const std::scoped_lock lock(channel_.mutex_);
  return waiting_locked();
}

bool Cursor::ended() const {
  const std::scoped_lock lock(channel_.mutex_);
  return channel_.closed_ && waiting_locked() == 0;
}

bool Cursor::may_take(const Channel::Entry& entry) const {
  return entry.index >= next_index_ && is_for(reader_.kind, entry.message);
}

const Channel::Entry* Cursor::newest(Reader::Kind kind) const {
  const auto found =
      std::find_if(channel_.entries_.rbegin(), channel_.entries_.rend(),
                   [kind](const Channel::Entry& entry) { return is_for(kind, entry.message); });
  return found == channel_.entries_.rend() ? nullptr : &*found;
}

std::size_t Cursor::waiting_locked() const {
  return std::ranges::count_if(channel_.entries_,
                               [this](const Channel::Entry& entry) { return may_take(entry); });
}

bool Cursor::stalled_locked(Clock::time_point now) const {
  return behind_since_ && now - *behind_since_ > Channel::kStalledAfter;
}

std::list<Cursor*>& Cursor::list() const {
  if (reader_.kind == Reader::Kind::output) return channel_.outputs_;
  return behind_since_ ? channel_.behind_ : channel_.caught_up_;
}

/// An output never stalls, since it wants every packet however slow it is.
void Cursor::set_behind_since(std::optional<Clock::time_point> since) {
  if (reader_.kind == Reader::Kind::output) return;
  std::list<Cursor*>& from = list();
  behind_since_ = since;
  list().splice(list().end(), from, registration_);
}

}  // namespace mjpegd
