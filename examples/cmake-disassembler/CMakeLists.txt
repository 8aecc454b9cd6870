cmake_minimum_required(VERSION 3.16)
project(disassemble LANGUAGES CXX)

# In your own project, copy isakit/rdna3.hpp into the source tree and name its folder here.
set(ISAKIT_INCLUDE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../../generated/cpp" CACHE PATH "The folder that holds isakit/")

add_executable(disassemble disassemble.cpp)
target_include_directories(disassemble PRIVATE "${ISAKIT_INCLUDE_DIR}")
target_compile_features(disassemble PRIVATE cxx_std_17)
