// CMake needs a source file to precompile a header for.
