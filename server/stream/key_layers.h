#pragma once

#include "engine/keys/recipe_patch.h"

namespace mjpegd {

/// All who have a say in a stream's keys. Each layer beats those before it.
struct KeyLayers {
  RecipePatch defaults;    ///< The flags, the variables and the top of the file.
  RecipePatch configured;  ///< The stream's own table, and `--set`.
  RecipePatch producer;
  RecipePatch admin;  ///< What PATCH has changed.
  /// A mask belongs to the stream's name and not to a layer, so that no producer can shed it.
  Mask mask;

  [[nodiscard]] Options options() const {
    Options options = admin.over(producer.over(configured.over(defaults.options())));
    options.output.mask = mask;
    return options;
  }

  [[nodiscard]] Recipe recipe() const { return options().output; }

  /// Takes an admin's change. A new codec ends the earlier changes that only the old one takes.
  void change(const RecipePatch& keys) {
    admin.forget_differences(recipe(), keys.over(recipe()));
    admin.add(keys).erase(&Recipe::mask);
    if (const Mask* given = keys.find(&Recipe::mask)) mask = *given;
  }

  /// Takes the configuration's layers and the mask from `next`. A key that the configuration has
  /// changed also ends an admin's change to it.
  void reconfigure(const KeyLayers& next) {
    admin.forget_differences(KeyLayers{defaults, configured}.recipe(),
                             KeyLayers{next.defaults, next.configured}.recipe());
    *this = {next.defaults, next.configured, producer, admin, next.mask};
  }

  bool operator==(const KeyLayers&) const = default;
};

}  // namespace mjpegd
