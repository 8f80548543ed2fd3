# The hot loops are written out by hand, and -O3 would only slow the build.
string(REPLACE "-O3" "-O2 -ftree-vectorize" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Fused multiply-adds would round differently from one CPU to the next, and change the answer.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-ffp-contract=off>"
  # GCC 12 warns falsely on a literal joined to a string.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>"
  # Clang warns of what GCC 12's std::stable_sort calls.
  "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xptxas=--warn-on-spills;--default-stream=per-thread>")

if(TRACEGAP_WERROR)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xptxas=--warning-as-error>")
endif()

if(TRACEGAP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(TRACEGAP_SANITIZE)
  string(TOUPPER ${TRACEGAP_SANITIZE} sanitizers)
  if(sanitizers STREQUAL "THREAD")
    set(sanitizers -fsanitize=thread)
  else()
    set(sanitizers -fsanitize=address,undefined)
  endif()
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-fno-sanitize-recover=all>"
    "$<$<COMPILE_LANGUAGE:CXX>:-D_GLIBCXX_ASSERTIONS;-DTRACEGAP_CHECKS>")
  add_link_options(${sanitizers})
endif()
