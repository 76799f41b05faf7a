cmake_minimum_required(VERSION 3.16)
project(audit_example LANGUAGES CXX)

find_package(lowtide 0.1 REQUIRED)
add_executable(audit audit.cpp)
target_link_libraries(audit PRIVATE lowtide::lowtide)
