// The whole public interface. The library throws, and never prints or exits.
#pragma once

#include "tracegap/compare.hpp"
#include "tracegap/error.hpp"
#include "tracegap/evaluate.hpp"
#include "tracegap/exact.hpp"
#include "tracegap/model.hpp"
#include "tracegap/policy.hpp"
#include "tracegap/psr.hpp"
#include "tracegap/selftest.hpp"
