cmake_minimum_required(VERSION 4.4)
project(consumer C)

find_package(gpunn ${WANTED} REQUIRED)
add_executable(product product.c)
target_link_libraries(product PRIVATE gpunn::gpunn)
