# Most of a file's compile time goes into the headers and templates that it shares with its neighbours. Compiling a
# folder's files in batches makes a clean build about three times as fast, and so clang-tidy too. It asks that names in
# anonymous namespaces be unique within a folder.
#
# CMake's own unity files have absolute paths in them, which would keep a second checkout from finding the first one's
# objects in the cache.
function(tailrace_batch_sources variable)
  set(files_per_batch 12)
  set(batches "")
  set(result "")
  foreach(source IN LISTS ${variable})
    if(source MATCHES "_simd\\.cc$")  # These include themselves once for each instruction set.
      list(APPEND result ${source})
      continue()
    endif()
    file(RELATIVE_PATH path ${CMAKE_SOURCE_DIR}/src ${source})
    string(REGEX MATCH "^[^/]+" folder ${path})
    list(LENGTH in_${folder} count)
    list(APPEND in_${folder} ${path})
    math(EXPR number "${count} / ${files_per_batch}")
    list(APPEND batches ${folder}_${number})
    string(APPEND text_${folder}_${number} "#include \"${path}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES batches)
  foreach(batch IN LISTS batches)
    set(file ${CMAKE_BINARY_DIR}/batches/${batch}.cc)
    file(CONFIGURE OUTPUT ${file} CONTENT "${text_${batch}}")
    # GCC takes an included source for a header.
    set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    list(APPEND result ${file})
  endforeach()
  set(${variable} ${result} PARENT_SCOPE)
endfunction()
