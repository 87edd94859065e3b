#pragma once

#include "encoder/jpeg/quantizer.h"

namespace mjpegd::test {

inline jpeg::Quantizer quantizer_at(int table_class, jpeg::Scale scale,
                                    Coding coding = Coding::standard) {
  return {jpeg::scaled_steps(table_class, scale, coding), table_class, scale, coding};
}

}  // namespace mjpegd::test
