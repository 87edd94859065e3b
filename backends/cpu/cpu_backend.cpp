#include "backends/cpu/cpu_backend.h"

#include <utility>

#include "encoder/codecs.h"
#include "encoder/filters/plan.h"
#include "encoder/steps/job.h"

namespace mjpegd::cpu {
namespace {

/// Gives the work its workspace, and then calls `begin` with the memory for its output.
template <class Work, class Begin>
Workspaces::Granted when_granted(std::shared_ptr<Work> work, Begin begin) {
  return [work = std::move(work), begin = std::move(begin)](Result<Workspaces::Grant> grant) {
    if (!grant) return work->finish(grant.error());
    work->workspace = std::move(grant->workspace);
    begin(std::move(grant->output));
  };
}

}  // namespace

/// What a frame holds while steps work on it.
template <class Outcome>
struct CpuBackend::Work {
  std::function<void(Result<Outcome>)> done;
  std::shared_ptr<const Frame> frame;
  std::shared_ptr<Buffer> workspace;
  std::unique_ptr<SteppedJob> job;

  void finish(Result<Outcome> outcome) {
    job.reset();
    frame.reset();
    workspace.reset();
    std::exchange(done, nullptr)(std::move(outcome));
  }
};

CpuBackend::CpuBackend(const Kernels& kernels, int threads, const Tuning& tuning,
                       const std::shared_ptr<MemoryBudget>& memory)
    : kernels_(kernels),
      tuning_(tuning),
      workers_(kernels, threads, scratch_bytes(tuning.tile)),
      packets_(kIdlePackets, memory),
      workspaces_(std::size_t{2} * CpuBackend::depth(), memory),
      jpeg_(workers_, kernels, tuning.slice, packets_, memory),
      steps_(workers_, *kernels.steps, tuning.tile) {}

int CpuBackend::depth() const { return workers_.threadless() ? 1 : 2 + workers_.count() / 4; }

std::string CpuBackend::status() const {
  return std::string(kernels_.name) + ", " + std::to_string(workers_.count()) +
         (workers_.count() == 1 ? " worker" : " workers");
}

void CpuBackend::submit(std::shared_ptr<const Frame> frame, const Settings& settings,
                        Priority priority, Completion done, std::shared_ptr<jpeg::Reuse> reuse) {
  if (const Result<> sound = check_settings(settings, frame->format); !sound)
    return workers_.post(priority, [done = std::move(done), sound] { done(sound.error()); });
  const Workers::Rank rank = {priority};
  if (!settings.filters.any())
    return encode(std::move(frame), settings, rank, std::move(done), std::move(reuse));
  filter(std::move(frame), settings.filters, priority,
         [this, settings, rank, reuse,
          done = std::move(done)](Result<std::shared_ptr<const Frame>> filtered) {
           filtered ? encode(std::move(*filtered), settings, rank.continued(), done, reuse)
                    : done(filtered.error());
         });
}

void CpuBackend::encode(std::shared_ptr<const Frame> frame, const Settings& settings,
                        Workers::Rank rank, Completion done, std::shared_ptr<jpeg::Reuse> reuse) {
  const auto make_job = codec_info(settings.codec).make_job;
  if (make_job == nullptr)
    return jpeg_.run(
        std::make_shared<jpeg::Job>(std::move(frame), settings, std::move(done), std::move(reuse)),
        rank);
  const auto work = std::make_shared<Work<Packet>>(Work<Packet>{std::move(done), std::move(frame)});
  workers_.run(rank, [this, work, settings, make_job, priority = rank.priority] {
    work->job = make_job(work->frame, settings, packets_, priority);
    const auto begin = [this, work, priority](const std::shared_ptr<Buffer>& /*output*/) {
      run_rounds(work, priority,
                 work->job->begin(work->frame->bytes.data(), work->workspace->data()));
    };
    workspaces_.request(work->job->workspace_bytes(), 0, priority, when_granted(work, begin));
  });
}

void CpuBackend::run_rounds(const std::shared_ptr<Work<Packet>>& work, Priority priority,
                            Round round) {
  steps_.run(std::move(round), priority, [this, work, priority] {
    std::optional<Round> next = work->job->next();
    next ? run_rounds(work, priority, std::move(*next)) : work->finish(work->job->take_result());
  });
}

void CpuBackend::filter(std::shared_ptr<const Frame> frame, const Filters& filters,
                        Priority priority, Filtered done) {
  using Filtering = Work<std::shared_ptr<const Frame>>;
  const auto work = std::make_shared<Filtering>(Filtering{std::move(done), std::move(frame)});
  workers_.post(priority, [this, work, filters, priority] {
    const filters::Plan plan(*work->frame, filters);
    if (plan.changes_nothing()) return work->finish(work->frame);
    const auto out = std::make_shared<Frame>(plan.output());
    const auto begin = [this, work, plan, out, priority](std::shared_ptr<Buffer> pixels) {
      out->use_buffer(std::move(pixels));
      Arena arena(work->workspace->data());
      steps_.run({.stages = plan.stages(work->frame->bytes.data(), out->bytes.data(), arena)},
                 priority, [work, out] { work->finish({out}); });
    };
    workspaces_.request(plan.workspace_bytes(), out->layout.bytes, priority,
                        when_granted(work, begin));
  });
}

}  // namespace mjpegd::cpu
