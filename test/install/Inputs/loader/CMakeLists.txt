cmake_minimum_required(VERSION 3.16)
project(loader LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(opweld REQUIRED COMPONENTS runtime)
add_executable(loader Loader.cc)
target_compile_options(loader PRIVATE -fno-exceptions)
target_link_libraries(loader PRIVATE opweld::runtime)
