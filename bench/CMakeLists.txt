find_package(benchmark REQUIRED)

add_executable(tracegap_bench suites.cpp workloads.cpp)
target_link_libraries(tracegap_bench PRIVATE tracegap_library tracegap_inner benchmark::benchmark)

add_executable(beliefs beliefs.cpp)
target_link_libraries(beliefs PRIVATE tracegap_library tracegap_inner)

file(GLOB ablation_sources CONFIGURE_DEPENDS ablation/*.cpp)
add_executable(ablation ${ablation_sources})
target_link_libraries(ablation PRIVATE tracegap_library tracegap_inner CLI11::CLI11)

add_executable(export_model export_model.cpp)
target_link_libraries(export_model PRIVATE tracegap_library fmt::fmt)

add_executable(hash_table_baseline baselines/hash_table.cpp)
target_link_libraries(hash_table_baseline PRIVATE tracegap_library fmt::fmt)
