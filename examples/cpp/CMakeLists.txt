# cmake -S examples/cpp -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out && out/graph-optimizer

cmake_minimum_required(VERSION 3.16)
project(graph-optimizer LANGUAGES CXX)

find_package(Threads REQUIRED)
# opweld's own build has the target already.
if(NOT TARGET opweld::compiler)
  find_package(opweld 0.1 REQUIRED)
endif()

add_executable(graph-optimizer GraphOptimizer.cpp)
target_compile_features(graph-optimizer PRIVATE cxx_std_17)
target_link_libraries(graph-optimizer PRIVATE opweld::compiler Threads::Threads)
