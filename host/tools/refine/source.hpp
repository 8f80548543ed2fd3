// The system that a model is mended against.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/tools/refine/guide.hpp"
#include "host/tools/refine/vocabulary.hpp"
#include "tracegap/refine.hpp"

namespace tracegap::refining {

/// The system failed, or showed more than a model can hold.
struct SourceFailure : Error {
  using Error::Error;
};

/// Gives episodes in the model's own actions and symbols. No episode serves twice.
class Source {
 public:
  struct Spent {
    u64 episodes = 0;
    u64 steps = 0;
  };

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// With no model, these come from the system.
  [[nodiscard]] virtual Symbols actions() const = 0;
  [[nodiscard]] virtual Vocabulary& vocabulary() = 0;
  [[nodiscard]] virtual bool shows_at_reset() const = 0;

  [[nodiscard]] virtual const Guide::Setting& setting() const = 0;
  /// The actions of a witness from `judge`, as the model numbers them.
  [[nodiscard]] virtual std::vector<u32> actions_in(const Witness& witness) const = 0;

  /// Adds so many episodes. Throws `Interrupted` or `SourceFailure`, and keeps the whole ones.
  virtual void gather(u64 count, Guide& guide, Episodes& episodes) = 0;
  /// Compares the model with at most so many fresh episodes. Throws `SourceFailure`.
  virtual Comparison judge(const Model& model, u64 episodes, CompareOptions options) = 0;

  [[nodiscard]] const Spent& spent() const { return spent_; }

 protected:
  Spent spent_;
};

/// As for judging, with these options.
CompareOptions comparing_options(const RefineOptions& options);

/// A simulator, or a model that is run as one. `model` may be null. All must outlive the source.
/// Throws `Error` if they do not match.
std::unique_ptr<Source> live_source(const Model* model, const AnySystem& system,
                                    const RefineOptions& options, std::function<bool()> keep_going);

/// The same for a log or a sampler. The options' episodes must not be more than a log has.
std::unique_ptr<Source> recorded_source(const Model* model, const AnySystem& system,
                                        const RefineOptions& options,
                                        std::function<bool()> keep_going);

}  // namespace tracegap::refining
