#include "server/daemon/mask_store.h"

#include <utility>

#include "server/cluster/messages.h"
#include "server/log/log.h"

namespace mjpegd {
namespace {

constexpr std::string_view kMasksFile = "masks.json";
/// This is more than the limits on names and masks allow.
constexpr std::size_t kMostMasksBytes = 64'000'000;
/// After a write has failed, it is tried again at this interval.
constexpr std::chrono::seconds kRetrySaving{10};

void warn_of_unkept(const StreamRules& rule, const Error& error) {
  const std::string size = rule.mask_sizes.empty() ? "WxH" : show_size(rule.mask_sizes.back().size);
  log::warn(
      "stream {}: what is known of its mask can't be kept for the next start ({}): add @{} to the "
      "mask in the configuration, or give --state-dir a folder that can be written",
      rule.name, error.message, size);
}

}  // namespace

Result<std::vector<StreamRules>> read_kept_masks(const StateFolder& state) {
  const std::optional<std::string> text = TRY(state.read(kMasksFile, kMostMasksBytes));
  if (!text) return std::vector<StreamRules>();
  if (std::optional<std::vector<StreamRules>> rules = parse_rules(*text)) return std::move(*rules);
  return errors::io(
      "{} is damaged, or is a later release's: restore it, or delete it and set the masks again",
      state.path_of(kMasksFile));
}

void MaskStore::start(const std::vector<StreamRules>& kept) {
  keeper_.restore(kept);
  saved_ = kept;
  thread_ = std::async(std::launch::async, [this] { run(); });
}

bool MaskStore::stop(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  wakeup_.notify_one();
  return !thread_.valid() || thread_.wait_until(deadline) == std::future_status::ready;
}

void MaskStore::notify() {
  const std::scoped_lock lock(mutex_);
  outdated_ = true;
  wakeup_.notify_one();
}

void MaskStore::change(std::shared_ptr<Stream> stream, RecipePatch keys, Done done) {
  std::unique_lock lock(mutex_);
  if (waiting_.size() < kMostWaiting && !stopping_) {
    waiting_.push_back({std::move(stream), std::move(keys), std::move(done)});
    return wakeup_.notify_one();
  }
  lock.unlock();
  done(errors::unavailable("{} masks are waiting for the disk of the state folder: try again later",
                           kMostWaiting));
}

void MaskStore::run() {
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    const auto has_work = [this] { return outdated_ || stopping_ || !waiting_.empty(); };
    if (warned_.empty()) wakeup_.wait(lock, has_work);
    wakeup_.wait_for(lock, kRetrySaving, has_work);
    outdated_ = false;
    last = stopping_;
    const std::deque<Change> changes = std::exchange(waiting_, {});
    lock.unlock();
    try {
      for (const Change& change : changes) change.done(make(change));
      catch_up();
    } catch (const std::bad_alloc&) {
      notify();
    }
  }
}

Result<> MaskStore::make(const Change& change) {
  const auto save_or_refuse = [this](const std::vector<StreamRules>& rules) -> Result<> {
    const Result<> written = save(rules);
    if (written) return {};
    return errors::unavailable(
        "the mask would be lost at a restart ({}): put it in the configuration, or give "
        "--state-dir a folder that can be written",
        written.error().message);
  };
  Result<> made = keeper_.change(*change.stream, change.keys, save_or_refuse);
  catch_up();  // The mask has met its first picture, whose size must be kept before the answer.
  return made;
}

void MaskStore::catch_up() {
  std::vector<StreamRules> rules = keeper_.to_keep();
  const Result<> written = rules == saved_ ? Result<>() : save(rules);
  if (written) return warned_.clear();
  for (const StreamRules& rule : rules) {
    if (std::ranges::count(saved_, rule) == 0 && std::ranges::count(warned_, rule) == 0)
      warn_of_unkept(rule, written.error());
  }
  warned_ = std::move(rules);
}

Result<> MaskStore::save(const std::vector<StreamRules>& rules) {
  Result<> written = state_.write(kMasksFile, rules_json(rules));
  if (written) saved_ = rules;
  return written;
}

}  // namespace mjpegd
