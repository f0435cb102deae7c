cmake_minimum_required(VERSION 3.20)
project(tally CXX)
add_executable(tally tally.cpp)
