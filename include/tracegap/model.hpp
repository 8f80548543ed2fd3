#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tracegap/option.hpp"

namespace tracegap {

struct ModelData;

/// The states, the actions or the observations of a model.
class Symbols {
 public:
  Symbols() = default;
  /// Symbols that are only numbered. Their names are "0", "1" and so on.
  explicit Symbols(std::size_t count) : size_(count) {}
  explicit Symbols(std::vector<std::string> names)
      : size_(names.size()), names_(std::move(names)) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool numbered() const { return names_.empty(); }
  [[nodiscard]] std::string name(std::size_t index) const;

  bool operator==(const Symbols&) const = default;

 private:
  std::size_t size_ = 0;
  std::vector<std::string> names_;
};

/// One thing that can come of an action.
struct Outcome {
  std::size_t next_state;
  std::size_t observation;
  double reward;
  double probability;
};

/// A system with finitely many hidden states. An action draws the next state, an observation and a
/// reward together. Models never change, so copies are cheap and threads may share them.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

  /// Where the model came from; messages use it.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Symbols& states() const;
  [[nodiscard]] const Symbols& actions() const;
  [[nodiscard]] const Symbols& observations() const;

  /// A PSR's states are its core tests. It has no `start` or `outcomes`, and they throw `Error`.
  [[nodiscard]] bool is_psr() const;
  /// Whether it shows an observation before the first action, as a Moore machine does.
  [[nodiscard]] bool observed_at_reset() const;

  /// Whether it only says what can happen, not how often. Such a machine cannot be compared.
  [[nodiscard]] bool is_nondeterministic() const;

  /// Whether it states any reward, even one of 0.
  [[nodiscard]] bool has_rewards() const;

  /// The probability of starting in each state.
  [[nodiscard]] std::vector<double> start() const;
  /// The outcomes of positive probability, by next state and then observation.
  [[nodiscard]] std::vector<Outcome> outcomes(std::size_t state, std::size_t action) const;

  /// What the reader passed over or had to decide.
  [[nodiscard]] const std::vector<std::string>& notes() const;

  /// The library's own form. It is not part of the stable interface.
  [[nodiscard]] const ModelData& data() const { return *data_; }

 private:
  std::shared_ptr<const ModelData> data_;
};

/// The machines that a dot file may hold. Each but the last three may be non-deterministic.
enum class DotKind { kAuto, kDfa, kMoore, kMealy, kMdp, kStochasticMealy, kMarkovChain };

struct ReadOptions {
  TRACEGAP_OPTION(DotKind, dot_kind, DotKind::kAuto,
                  .help = "The machine in a dot file whose labels leave it open",
                  .choices = "auto|dfa|moore|mealy|mdp|stochastic-mealy|markov-chain",
                  .serves = "models");
  TRACEGAP_OPTION(
      bool, observe_labels, false,
      .help = "A DRN MDP or chain shows its labels, not its state; a POMDP shows them too",
      .serves = "models");
  TRACEGAP_OPTION(std::string, reward_model, {},
                  .help = "The one reward model of a DRN file to keep", .serves = "models");
  TRACEGAP_OPTION(std::vector<std::string>, labels, {},
                  .help = "The labels of a DRN file to show, as with `observe_labels`",
                  .serves = "models");
};

/// Reads a model in any format that tracegap knows, gzipped or not, telling which by its content.
/// Throws `InputError`.
Model read_model(const std::filesystem::path& path, const ReadOptions& options = {});

/// The same for text in memory. `name` stands for the file in messages.
Model parse_model(std::string_view text, const std::string& name = "<text>",
                  const ReadOptions& options = {});

/// Throws `Error` unless the extension names a format that `write_model` writes.
void check_model_extension(const std::filesystem::path& path);

/// Writes the format that the extension names. The file is replaced whole or not at all. Returns
/// notes on what that format made it change. Throws `Error`.
std::vector<std::string> write_model(const Model& model, const std::filesystem::path& path);

}  // namespace tracegap
