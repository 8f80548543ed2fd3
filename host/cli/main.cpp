#include "host/cli/program.hpp"

int main(int argc, char** argv) {
  return tracegap::cli::run_program({argv + 1, argv + argc});
}
