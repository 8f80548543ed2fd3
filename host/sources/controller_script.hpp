#pragma once

#include <memory>

#include "host/estimate/tree.hpp"
#include "host/policy/controller.hpp"

namespace tracegap {

/// Has a controller choose the actions of a tree.
std::unique_ptr<estimate::Script> script_for(std::unique_ptr<Controller> controller);

}  // namespace tracegap
