// The whole public interface. The library throws, and never prints or exits.
#pragma once

#include "tracegap/arrays.hpp"
#include "tracegap/batch.hpp"
#include "tracegap/compare.hpp"
#include "tracegap/duality.hpp"
#include "tracegap/error.hpp"
#include "tracegap/evaluate.hpp"
#include "tracegap/exact.hpp"
#include "tracegap/model.hpp"
#include "tracegap/output.hpp"
#include "tracegap/perturb.hpp"
#include "tracegap/policy.hpp"
#include "tracegap/psr.hpp"
#include "tracegap/report.hpp"
#include "tracegap/selftest.hpp"
#include "tracegap/simulator.hpp"
#include "tracegap/systems.hpp"
