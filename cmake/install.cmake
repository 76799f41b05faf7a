# `cmake --install`: the program, the library, its one public header and its CMake package.

include(CMakePackageConfigHelpers)

install(TARGETS lowtide RUNTIME DESTINATION bin)
install(TARGETS lowtide_shared EXPORT lowtide LIBRARY DESTINATION lib)
install(FILES src/api/lowtide.h DESTINATION include/lowtide)
install(EXPORT lowtide NAMESPACE lowtide:: FILE lowtide-config.cmake DESTINATION lib/cmake/lowtide)
write_basic_package_version_file(lowtide-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lowtide-config-version.cmake DESTINATION lib/cmake/lowtide)
install(FILES LICENSE DESTINATION share/licenses/lowtide)
