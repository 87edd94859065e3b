#pragma once

#include <bitset>
#include <span>
#include <string_view>
#include <type_traits>

#include "encoder/base/result.h"
#include "encoder/base/text.h"
#include "engine/keys/option_table.h"

namespace mjpegd {

/// The keys that somebody has given, with typed values. Text becomes a patch once, where it enters
/// the program. Patches that say the same compare equal, however they were spelt. A key is named by
/// its member, as in `patch.set(&Settings::quality, 70)`.
class RecipePatch {
 public:
  /// Reads the keys of a producer or a configuration, which may describe the input too. An unknown
  /// key gets a hint, which may be one of `other_keys`.
  static Result<RecipePatch> parse(const Fields& fields,
                                   std::span<const std::string_view> other_keys = {});

  /// Reads a change to a running stream, which has only output keys. To give just one of `width`
  /// and `height` clears the other.
  static Result<RecipePatch> parse_change(const Fields& fields);

  /// The options with these keys in place of their own. If the patch changes the codec, the keys
  /// that only the old codec takes are cleared.
  [[nodiscard]] Options over(Options options) const;
  [[nodiscard]] Recipe over(const Recipe& recipe) const {
    return over(Options{.output = recipe}).output;
  }
  [[nodiscard]] Options options() const { return over(Options()); }

  /// Takes the keys of `upper`, which beat its own.
  RecipePatch& add(const RecipePatch& upper);

  [[nodiscard]] RecipePatch only(Option::Side side) const;

  /// Forgets each key for which the two recipes have different values.
  void forget_differences(const Recipe& one, const Recipe& other);

  /// Null if the key is not given.
  template <class Part, class T>
  [[nodiscard]] const T* find(T Part::* key) const {
    const T* value = &field_of(values_, key);
    return given_[row_of(value)] ? value : nullptr;
  }

  template <class Part, class T>
  [[nodiscard]] bool has(T Part::* key) const {
    return find(key) != nullptr;
  }

  template <class Part, class T>
  RecipePatch& set(T Part::* key, std::type_identity_t<T> value) {
    return mark_given(row_of(&(field_of(values_, key) = std::move(value))));
  }

  template <class Part, class T>
  void erase(T Part::* key) {
    erase_row(row_of(&field_of(values_, key)));
  }

  [[nodiscard]] bool empty() const { return given_.none(); }

  /// For the status and for other programs. parse() reads it back.
  [[nodiscard]] Fields fields() const;

  bool operator==(const RecipePatch&) const = default;

 private:
  [[nodiscard]] std::size_t row_of(const void* value) const;
  RecipePatch& mark_given(std::size_t row);
  void erase_row(std::size_t row);
  void copy_to(Options& options) const;

  Options values_;         ///< A key that is not given has its default here.
  std::bitset<64> given_;  ///< By the rows of the option table.
};

/// Reads the keys of a viewer or of a recording, and passes over all others.
Result<Options> read_options_of(Option::Side side, const Fields& fields);

/// Every key of the input or the output, as text. Keys that are off have no value.
Fields show_options(const InputOptions& options);
Fields show_options(const Recipe& recipe);

/// A line for people: the keys of `format`, and which of them were guessed.
std::string describe(const FrameFormat& format, Guesses guessed);

}  // namespace mjpegd
