#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <atomic>
#include <latch>
#include <utility>

#include "encoder/filters/plan.h"
#include "encoder/j2k/job.h"

namespace mjpegd::cpu {
namespace {

/// Gives the work its workspace, and then `begin` the memory for its output.
template <class Work, class Begin>
Workspaces::Granted when_granted(std::shared_ptr<Work> work, Begin begin) {
  return [work = std::move(work), begin = std::move(begin)](Result<Workspaces::Grant> grant) {
    work->attempt([&] {
      if (!grant) return work->finish(grant.error());
      work->workspace = std::move(grant->workspace);
      begin(std::move(grant->output));
    });
  };
}

}  // namespace

/// What a frame holds while steps work on it.
template <class Outcome>
struct CpuBackend::Work {
  std::shared_ptr<const Frame> frame;
  std::function<void(Result<Outcome>)> done;
  std::shared_ptr<Buffer> workspace;
  std::optional<j2k::Job> job;

  void finish(Result<Outcome> outcome) {
    job.reset();
    frame.reset();
    workspace.reset();
    std::exchange(done, nullptr)(std::move(outcome));
  }

  template <class Work>
  void attempt(Work work) {
    try {
      work();
    } catch (const std::bad_alloc&) {
      if (done) finish(no_memory_to_encode());
    }
  }
};

CpuBackend::CpuBackend(const Kernels& kernels, int threads, const Tuning& tuning,
                       std::shared_ptr<MemoryBudget> memory)
    : kernels_(kernels),
      tuning_(tuning),
      workers_(kernels, threads, scratch_bytes(tuning.tile)),
      workspaces_(std::size_t{3} * CpuBackend::depth(), std::move(memory)),
      jpeg_(workers_, kernels, tuning.slice, packets_),
      steps_(workers_, *kernels.steps, tuning.tile) {}

int CpuBackend::depth() const { return 2 + workers_.count() / 4; }

std::string CpuBackend::status() const {
  return std::string(kernels_.name) + ", " + std::to_string(workers_.count()) +
         (workers_.count() == 1 ? " worker" : " workers");
}

void CpuBackend::submit(std::shared_ptr<const Frame> frame, const Settings& settings,
                        Completion done) {
  if (const Result<> sound = check_settings(settings, frame->format); !sound)
    return post(Workers::Turn::last, [done = std::move(done), sound] { done(sound.error()); });
  if (!settings.filters.any())
    return encode(std::move(frame), settings, std::move(done), Workers::Turn::last);
  filter(std::move(frame), settings.filters,
         [this, settings, done = std::move(done)](Result<std::shared_ptr<const Frame>> filtered) {
           try {
             if (filtered)
               return encode(std::move(*filtered), settings, done, Workers::Turn::first);
           } catch (const std::bad_alloc&) {
             filtered = no_memory_to_encode();
           }
           done(filtered.error());
         });
}

void CpuBackend::encode(std::shared_ptr<const Frame> frame, const Settings& settings,
                        Completion done, Workers::Turn turn) {
  if (settings.codec == Codec::jpeg)
    return jpeg_.run(std::make_shared<jpeg::Job>(std::move(frame), settings, std::move(done)),
                     turn);
  const auto work = std::make_shared<Work<Packet>>(Work<Packet>{std::move(frame), std::move(done)});
  post(turn, [this, work, settings] {
    work->attempt([&] {
      const j2k::Job& job = work->job.emplace(work->frame, settings, packets_);
      workspaces_.request(
          job.workspace_bytes(), 0, when_granted(work, [this, work](auto) {
            run_rounds(work, work->job->begin(work->frame->bytes.data(), work->workspace->data()));
          }));
    });
  });
}

void CpuBackend::run_rounds(const std::shared_ptr<Work<Packet>>& work, Round round) {
  steps_.run(std::move(round), [this, work](bool finished) {
    if (!finished) return work->finish(no_memory_to_encode());
    work->attempt([&] {
      std::optional<Round> next = work->job->next();
      next ? run_rounds(work, std::move(*next)) : work->finish(work->job->take_result());
    });
  });
}

void CpuBackend::filter(std::shared_ptr<const Frame> frame, const Filters& filters, Filtered done) {
  using Filtering = Work<std::shared_ptr<const Frame>>;
  const auto work = std::make_shared<Filtering>(Filtering{std::move(frame), std::move(done)});
  post(Workers::Turn::last, [this, work, filters] {
    work->attempt([&] {
      const filters::Plan plan(*work->frame, filters);
      if (plan.idle()) return work->finish(work->frame);
      const auto out = std::make_shared<Frame>(plan.output());
      const auto begin = [this, work, plan, out](std::shared_ptr<Buffer> pixels) {
        out->buffer = std::move(pixels);
        out->bytes = {out->buffer->data(), out->layout.bytes};
        Arena arena(work->workspace->data());
        steps_.run({.stages = plan.stages(work->frame->bytes.data(), out->bytes.data(), arena)},
                   [work, out](bool finished) {
                     finished ? work->finish({out}) : work->finish(no_memory_to_encode());
                   });
      };
      workspaces_.request(plan.workspace_bytes(), out->layout.bytes, when_granted(work, begin));
    });
  });
}

void CpuBackend::share(int count, const std::function<void(int)>& each) {
  // A worker may come to it long after the caller has done it all.
  struct Shared {
    explicit Shared(int count) : left(count) {}
    std::atomic<int> claimed = 0;
    std::atomic<bool> out_of_memory = false;
    std::latch left;
  };
  const auto help = [count, &each, shared = std::make_shared<Shared>(count)](bool waits) {
    for (int item = 0; (item = shared->claimed++) < count; shared->left.count_down()) {
      try {
        each(item);
      } catch (const std::bad_alloc&) {
        shared->out_of_memory = true;
      }
    }
    if (!waits) return;
    shared->left.wait();
    if (shared->out_of_memory) throw std::bad_alloc();
  };
  if (const int helpers = std::min(count, workers_.count()) - 1; helpers > 0)
    workers_.run(helpers, Workers::Turn::first, [help](int, WorkerMemory&) { help(false); }, [] {});
  help(true);
}

void CpuBackend::post(Workers::Turn turn, std::function<void()> work) {
  workers_.run(1, turn, [](int, WorkerMemory&) {}, std::move(work));
}

}  // namespace mjpegd::cpu
