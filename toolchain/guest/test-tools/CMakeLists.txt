# clang adds these programs only together with its tests, which a build does not copy.
include_directories("${LLVM_EXTERNAL_CLANG_SOURCE_DIR}/include" "${LLVM_BINARY_DIR}/tools/clang/include")
foreach(tool apinotes-test c-index-test)
  if(NOT TARGET ${tool})
    add_subdirectory("${LLVM_EXTERNAL_CLANG_SOURCE_DIR}/tools/${tool}" ${tool})
  endif()
endforeach()
