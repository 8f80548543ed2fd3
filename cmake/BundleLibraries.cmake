# Run when a wheel is installed to its staging folder, with `module`, `built_module`, `patchelf`,
# and `loaded_late`, a library that the module opens itself.
# Copies in each shared library that the module needs, but for the C and C++ runtimes. Debian has no
# static builds of most of them, and auditwheel would leave out zlib.
cmake_policy(VERSION 3.25)
file(GET_RUNTIME_DEPENDENCIES MODULES ${built_module} ${loaded_late} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|gcc_s|m|mvec|pthread|rt|stdc\\+\\+)\\.so")
list(APPEND libraries ${loaded_late})

function(patch)
  execute_process(COMMAND ${patchelf} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

cmake_path(GET module PARENT_PATH package)
file(MAKE_DIRECTORY ${package}/libraries)
set(copies "")
set(renamings "")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  # Under its own name, a copy could stand in for another package's version, or that one for it.
  set(copy ${package}/libraries/tracegap-${name})
  file(COPY_FILE ${library} ${copy})
  patch(--set-soname tracegap-${name} ${copy})
  list(APPEND copies ${copy})
  list(APPEND renamings --replace-needed ${name} tracegap-${name})
endforeach()

if(copies)
  patch(${renamings} ${module} ${copies})
  patch(--set-rpath "$ORIGIN" ${copies})
  patch(--set-rpath "$ORIGIN/libraries" ${module})
endif()
