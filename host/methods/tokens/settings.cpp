#include "host/methods/tokens/settings.hpp"

#include <algorithm>
#include <cmath>

namespace tracegap::tokens {

const std::array<Setting, 7>& all_settings() {
  constexpr auto kLog = [](double value) { return std::log(value); };
  constexpr auto kExp = [](double place) { return std::exp(place); };
  constexpr auto kThird = [](double value) { return value / 3; };
  constexpr auto kThrice = [](double place) { return place * 3; };
  static constexpr std::array<Setting, 7> kAll{{
      {"top_p", "top-p", &Sampling::top_p, [](double p) { return std::log(p) - std::log1p(-p); },
       [](double place) { return 1 / (1 + std::exp(-place)); }, -3, 8, true, 2},
      {"min_p", "min-p", &Sampling::min_p, [](double p) { return -std::log(p); },
       [](double place) { return std::exp(-place); }, 0, 12, true, 1},
      {"top_k", "top-k", &Sampling::top_k, [](double k) { return k > 0 ? std::log(k) : HUGE_VAL; },
       [](double place) { return std::round(std::exp(place)); }, 0, 11, true, 1},
      {"temperature", "temperature", &Sampling::temperature, kLog, kExp, -4, 2, false, 4},
      {"repetition_penalty", "a repetition penalty of", &Sampling::repetition_penalty, kLog, kExp,
       -1, 1.5, false, 2},
      {"frequency_penalty", "a frequency penalty of", &Sampling::frequency_penalty, kThird, kThrice,
       -2, 2, false, 0.5},
      {"presence_penalty", "a presence penalty of", &Sampling::presence_penalty, kThird, kThrice,
       -2, 2, false, 0.5},
  }};
  return kAll;
}

double Setting::place_in(const Sampling& sampling) const {
  return std::clamp(scaled(sampling.*field), least, most);
}

Sampling Setting::moved_to(Sampling sampling, double place) const {
  sampling.*field =
      is_cut && place >= most ? Sampling().*field : unscaled(std::clamp(place, least, most));
  return sampling;
}

std::vector<double> Setting::places_around(const Sampling& sampling) const {
  constexpr double kStepOfCuts = 0.5;
  constexpr std::array kSteps{0.02, 0.04, 0.08, 0.16, 0.4, 1.2};
  std::vector<double> places;
  if (is_cut) {
    places.resize(static_cast<std::size_t>((most - least) / kStepOfCuts) + 1);
    for (std::size_t i = 0; i < places.size(); ++i)
      places[i] = least + kStepOfCuts * static_cast<double>(i);
    places.push_back(most);
    return places;
  }
  const double own = place_in(sampling);
  for (const double step : kSteps) places.insert(places.end(), {own - step, own + step});
  std::ranges::sort(places);
  return places;
}

}  // namespace tracegap::tokens
