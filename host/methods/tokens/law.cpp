#include "host/methods/tokens/law.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "host/core/checks.hpp"

namespace tracegap::tokens {
namespace {

constexpr float kNoLogit = -std::numeric_limits<float>::infinity();
/// A shared cell's chance is taken from its mean logit, which is off by a 24th of its squared
/// width. The bins reach 32 nats down, where a million tokens together have a chance of 1e-8.
constexpr float kBinsPerNat = 8;
constexpr u32 kBins = 256;
/// Whole bins are told apart until there are so many tokens, if that makes no more than the most.
constexpr u64 kToldApart = 64;
constexpr u64 kMostToldApart = 256;
/// An unrecorded token that lies deeper is too rare to matter.
constexpr u32 kUnrecordedBins = 96;

/// One word holds a bin's count, and under it the sum of its tokens' places within the bin.
constexpr u32 kPlaceBits = 8;
constexpr u32 kPlaces = 1 << kPlaceBits;
constexpr u32 kCountShift = 36;
constexpr u64 entry_of(u32 depth) {
  return (u64{1} << kCountShift) + depth % kPlaces;
}

float resolution_of(std::span<const float> row, float greatest) {
  constexpr std::size_t kRead = 64;
  constexpr int kBitsOfHalves = 10;
  u32 bits = 0;
  for (const float logit : row.first(std::min(row.size(), kRead)))
    bits |= std::bit_cast<u32>(logit);
  const int kept = std::numeric_limits<float>::digits - 1 - std::countr_zero(bits);
  // Fewer bits than bfloat16's are those of round numbers.
  return kept >= 7 && kept <= kBitsOfHalves && greatest != 0
             ? std::ldexp(1.0F, std::ilogb(greatest) - kept)
             : 0;
}

}  // namespace

TokenLaw::TokenLaw(std::span<const float> row, const Completion& completion, std::size_t position,
                   double temperature)
    : width(static_cast<float>(std::max(temperature, 1.0)) / kBinsPerNat) {
  const Eigen::Map<const Eigen::ArrayXf> all(row.data(), static_cast<Eigen::Index>(row.size()));
  const float greatest = all.maxCoeff();
  if (!std::isfinite(greatest) || std::isnan(all.sum()))
    throw Error("the reference gave logits that are not finite. Only minus infinity is allowed.");
  resolution = resolution_of(row, greatest);
  thread_local Eigen::ArrayXi depths;
  depths = ((greatest - all) * (kPlaces / width)).min(float{kBins * kPlaces}).cast<int>();
  // Neighbours often share a bin, and would wait for each other.
  std::array<std::array<u64, kBins + 1>, 2> halves{};
  for (Eigen::Index i = 0; i < depths.size(); ++i) {
    const auto depth = static_cast<u32>(depths[i]);
    halves[i & 1][depth >> kPlaceBits] += entry_of(depth);
  }
  std::array<u64, kBins + 1>& bins = halves[0];
  std::ranges::transform(bins, halves[1], bins.begin(), std::plus());
  const auto depth_of = [&](u32 token) {
    if (token >= row.size()) {
      throw Error(
          fmt::format("there is a token {}, and the reference has only {}. Check that both "
                      "use one tokenizer.",
                      token, row.size()));
    }
    return static_cast<u32>(depths[token]);
  };

  u32 head = 0;
  for (u64 told = 0; head < kBins && told < kToldApart; ++head) {
    told += bins[head] >> kCountShift;
    if (told > kMostToldApart) break;
  }
  const std::span earlier = std::span(completion.ids).first(position);
  std::vector<u32> own(earlier.begin(), earlier.end());
  own.insert(own.end(), completion.prompt_ids.begin(), completion.prompt_ids.end());
  // A prompt may hold tokens that the model reads and never writes.
  std::erase_if(own, [&](u32 token) { return token >= row.size() || row[token] == kNoLogit; });
  std::vector<u32> used = own;
  std::ranges::copy_if(completion.unrecorded, std::back_inserter(own), [&](u32 token) {
    return token < row.size() && depth_of(token) < kUnrecordedBins * kPlaces;
  });
  constexpr Eigen::Index kBlock = 32;
  const auto limit = static_cast<int>(head * kPlaces);
  for (Eigen::Index start = 0; start < depths.size(); start += kBlock) {
    const Eigen::Index end = std::min(start + kBlock, depths.size());
    int any = end - start < kBlock ? -1 : 0;
    if (any == 0) {
      for (Eigen::Index i = 0; i < kBlock; ++i) any |= depths[start + i] - limit;
    }
    for (Eigen::Index i = start; any < 0 && i < end; ++i) {
      if (depths[i] < limit) own.push_back(static_cast<u32>(i));
    }
  }
  std::ranges::sort(own);
  own.erase(std::ranges::unique(own).begin(), own.end());

  struct Cell {
    float logit;
    float count;
    /// Among `own`, and then among the bins.
    std::size_t place;
  };
  std::vector<Cell> cells;
  cells.reserve(own.size() + kBins);
  for (const u32 token : own) {
    bins[depth_of(token) >> kPlaceBits] -= entry_of(depth_of(token));
    cells.push_back({row[token], 1, cells.size()});
  }
  for (u32 bin = 0; bin < kBins; ++bin) {
    const auto count = static_cast<float>(bins[bin] >> kCountShift);
    if (count == 0) continue;
    const float within = static_cast<float>(bins[bin] % (u64{1} << kCountShift)) / count + 0.5F;
    cells.push_back(
        {greatest - width * (static_cast<float>(bin) + within / kPlaces), count, own.size() + bin});
  }
  std::ranges::stable_sort(cells, std::greater(), &Cell::logit);
  std::vector<u32> cell_at(own.size() + kBins + 1, static_cast<u32>(cells.size()));
  logits.resize(std::ssize(cells));
  counts.resize(std::ssize(cells));
  for (const auto& [logit, count, place] : cells) {
    cell_at[place] = size();
    logits[size()] = logit;
    counts[size()] = count;
    tokens.push_back(place < own.size() ? own[place] : kMany);
  }
  const auto own_cell = [&](u32 token) {
    const auto found = std::ranges::lower_bound(own, token);
    return found != own.end() && *found == token ? cell_at[found - own.begin()] : size();
  };

  const u32 token = completion.ids[position];
  drawn = own_cell(token);
  if (drawn == size()) drawn = cell_at[own.size() + (depth_of(token) >> kPlaceBits)];
  drawn_logit = row[token];
  std::vector<u32> times(size() + 1);
  for (const u32 each : earlier) ++times[own_cell(each)];
  std::ranges::sort(used);
  for (const u32 each : std::span(used.begin(), std::ranges::unique(used).begin()))
    uses.push_back({own_cell(each), times[own_cell(each)]});
  for (const u32 each : completion.unrecorded) {
    if (own_cell(each) < size()) unrecorded.push_back(own_cell(each));
  }
}

Sampling with_temperature(Sampling sampling) {
  if (sampling.temperature == 0) sampling.temperature = sampling.top_k = 1;
  return sampling;
}

void SampledLaw::reset(const TokenLaw& law, const Eigen::ArrayXf* among) {
  law_ = &law;
  among_ = among;
  shaped_.reset();
}

void SampledLaw::shape(const Sampling& sampling) {
  Sampling uncut = sampling;
  uncut.top_k = uncut.top_p = uncut.min_p = 0;
  if (shaped_ == uncut) return;
  shaped_ = uncut;
  logits_ = law_->logits;
  for (const auto [cell, times] : law_->uses) {
    const double logit = logits_[cell];
    logits_[cell] = static_cast<float>(
        (logit > 0 ? logit / sampling.repetition_penalty : logit * sampling.repetition_penalty) -
        (times > 0 ? sampling.presence_penalty + times * sampling.frequency_penalty : 0));
  }
  greatest_ = logits_.maxCoeff();
  // Any less would underflow, which is slow.
  constexpr float kLeastExponent = -60;
  const auto coldness = static_cast<float>(1 / sampling.temperature);
  weights_ = law_->counts * ((logits_ - greatest_) * coldness).max(kLeastExponent).exp();
  if (sampling.temperature_last)
    ranking_ = law_->counts * (logits_ - greatest_).max(kLeastExponent).exp();
  sums_.clear();
}

void SampledLaw::add_up() {
  order_.resize(law_->size());
  std::iota(order_.begin(), order_.end(), 0);
  const auto is_before = [&](u32 a, u32 b) { return logits_[a] > logits_[b]; };
  if (!std::ranges::is_sorted(order_, is_before)) {
    const auto moved = std::ranges::stable_partition(
        order_, [&](u32 cell) { return logits_[cell] == law_->logits[cell]; });
    std::ranges::sort(moved, is_before);
    std::ranges::inplace_merge(order_, moved.begin(), is_before);
  }
  const Eigen::ArrayXf& ranking = shaped_ && shaped_->temperature_last ? ranking_ : weights_;
  drawn_place_ = static_cast<u32>(std::ranges::find(order_, law_->drawn) - order_.begin());
  sums_.resize(order_.size() + 1);
  Sums sums = sums_[0] = {};
  for (std::size_t place = 0; place < order_.size(); ++place) {
    const u32 cell = order_[place];
    sums_[place + 1] = sums = {
        sums.count + law_->counts[cell], sums.ranking + ranking[cell], sums.weight + weights_[cell],
        sums.among + weights_[cell] * (among_ != nullptr ? (*among_)[cell] : 1)};
  }
}

SampledLaw::Cut SampledLaw::cut(const Sampling& sampling) {
  shape(sampling);
  const double drawn = law_->drawn < law_->size() ? weights_[law_->drawn] : 0;
  if (!sampling.has_cuts()) {
    const double all = weights_.sum();
    return {
        all,     among_ != nullptr ? (weights_ * *among_).sum() : all, drawn, drawn, all, kNoLogit,
        kNoLogit};
  }
  if (sums_.empty()) add_up();
  // A cut keeps the cells before its place, and a fraction of the one that it falls in.
  const auto sum_to = [&](double place, auto Sums::* part) {
    const std::size_t whole = std::min(static_cast<std::size_t>(place), order_.size() - 1);
    return std::lerp(double{sums_[whole].*part}, double{sums_[whole + 1].*part},
                     place - static_cast<double>(whole));
  };
  const auto place_of = [&](double sum, auto Sums::* part) {
    const auto after = std::ranges::lower_bound(sums_.begin() + 1, sums_.end() - 1, sum, {}, part);
    const Sums& before = *(after - 1);
    const double count = after->count - before.count;
    const double share = std::min((sum - before.*part) / ((*after).*part - before.*part), 1.0);
    constexpr double kRounding = 1e-6;
    return static_cast<double>(after - sums_.begin() - 1) +
           std::max(std::ceil(share * count - kRounding), 1.0) / count;
  };
  auto place = static_cast<double>(order_.size());
  if (sampling.top_k > 0) place = place_of(std::round(sampling.top_k), &Sums::count);
  if (sampling.top_p < 1)
    place =
        std::min(place, place_of(sampling.top_p * sum_to(place, &Sums::ranking), &Sums::ranking));
  if (sampling.min_p > 0) {
    const double least = greatest_ + std::log(std::min(sampling.min_p, 1.0)) *
                                         (sampling.temperature_last ? 1 : sampling.temperature);
    const auto end =
        std::ranges::partition_point(order_, [&](u32 cell) { return logits_[cell] >= least; });
    place = std::min(place, static_cast<double>(end - order_.begin()));
  }
  // A shared cell's tokens lie on both sides of its mean.
  const auto edge = [&](std::size_t at, float side) {
    if (at >= order_.size()) return kNoLogit;
    return logits_[order_[at]] +
           (law_->tokens[order_[at]] == TokenLaw::kMany ? side * law_->width : 0);
  };
  return {sum_to(place, &Sums::weight),
          sum_to(place, &Sums::among),
          drawn * std::clamp(place - drawn_place_, 0.0, 1.0),
          drawn,
          sums_.back().weight,
          edge(static_cast<std::size_t>(std::ceil(place)) - 1, -1.0F),
          edge(static_cast<std::size_t>(place), 1.0F)};
}

}  // namespace tracegap::tokens
