#pragma once

#include "host/methods/same_seed/twins.hpp"

namespace tracegap::same_seed {

/// Looks for fewer actions after which the episodes part abruptly, for as long as `goes_on` says.
void shrink(Twins& twins, TwinEpisodes& parted, const std::function<bool()>& goes_on);

}  // namespace tracegap::same_seed
