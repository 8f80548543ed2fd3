#include "kernels/expect.hpp"

#include <stdexcept>
#include <string>

namespace tracegap::kernels {

void fail_precondition(const char* condition, const char* file, int line) {
  throw std::logic_error(std::string("a bug in tracegap: ") + file + ":" + std::to_string(line) +
                         " expects " + condition);
}

}  // namespace tracegap::kernels
