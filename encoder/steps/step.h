#pragma once

#include <variant>
#include <vector>

#include "encoder/filters/steps.h"
#include "encoder/j2k/steps.h"
#include "encoder/steps/area.h"
#include "encoder/steps/one_lane.h"

namespace mjpegd {

/// Work on a picture that falls into independent tiles. A step is plain data, and `run_tile` in
/// encoder/steps/run.h is its one algorithm for every back end. No result depends on the tiles'
/// size.
using Step =
    std::variant<filters::Copy, filters::Reduce, filters::Smooth, filters::CompareCells,
                 filters::WeighCells, filters::Blend, filters::Analyse, filters::Synthesise,
                 j2k::Import<std::int32_t>, j2k::Import<float>, j2k::Lift<std::int32_t>,
                 j2k::Lift<float>, j2k::SurveyBlocks, j2k::CodeBlocks, j2k::JoinCodes,
                 j2k::SampleBands, j2k::SumProducts, j2k::Project>;

/// Does one tile on a CPU. `scratch` has scratch_bytes(), and starts on a cache line.
using TileKernel = void (*)(const Step& step, Area tile, std::uint8_t* scratch);

/// The steps of a stage are independent. A stage begins when the one before has ended.
using Stage = std::vector<Step>;
using Stages = std::vector<Stage>;

struct Transfer {
  void* to;
  const void* from;
  std::size_t bytes;
};

/// What a back end does before the host must decide again.
struct Round {
  std::vector<Transfer> uploads;  ///< From the host to the workspace.
  Stages stages;                  ///< At least one.
  std::vector<Transfer> downloads;
};

/// `usual` is the size of tile that suits the back end.
inline Tiles tiles_of(const Step& step, Size usual) {
  return std::visit(
      [&usual]<class Kind>(const Kind& kind) -> Tiles {
        if constexpr (requires { Kind::kTile; }) usual = Kind::kTile;
        return {kind.extent(), usual};
      },
      step);
}

/// Adds a step to the stage with this index.
inline void add_step(Stages& stages, std::size_t stage, const Step& step) {
  if (stages.size() <= stage) stages.resize(stage + 1);
  stages[stage].push_back(step);
}

}  // namespace mjpegd
