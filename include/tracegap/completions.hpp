// Language models' completions, and references that give the law of each next token.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tracegap {

/// One answer to one prompt, in whichever forms were recorded.
struct Completion {
  /// A token that the engine ranked at a position. It is named by its text, or else by its id.
  struct Rival {
    std::string name;
    float logprob;
  };

  /// Its text, or the JSON of a chat's messages.
  std::optional<std::string> prompt{};
  bool is_chat = false;
  std::vector<std::uint32_t> prompt_ids{};
  /// What names the prompt where that was not recorded.
  std::string prompt_name{};

  std::optional<std::string> text{};
  std::vector<std::uint32_t> ids{};
  /// Each token's own text.
  std::vector<std::string> pieces{};
  /// NaN where one is missing.
  std::vector<float> logprobs{};
  std::vector<std::vector<Rival>> rivals{};

  /// Whether a limit on its length cut it off, if the record says.
  std::optional<bool> was_cut{};
  bool is_greedy = false;
  /// The texts at which the engine was asked to stop.
  std::vector<std::string> stops{};

  /// A reference's `tokenize` sets these: whether `ids` are a guess from the text, and the tokens
  /// that the record would not have shown.
  bool is_retokenized = false;
  std::vector<std::uint32_t> unrecorded{};
};

/// Applied in the order of transformers: the penalties, the temperature, and then the three cuts.
struct Sampling {
  /// 0 is greedy.
  double temperature = 1;
  /// 0 keeps all.
  double top_k = 0;
  double top_p = 1;
  double min_p = 0;
  /// On tokens in the prompt or the completion.
  double repetition_penalty = 1;
  /// On tokens in the completion.
  double frequency_penalty = 0;
  double presence_penalty = 0;
  /// The temperature comes after the cuts, as in llama.cpp.
  bool temperature_last = false;

  [[nodiscard]] bool has_cuts() const { return top_k > 0 || top_p < 1 || min_p > 0; }
  bool operator==(const Sampling&) const = default;
};

/// A reference: a model's logits, and how they are meant to be sampled.
struct Scorer {
  /// Takes some rows of logits, end to end. It returns false if no more are wanted.
  using TakeLogits = std::function<bool(std::span<const float> rows, std::size_t vocabulary)>;

  std::string name;
  /// For each of the completions' `ids` in turn, gives the logits that it was drawn from. It should
  /// hold no more than `max_bytes` of them at once.
  std::function<void(std::span<const Completion>, std::uint64_t max_bytes, const TakeLogits&)>
      score;
  Sampling sampling{};
  /// Those that end a completion, which logs often leave out.
  std::vector<std::uint32_t> end_tokens{};
  /// Fills in `prompt_ids` and `ids`. Without it, the records must have both.
  std::function<void(Completion&)> tokenize{};
  std::function<std::string(std::uint32_t)> spell{};
};

/// What a comparison of completions adds.
struct TokenComparison {
  /// Where greedy outputs part, or an engine draws what the reference does not allow.
  struct FirstToken {
    std::string prompt;
    /// From 1.
    std::size_t position;
    /// What each side has there.
    std::array<std::string, 2> tokens;
    /// By how many nats one side preferred its own, if that is known.
    std::optional<double> margin;
    std::optional<bool> near_tie;
  };
  struct Place {
    std::string name;
    std::uint64_t tokens;
    /// Of all the evidence.
    double share;
  };
  struct Passage {
    std::string prompt;
    std::vector<std::string> tokens;
    /// Each token's, for a difference if it is positive.
    std::vector<double> evidence;
  };

  /// Those that ran: "likelihood", "logprobs", "greedy", "kernel" and "histories".
  std::vector<std::string> tests{};
  /// Of the second side from the first, or of a sampler from its reference, in nats.
  std::optional<double> kl_per_token{};
  std::optional<std::array<double, 2>> kl_interval{};
  std::optional<FirstToken> first_token{};
  /// Where the evidence lies, and the completions with most of it.
  std::vector<Place> positions{};
  std::vector<Place> prompts{};
  std::vector<Passage> passages{};
  /// What a pass does not rule out.
  std::string could_miss{};
};

}  // namespace tracegap
