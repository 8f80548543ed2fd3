#include <cstdio>
#include <exception>
#include <new>

#include "host/cli/arguments.hpp"

int main(int argc, char** argv) {
  using namespace tracegap::cli;
  try {
    Commands commands;
    add_comparing_commands(commands);
    add_model_commands(commands);
    Command* command = parse_arguments(commands, argc, argv);
    return command != nullptr ? command->run() : kNoDifference;
  } catch (const std::bad_alloc&) {
    std::fputs("tracegap: out of memory. Lower --max-memory, or use a smaller model.\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracegap: %s\n", error.what());
  }
  return kTrouble;
}
