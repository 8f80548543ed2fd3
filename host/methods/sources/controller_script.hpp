#pragma once

#include <memory>

#include "host/methods/tree/tree.hpp"
#include "host/systems/policy/controller.hpp"

namespace tracegap {

/// Has a controller choose the actions of a tree.
std::unique_ptr<Script> script_for(std::unique_ptr<Controller> controller);

}  // namespace tracegap
