# The command is spelt out, since whoever installs from a git URL has no checkout to run a script in.
function(tracegap_stop_without missing)
  file(STRINGS ${PROJECT_SOURCE_DIR}/cmake/debian-packages.txt packages)
  if(TRACEGAP_PYTHON)
    list(APPEND packages python3-dev)
  endif()
  list(JOIN packages " " packages)
  list(JOIN missing ", " missing)
  # CMake does not wrap an indented line.
  message(FATAL_ERROR "The build needs ${missing}. On Debian or Ubuntu, run this and try again:\n"
                      " sudo apt-get update && sudo apt-get install ${packages}")
endfunction()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)
  tracegap_stop_without("a C++ compiler")
endif()
