#pragma once

#include "host/methods/transitions/settings.hpp"

namespace tracegap::recorded {

/// What the tests of recorded episodes are told.
struct RecordedSettings : transitions::CriticSettings {
  /// Of the divergence.
  u32 horizon;
  double gamma;
  bool open_loop;
  bool same_policy;
  unsigned threads;
};

}  // namespace tracegap::recorded
