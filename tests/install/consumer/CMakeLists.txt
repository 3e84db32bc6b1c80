cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(attn 2.0 QUIET)
if(attn_FOUND)
  message(FATAL_ERROR "Version ${attn_VERSION} was taken for 2.0.")
endif()
find_package(attn 1.0 REQUIRED)

add_executable(shared main.c)
target_link_libraries(shared attn::attn)
add_executable(static main.c)
target_link_libraries(static attn::static)

find_package(attn 1.1 REQUIRED COMPONENTS text)
add_executable(text text.c)
target_link_libraries(text attn::text)
