#pragma once

// The algorithms of all steps, as overloads of `run_tile(team, step, area)`.
//
// A team is whatever works on one tile: a CPU core or a GPU's thread block. It offers
//
//   team.rows(count, [&](int y, auto columns) {...})   a phase, which ends with a barrier
//   columns(first, end, [&](int x) {...})              in it: independent samples, to vectorise
//   columns.few(first, end, [&](int x) {...})          the same, where that would not pay
//   columns.wide(count, [&](int x) {...})              the same, by Team::Lanes at a time
//   columns.prefetch(bytes, count)                     a hint that a later row will read those
//   team.each(count, [&](int i) {...})                 a phase of items that are each one thread's
//   team.scratch()                                     scratch_bytes(), aligned to a cache line
//
// Within a phase, a column may read only what earlier phases or that same column wrote.
//
// Each instruction set's file includes this after it has enabled its instructions. So all here are
// templates on the team, and what they use of the library and of plain types is included by
// backends/cpu/simd/prelude.h.

#include "encoder/filters/bilateral.h"
#include "encoder/filters/shrinkage.h"
#include "encoder/filters/temporal.h"
#include "encoder/j2k/ebcot.h"
#include "encoder/j2k/transforms.h"
